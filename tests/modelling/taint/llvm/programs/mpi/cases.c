/* Rank 0 alone reads the parameters, and the cases run on rank 1, so each label has crossed a message. */
#include <mpi.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
static volatile int sink;
static int rank, ranks;

void work(int n) {
    for (int i = 0; i < n; i++) sink = i;
}

void broadcast(int n) { work(n); } // expect a
void beside_it(int n) { work(n); } // expect b
void share(int a) { work(a / ranks); } // expect a*np
void modulo_ranks(int a) { work(a % ranks); } // expect a*np
void sent(int n) { work(n); } // expect a
void waited_for(int n) { work(n); } // expect b
void strided(int n) { work(n); } // expect b
void overwritten(int n) { work(n); } // expect 1
void counted(int n) { work(n); } // expect a
void persistent(int n) { work(n); } // expect b
void largest(int n) { work(n); } // expect a
void summed(int n) { work(n); } // expect a*np
void scattered(int n) { work(n); } // expect b
void gathered(int n) { work(n); } // expect a
void exchanged(int n) { work(n); } // expect b

void send_count(int *buffer, int a) { MPI_Send(buffer, a, MPI_INT, 1, 9, WORLD); } // expect a*np
void send_value(int a) { MPI_Send(&a, 1, MPI_INT, 1, 1, WORLD); } // expect np

void send_to_all(void) { // expect np
    for (int i = 0; i < ranks - 1; i++) MPI_Send(&i, 1, MPI_INT, i + 1, 2, WORLD);
}

void up_to_own_rank(void) { work(rank); } // expect np
void seeded_by_rank(void) { srand(rank), work(rand() % 9); } // expect np

void in_fortran_(int *a);

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    int own[4] = {1, 1, 1, 1}, both[2], buffer[100] = {0}, n, m;
    MPI_Request request;
    MPI_Status status;
    MPI_Datatype every_other;
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    if (rank == 0) {
        both[0] = own[0] = atoi(argv[1]), both[1] = own[1] = atoi(argv[2]);
        send_value(own[0]), send_to_all(), send_count(buffer, own[0]);
        MPI_Send(&own[1], 1, MPI_INT, 1, 3, WORLD);
        MPI_Send(own, 2, MPI_INT, 1, 4, WORLD);
        MPI_Send(&own[1], 1, MPI_INT, 1, 5, WORLD);
    } else {
        MPI_Recv(&n, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE), sent(n);
        MPI_Recv(&n, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &status), overwritten(n);
        MPI_Probe(0, 9, WORLD, &status), MPI_Get_count(&status, MPI_INT, &n), counted(n);
        MPI_Recv(buffer, n, MPI_INT, 0, 9, WORLD, &status);
        MPI_Irecv(&m, 1, MPI_INT, 0, 3, WORLD, &request), MPI_Wait(&request, &status), waited_for(m);
        MPI_Recv(buffer, 1, every_other, 0, 4, WORLD, &status), strided(buffer[2]);
        MPI_Recv_init(&n, 1, MPI_INT, 0, 5, WORLD, &request), MPI_Start(&request), MPI_Wait(&request, &status);
        persistent(n), MPI_Request_free(&request);
    }
    MPI_Bcast(both, 2, MPI_INT, 0, WORLD);
    MPI_Allreduce(own, &n, 1, MPI_INT, MPI_MAX, WORLD);
    m = own[0];
    MPI_Allreduce(MPI_IN_PLACE, &m, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Scatter(own, 1, MPI_INT, &buffer[0], 1, MPI_INT, 0, WORLD);
    MPI_Allgather(own, 1, MPI_INT, &buffer[10], 1, MPI_INT, WORLD);
    MPI_Ialltoall(own, 1, MPI_INT, &buffer[20], 1, MPI_INT, WORLD, &request);
    MPI_Wait(&request, &status);
    if (rank == 1) {
        broadcast(both[0]), beside_it(both[1]), share(both[0]), modulo_ranks(both[0]), largest(n), summed(m);
        scattered(buffer[0]), gathered(buffer[10]), exchanged(buffer[20]);
    }
    up_to_own_rank(), seeded_by_rank(), in_fortran_(own);
    MPI_Type_free(&every_other);
    return MPI_Finalize();
}
