/* Counts calls of MPI routines as calls like any other, with the sum of their counts in `streaks`.
 *
 * Every argument of these routines is an integer or a pointer, so they are passed on as words. That needs
 * no mpi.h, and so serves every implementation. */
#define WORDS                                                                                                 \
    intptr_t a0, intptr_t a1, intptr_t a2, intptr_t a3, intptr_t a4, intptr_t a5, intptr_t a6, intptr_t a7,   \
        intptr_t a8, intptr_t a9, intptr_t a10, intptr_t a11, intptr_t a12
#define PASSED a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12

/* A library's Fortran routine may call its C routine, which is then not counted again. */
#define WRAPPER(symbol, routine, length)                                                                      \
    int symbol(WORDS) {                                                                                       \
        static int (*real)(WORDS);                                                                            \
        struct thread *thread = self ? self : new_thread();                                                   \
        if (!real) real = (int (*)(WORDS))dlsym(RTLD_NEXT, #symbol);                                          \
        if (!thread->busy++) {                                                                                \
            struct edge *edge = count_call(thread, (uintptr_t)&real, (uintptr_t)__builtin_return_address(0)); \
            edge->to->name = #routine;                                                                        \
            edge->streaks += (unsigned)(length);                                                              \
            edge->lengths |= place_of((unsigned)(length));                                                    \
        }                                                                                                     \
        int status = real(PASSED);                                                                            \
        thread->busy--;                                                                                       \
        return status;                                                                                        \
    }
#define COUNTED(c, fortran, argument) WRAPPER(c, c, (int)argument) WRAPPER(fortran, c, *(int *)argument)
#define UNCOUNTED(c, fortran) WRAPPER(c, c, 0) WRAPPER(fortran, c, 0)

COUNTED(MPI_Send, mpi_send_, a1)
COUNTED(MPI_Bsend, mpi_bsend_, a1)
COUNTED(MPI_Rsend, mpi_rsend_, a1)
COUNTED(MPI_Ssend, mpi_ssend_, a1)
COUNTED(MPI_Isend, mpi_isend_, a1)
COUNTED(MPI_Issend, mpi_issend_, a1)
COUNTED(MPI_Recv, mpi_recv_, a1)
COUNTED(MPI_Irecv, mpi_irecv_, a1)
COUNTED(MPI_Sendrecv, mpi_sendrecv_, a1)
COUNTED(MPI_Sendrecv_replace, mpi_sendrecv_replace_, a1)
COUNTED(MPI_Put, mpi_put_, a1)
COUNTED(MPI_Get, mpi_get_, a1)
COUNTED(MPI_Bcast, mpi_bcast_, a1)
COUNTED(MPI_Ibcast, mpi_ibcast_, a1)
COUNTED(MPI_Reduce, mpi_reduce_, a2)
COUNTED(MPI_Allreduce, mpi_allreduce_, a2)
COUNTED(MPI_Iallreduce, mpi_iallreduce_, a2)
COUNTED(MPI_Scan, mpi_scan_, a2)
COUNTED(MPI_Exscan, mpi_exscan_, a2)
COUNTED(MPI_Gather, mpi_gather_, a1)
COUNTED(MPI_Gatherv, mpi_gatherv_, a1)
COUNTED(MPI_Scatter, mpi_scatter_, a4)
COUNTED(MPI_Scatterv, mpi_scatterv_, a5)
COUNTED(MPI_Allgather, mpi_allgather_, a4)
COUNTED(MPI_Allgatherv, mpi_allgatherv_, a1)
COUNTED(MPI_Alltoall, mpi_alltoall_, a4)
WRAPPER(MPI_Alltoallv, MPI_Alltoallv, *(int *)a5)
WRAPPER(mpi_alltoallv_, MPI_Alltoallv, *(int *)a5)
UNCOUNTED(MPI_Reduce_scatter, mpi_reduce_scatter_)
UNCOUNTED(MPI_Barrier, mpi_barrier_)
