CC = gcc
CXX = g++
CFLAGS = -O3 -fopenmp
CXXFLAGS = $(CFLAGS)

matmul: matmul.c

# The same product in three other spellings.
flat: flat.c
rows: rows.c
class: class.cpp

clean:
	rm -f matmul flat rows class
