/* Keeps the output of MPI ranks apart, since launchers mix it, even within a line.
 *
 * Rank 0 prints as ever. Each other rank prints to a file in HOTLOOP_RANKS, and the driver adds those to the
 * run's output in order of rank. A stream that the user sends anywhere else, such as a pipe, is left alone. */
#include "../system/mpi_rank.h"

static int is_one_of(const char *name, const char *names) {
    char spaced[NAME_MAX + 3];
    return snprintf(spaced, sizeof spaced, " %s ", name) < (int)sizeof spaced && strstr(names, spaced);
}

static int is_program(pid_t pid, const char *names) {
    char link[40], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return readlink(link, path, sizeof path - 1) > 0 && is_one_of(strrchr(path, '/') + 1, names);
}

#define LAUNCHERS " srun mpiexec.hydra mpiexec.gforker mpiexec mpirun orterun prterun prte "
#define PARENTS_OF_RANKS LAUNCHERS "hydra_pmi_proxy pmi_proxy orted prted "

static int sends_output_to_files(char **words) {
    for (; words && *words; words++)
        if (is_one_of(*words, " -o -e ") ? is_program(getpid(), " srun ")
                                         : strstr(*words, "-output") || strstr(*words, "file-pattern") ||
                                               !strncmp(*words, "--error", 7))
            return 1;
    return 0;
}

static const char *own_rank(void) {
    if (getenv("SLURM_TASK_PID") && atoi(getenv("SLURM_TASK_PID")) == getpid())
        return getenv("SLURM_PROCID");
    return mpi_rank() && is_program(getppid(), PARENTS_OF_RANKS) ? mpi_rank() : NULL;
}

static void keep_ranks_apart(char **words) {
    static const char *const streams[] = {"", "stdout", "stderr"};
    static const char *const marks[] = {"", "HOTLOOP_APART_STDOUT", "HOTLOOP_APART_STDERR"};
    const char *folder = getenv("HOTLOOP_RANKS");
    if (!folder)
        return;
    int launches = is_program(getpid(), LAUNCHERS) && !sends_output_to_files(words);
    const char *rank = own_rank();
    for (int fd = 1; fd <= 2; fd++) {
        char path[PATH_MAX];
        struct stat own, kept;
        if (fstat(fd, &own))
            continue;
        snprintf(path, sizeof path, "%s/../%s", folder, streams[fd]);
        if (launches && !stat(path, &kept) && kept.st_ino == own.st_ino && kept.st_dev == own.st_dev)
            setenv(marks[fd], "1", 1);
        int goes_to_launcher = S_ISFIFO(own.st_mode) || S_ISSOCK(own.st_mode) || isatty(fd);
        if (launches || !rank || atoi(rank) < 1 || !getenv(marks[fd]) || !goes_to_launcher)
            continue;
        snprintf(path, sizeof path, "%s/%08d.%s", folder, atoi(rank), streams[fd]);
        int file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT, 0600);
        /* The launcher's pipe stays open under another number, or it would take the rank for ended. */
        if (file >= 0 && fcntl(fd, F_DUPFD, 100) >= 0)
            dup2(file, fd);
        if (file >= 0)
            close(file);
    }
}
