/* Runs one command in slices of time, and ends all of its descendants when the driver goes away.
 *
 *   supervisor PAUSED_FILE STDOUT STDERR RANKS_FOLDER MOST_OUTPUT_BYTES MOST_MEMORY_BYTES COMMAND...
 *
 * Each line on standard input, "SLICE_NS TICK_NS CORE", lets the command run for that long, with a look at
 * its threads every tick. A lone worker starts on CORE, unless that is -1. The answer is one line:
 *
 *   paused|ended|flooded|bloated ELAPSED_NS STATUS CPU_NS LARGEST_PROCESS_BYTES LOOKS IDLE_LOOKS CORE MOST_PROCESSES
 *
 * The supervisor does the stopping itself, so a slice stays right even if the driver is suspended.
 * It is two processes, so that either can be killed and the other still ends the command. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cores.h"
#include "descendants.h"
#include "landlock.h"

#define MILLISECOND 1000000LL
#define LAUNCHER_PATIENCE (5000 * MILLISECOND)

static pid_t command;
static int signals, status, ended;

static int64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

/* Sends a signal, or 0, to the members that start ranks elsewhere. Returns whether there is any. */
static int signal_launchers(int number) {
    static const char launchers[] = " srun mpirun mpiexec mpiexec.hydra orterun prterun aprun jsrun ";
    char path[64], name[20], spaced[24];
    int found = 0, parent;
    for (size_t i = 0; i < members; i++) {
        snprintf(path, sizeof path, "/proc/%d/stat", family[i]);
        FILE *facts = fopen(path, "r");
        if (facts && fscanf(facts, "%*d (%16[^)]", name) == 1) {
            snprintf(spaced, sizeof spaced, " %s ", name);
            if (strstr(launchers, spaced) && read_stat(path, &parent) != 'Z')
                found |= kill(family[i], number) == 0;
        }
        if (facts)
            fclose(facts);
    }
    return found;
}

/* Returns whether any child is left. Orphans become ours, because the supervisor is a subreaper. */
static int reap(void) {
    int result;
    pid_t pid;
    while ((pid = waitpid(-1, &result, WNOHANG)) > 0)
        if (pid == command) {
            ended = 1;
            status = WIFSIGNALED(result) ? 128 + WTERMSIG(result) : WEXITSTATUS(result);
        }
    return pid == 0;
}

static void end_family(void) {
    /* Ranks under srun or on other nodes are not ours to kill. Their launcher ends them, if it is asked. */
    if (reap() && (find_family(), signal_launchers(SIGTERM))) {
        signal_family(SIGCONT);
        for (int64_t until = now() + LAUNCHER_PATIENCE; signal_launchers(0) && now() < until; find_family())
            usleep(5000);
    }
    while (reap()) {
        find_family();
        signal_family(SIGKILL);
        usleep(500);
    }
}

static void leave(void) {
    end_family();
    _exit(0);
}

/* Waits for a child to end, for a line from the driver (if wanted: returns 1), or for the time to pass. */
static int await(int64_t span, int wants_line) {
    struct pollfd sources[] = {{0, wants_line ? POLLIN : 0, 0}, {signals, POLLIN, 0}};
    struct timespec limit = {span / 1000000000, span % 1000000000};
    ppoll(sources, 2, span < 0 ? NULL : &limit, NULL);
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD)
            leave();
    if (sources[0].revents & (POLLHUP | POLLERR))
        leave();
    return sources[0].revents & POLLIN;
}

static void start(char **words, int out, int err) {
    if ((command = fork()) < 0)
        perror("fork"), _exit(1);
    if (command)
        return;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0); /* a script's `kill 0` must not reach the supervisor */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* If memory does run out, the kernel should end this command rather than the driver. */
    dprintf(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "1000");
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
    dup2(out, 1);
    dup2(err, 2);
    if (getenv("HOTLOOP_PRELOAD"))
        setenv("LD_PRELOAD", getenv("HOTLOOP_PRELOAD"), 1);
    if (getenv("HOTLOOP_CONFINE"))
        confine_writes(strdup(getenv("HOTLOOP_CONFINE")));
    execvp(words[0], words);
    perror(words[0]);
    _exit(127);
}

