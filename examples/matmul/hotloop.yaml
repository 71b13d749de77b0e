build: make
run: ./matmul
env: {OMP_NUM_THREADS: "2"}
