// The braces run the default initialiser, which draws numbers in the order of the loops.
double draw();
struct Particle { double x; double v = draw(); };
Particle p[40][40];
void start(int n) {
    for (int j = 0; j < n; j++) // this loop
        for (int i = 0; i < n; i++)
            p[i][j] = {1.0};
}
