/* Counts the bytes that a rank hands to MPI to send, and passes each call on. */
#include "../system/mpi_calls.h"

static __thread int inside_mpi; /* a Fortran binding may call the C one */

/* Fortran passes every argument by its address. */
static int value(int fortran, word argument) { return fortran ? *(int *)argument : (int)argument; }

/* The answer of an MPI routine that takes a handle and gives an int, or 0. */
#define QUERY(name, c_name, fortran_name)                                                    \
    static int name(int fortran, word handle) {                                              \
        static int (*routine[2])(word, int *, int *);                                        \
        int answer = 0, failed = 0;                                                          \
        if (!routine[fortran]) routine[fortran] = dlsym(RTLD_DEFAULT, fortran ? fortran_name : c_name); \
        if (routine[fortran]) routine[fortran](handle, &answer, &failed);                    \
        return answer;                                                                       \
    }
QUERY(size_of_type, "PMPI_Type_size", "pmpi_type_size_")
QUERY(ranks_in, "PMPI_Comm_size", "pmpi_comm_size_")
QUERY(rank_in, "PMPI_Comm_rank", "pmpi_comm_rank_")
QUERY(joins_two_groups, "PMPI_Comm_test_inter", "pmpi_comm_test_inter_")

static void count(int fortran, int64_t elements, word type) {
    int size = elements > 0 ? size_of_type(fortran, type) : 0;
    if (size > 0) count_bytes(elements * size);
}

static int64_t sum(word counts, int ranks) {
    int64_t total = 0;
    while (ranks--) total += ((int *)counts)[ranks];
    return total;
}

#define WRAP(name, is_fortran, counting)                                       \
    int name(WORDS) {                                                          \
        static int (*next)(WORDS);                                             \
        const int fortran = is_fortran;                                        \
        if (!next) next = wrapped_routine(#name, __builtin_return_address(0)); \
        if (!inside_mpi++) { counting; }                                       \
        int status = next(PASS);                                               \
        inside_mpi--;                                                          \
        return status;                                                         \
    }
#define BOTH(c_name, fortran_name, counting) WRAP(MPI_##c_name, 0, counting) WRAP(mpi_##fortran_name##_, 1, counting)
#define ONE(elements, type) count(fortran, value(fortran, elements), type)
#define SENDS(c_name, fortran_name, elements, type) BOTH(c_name, fortran_name, ONE(elements, type))

SENDS(Send, send, b, c)
SENDS(Bsend, bsend, b, c)
SENDS(Rsend, rsend, b, c)
SENDS(Ssend, ssend, b, c)
SENDS(Isend, isend, b, c)
SENDS(Ibsend, ibsend, b, c)
SENDS(Irsend, irsend, b, c)
SENDS(Issend, issend, b, c)
SENDS(Sendrecv, sendrecv, b, c)
SENDS(Sendrecv_replace, sendrecv_replace, b, c)
SENDS(Put, put, b, c)
SENDS(Bcast, bcast, b, c)
SENDS(Ibcast, ibcast, b, c)
SENDS(Reduce, reduce, c, d)
SENDS(Ireduce, ireduce, c, d)
SENDS(Allreduce, allreduce, c, d)
SENDS(Iallreduce, iallreduce, c, d)
SENDS(Scan, scan, c, d)
SENDS(Exscan, exscan, c, d)

/* With its nonblocking form. Between two groups the arguments mean something else, and nothing is counted. */
#define COLLECTIVE(c_name, fortran_name, group, counting)                      \
    BOTH(c_name, fortran_name, WITHIN(group, counting))                        \
    BOTH(I##fortran_name, i##fortran_name, WITHIN(group, counting))
#define WITHIN(group, counting) word ranks = group; if (!joins_two_groups(fortran, ranks)) { counting; }
#define IS_ROOT(root) (value(fortran, root) == rank_in(fortran, ranks))
#define OWN(counts, type) count(fortran, ((int *)counts)[rank_in(fortran, ranks)], type)
#define EACH(elements, type) count(fortran, (int64_t)value(fortran, elements) * ranks_in(fortran, ranks), type)
#define ALL(counts, type) count(fortran, sum(counts, ranks_in(fortran, ranks)), type)

/* With MPI_IN_PLACE the sender's description may be anything, so the receiver's is used wherever that is allowed.
 * What the ranks receive in an Alltoallv has the same mean as what they send. */
COLLECTIVE(Gather, gather, h, if (IS_ROOT(g)) ONE(e, f); else ONE(b, c))
COLLECTIVE(Gatherv, gatherv, i, if (IS_ROOT(h)) OWN(e, g); else ONE(b, c))
COLLECTIVE(Scatter, scatter, h, if (IS_ROOT(g)) EACH(b, c))
COLLECTIVE(Scatterv, scatterv, i, if (IS_ROOT(h)) ALL(b, d))
COLLECTIVE(Allgather, allgather, g, ONE(e, f))
COLLECTIVE(Allgatherv, allgatherv, h, OWN(e, g))
COLLECTIVE(Alltoall, alltoall, g, EACH(e, f))
COLLECTIVE(Alltoallv, alltoallv, i, ALL(f, h))
COLLECTIVE(Reduce_scatter, reduce_scatter, f, ALL(c, d))
COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, f, EACH(c, d))
