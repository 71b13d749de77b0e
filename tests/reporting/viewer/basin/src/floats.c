/* Floats that drift with the ocean current. */
void drift(int n, double dt, double *position, const double *current)
{
    for (int i = 0; i < n; i++)
        position[i] += /* café */ dt * current[i];
}
