/* The second rank has all the work. */
#include <mpi.h>
#include "work.h"

volatile double sink;

int main(void) {
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    FOR_SECONDS(0.01 + 0.2 * rank) for (int i = 0; i < 20000; i++) sink = sink * 0.5 + 1;
    MPI_Barrier(MPI_COMM_WORLD); // wait
    MPI_Finalize();
}
