build: gcc -O2 smooth.c -o smooth
run: ./smooth {rows} {sweeps} {label}
parameters:
  rows: {values: [200, 400, 600, 800, 1000], default: 1000}
  sweeps: {values: [2, 4, 6, 8, 10], default: 10}
  label: {values: [1, 2, 3, 4, 5], default: 1}
