/* Counts calls of MPI routines as calls like any other, with the sum of their counts in `streaks`. */
#include "../system/mpi_calls.h"

/* A library's Fortran routine may call its C routine, which is then not counted again. */
#define WRAPPER(symbol, routine, length)                                                                      \
    int symbol(WORDS) {                                                                                       \
        static int (*real)(WORDS);                                                                            \
        struct thread *thread = self ? self : new_thread();                                                   \
        if (!real) real = wrapped_routine(#symbol, __builtin_return_address(0));                              \
        if (!thread->busy++) {                                                                                \
            struct edge *edge = count_call(thread, (uintptr_t)&real, (uintptr_t)__builtin_return_address(0)); \
            edge->to->name = #routine;                                                                        \
            edge->streaks += (unsigned)(length);                                                              \
            edge->lengths |= place_of((unsigned)(length));                                                    \
        }                                                                                                     \
        int status = real(PASS);                                                                              \
        thread->busy--;                                                                                       \
        return status;                                                                                        \
    }
#define COUNTED(name, fortran, argument) WRAPPER(name, name, (int)argument) WRAPPER(fortran, name, *(int *)argument)
#define UNCOUNTED(name, fortran) WRAPPER(name, name, 0) WRAPPER(fortran, name, 0)

COUNTED(MPI_Send, mpi_send_, b)
COUNTED(MPI_Bsend, mpi_bsend_, b)
COUNTED(MPI_Rsend, mpi_rsend_, b)
COUNTED(MPI_Ssend, mpi_ssend_, b)
COUNTED(MPI_Isend, mpi_isend_, b)
COUNTED(MPI_Issend, mpi_issend_, b)
COUNTED(MPI_Recv, mpi_recv_, b)
COUNTED(MPI_Irecv, mpi_irecv_, b)
COUNTED(MPI_Sendrecv, mpi_sendrecv_, b)
COUNTED(MPI_Sendrecv_replace, mpi_sendrecv_replace_, b)
COUNTED(MPI_Put, mpi_put_, b)
COUNTED(MPI_Get, mpi_get_, b)
COUNTED(MPI_Bcast, mpi_bcast_, b)
COUNTED(MPI_Ibcast, mpi_ibcast_, b)
COUNTED(MPI_Reduce, mpi_reduce_, c)
COUNTED(MPI_Allreduce, mpi_allreduce_, c)
COUNTED(MPI_Iallreduce, mpi_iallreduce_, c)
COUNTED(MPI_Scan, mpi_scan_, c)
COUNTED(MPI_Exscan, mpi_exscan_, c)
COUNTED(MPI_Gather, mpi_gather_, b)
COUNTED(MPI_Gatherv, mpi_gatherv_, b)
COUNTED(MPI_Scatter, mpi_scatter_, e)
COUNTED(MPI_Scatterv, mpi_scatterv_, f)
COUNTED(MPI_Allgather, mpi_allgather_, e)
COUNTED(MPI_Allgatherv, mpi_allgatherv_, b)
COUNTED(MPI_Alltoall, mpi_alltoall_, e)
WRAPPER(MPI_Alltoallv, MPI_Alltoallv, *(int *)f)
WRAPPER(mpi_alltoallv_, MPI_Alltoallv, *(int *)f)
UNCOUNTED(MPI_Reduce_scatter, mpi_reduce_scatter_)
UNCOUNTED(MPI_Barrier, mpi_barrier_)
