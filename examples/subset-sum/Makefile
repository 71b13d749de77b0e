# Debian installs clang under a versioned name.
CC = $(shell command -v clang || command -v clang-19)
CFLAGS = -O3

subset-sum: subset_sum.c
	$(CC) $(CFLAGS) subset_sum.c -o subset-sum

clean:
	rm -f subset-sum