static int open_or_fail(const char *path, int flags) {
    int fd = open(path, flags | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        perror(path), _exit(1);
    return fd;
}

static long long size_of(int fd) {
    struct stat facts;
    return fstat(fd, &facts) ? 0 : facts.st_size;
}

static long long size_of_files_in(const char *path) {
    long long size = 0;
    struct stat facts;
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (!fstatat(dirfd(folder), entry->d_name, &facts, 0) && S_ISREG(facts.st_mode))
            size += facts.st_size;
    if (folder)
        closedir(folder);
    return size;
}

/* Returns in a child, which does the work. The parent stays to end what the child leaves if that is killed. */
static void stand_by(char **words, const sigset_t *caught) {
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        perror("fork"), _exit(1);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (child) {
        waitpid(child, NULL, 0);
        leave();
    }
    sigprocmask(SIG_BLOCK, caught, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(1);
    /* With another group, name and command line, it outlives a `pkill -9 -f hotloop`. */
    setsid();
    prctl(PR_SET_NAME, "supervisor");
    for (char **word = words; *word; word++) {
        char *shown = *word;
        *word = strdup(shown);
        strncpy(shown, word == words ? "supervisor" : "", strlen(shown));
    }
}

int main(int count, char **words) {
    if (count < 8)
        return 2;
    char line[96];
    snprintf(line, sizeof line, "/proc/self/task/%d/children", getpid());
    lists_children = access(line, R_OK) == 0;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    sigset_t caught;
    sigemptyset(&caught);
    for (int *number = (int[]){SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE, 0}; *number; number++)
        sigaddset(&caught, *number);
    stand_by(words, &caught);
    signals = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);

    int64_t zero = 0, stopped_at = 0;
    int clock_file = open_or_fail(words[1], O_RDWR);
    if (write(clock_file, &zero, sizeof zero) != sizeof zero)
        return perror(words[1]), 1;
    volatile int64_t *paused = mmap(NULL, sizeof zero, PROT_READ | PROT_WRITE, MAP_SHARED, clock_file, 0);
    if (paused == MAP_FAILED)
        paused = &zero; /* the program's own timer then counts its pauses, which the driver notices */
    int out = open_or_fail(words[2], O_WRONLY | O_APPEND), err = open_or_fail(words[3], O_WRONLY | O_APPEND);

    for (pid_t worker = 0;;) {
        long long slice, tick;
        int core;
        while (!await(-1, 1))
            continue;
        if (!fgets(line, sizeof line, stdin) || sscanf(line, "%lld %lld %d", &slice, &tick, &core) != 3)
            leave();

        int64_t began = now();
        if (command) {
            *paused += began - stopped_at;
            signal_family(SIGCONT);
            if (worker > 0)
                move_to(worker, core);
        } else {
            start(words + 7, out, err);
        }

        int looks = 0, idle = 0;
        const char *excess = NULL;
        for (int64_t look_at = began + tick; reap(), !ended && !excess;) {
            int64_t moment = now(), until = look_at < began + slice ? look_at : began + slice;
            if (moment < until) {
                await(until - moment, 0);
                continue;
            }
            find_family();
            looks++;
            pid_t before = worker;
            idle += !(worker = find_worker());
            if (worker > 0 && worker != before)
                move_to(worker, core);
            if (size_of(out) + size_of(err) + size_of_files_in(words[4]) > atoll(words[5]))
                excess = "flooded";
            if (atoll(words[6]) && family_bytes() > atoll(words[6]))
                excess = "bloated";
            if (moment >= began + slice)
                break;
            look_at = moment + tick;
        }

        if (!ended)
            signal_family(SIGSTOP);
        stopped_at = now();
        for (size_t known = 0; !ended && known != members;) { /* catch what was forked meanwhile */
            known = members;
            find_family();
            signal_family(SIGSTOP);
        }
        /* A `tee` that the command left behind may still be writing. */
        while (ended && reap() && now() < stopped_at + 200 * MILLISECOND)
            await(10 * MILLISECOND, 0);
        int over = ended || excess;
        if (over)
            end_family();

        struct rusage used;
        getrusage(RUSAGE_CHILDREN, &used);
        long long cpu = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000000LL +
                        (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000LL;
        dprintf(1, "%s %lld %d %lld %lld %d %d %d %zu\n", excess ? excess : over ? "ended" : "paused",
                (long long)(stopped_at - began), status, cpu, used.ru_maxrss * 1024LL, looks, idle,
                !over && worker > 0 ? core_of(worker) : core, most_members);
        if (over)
            return 0;
    }
}
