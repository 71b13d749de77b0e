build: make
run: ./subset-sum 32
