/* A process's MPI rank, as its launcher states it in the environment. */
#include <stdlib.h>

/* Null if no MPI launcher started this process. Under Slurm, `mpirun` starts its daemons through `srun`, and the
 * ranks may inherit a daemon's PMI_RANK or PMIX_RANK. So the more particular name comes first. */
static inline const char *mpi_rank(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PALS_RANKID", "PMI_RANK", "PMIX_RANK"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i])) return getenv(names[i]);
    return NULL;
}

/* `srun` may state no more than the task's number. A batch script has one too, so it is no sign of MPI. */
static inline const char *rank_or_task(void) { return mpi_rank() ? mpi_rank() : getenv("SLURM_PROCID"); }

static inline int rank_number(void) { return rank_or_task() ? atoi(rank_or_task()) : 0; }
