build: make
run: ./subset-sum 33
