/* The processes that descend from the supervisor, as /proc shows them. */
#pragma once
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pid_t *family;
static size_t members, room, most_members = 1;
static int lists_children;

static void add_member(pid_t pid) {
    if (members == room)
        family = realloc(family, (room = 2 * room + 64) * sizeof *family);
    family[members++] = pid;
}

/* Reads a /proc stat file into `text`, and gives the `)` that ends the name, which may hold any character. */
static const char *stat_fields(const char *path, char *text, size_t capacity) {
    int fd = open(path, O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);
    if (fd >= 0)
        close(fd);
    text[size > 0 ? size : 0] = 0;
    return strrchr(text, ')');
}

/* The state letter in such a file, or 0. */
static char read_stat(const char *path, int *parent) {
    char text[512], state = 0;
    const char *end = stat_fields(path, text, sizeof text);
    return end && sscanf(end + 1, " %c %d", &state, parent) == 2 ? state : 0;
}

static int next_number(DIR *folder) {
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (atoi(entry->d_name) > 0)
            return atoi(entry->d_name);
    if (folder)
        closedir(folder);
    return 0;
}

static DIR *threads_of(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return opendir(path);
}

static void add_children(pid_t pid) {
    char path[96];
    int other;
    DIR *folder = lists_children ? threads_of(pid) : opendir("/proc");
    for (int number; (number = next_number(folder));) {
        if (lists_children) {
            snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, number);
            FILE *list = fopen(path, "r");
            while (list && fscanf(list, "%d", &other) == 1)
                add_member(other);
            if (list)
                fclose(list);
        } else {
            snprintf(path, sizeof path, "/proc/%d/stat", number);
            if (read_stat(path, &other) && other == pid)
                add_member(number);
        }
    }
}

/* MPI launchers give each rank its own session, so only the process tree reaches them all. */
static void find_family(void) {
    members = 0;
    add_children(getpid());
    for (size_t i = 0; i < members; i++)
        add_children(family[i]);
    if (members > most_members)
        most_members = members;
}

static void signal_family(int number) {
    for (size_t i = 0; i < members; i++)
        kill(family[i], number);
}

/* The process of the one thread that is able to run; 0 if there is none, and -1 if there are several. */
static pid_t find_worker(void) {
    char path[96];
    int parent;
    pid_t found = 0;
    for (size_t i = members; i-- > 0;) {
        DIR *threads = threads_of(family[i]);
        for (int thread; (thread = next_number(threads));) {
            snprintf(path, sizeof path, "/proc/%d/task/%d/stat", family[i], thread);
            if (read_stat(path, &parent) != 'R')
                continue;
            if (found)
                return closedir(threads), -1;
            found = family[i];
        }
    }
    return found;
}

/* Pages that processes share count once for each, as they do in PEAK_BYTES. */
static long long family_bytes(void) {
    char path[64];
    long long pages = 0, resident;
    for (size_t i = 0; i < members; i++) {
        snprintf(path, sizeof path, "/proc/%d/statm", family[i]);
        FILE *sizes = fopen(path, "r");
        if (sizes && fscanf(sizes, "%*s %lld", &resident) == 1)
            pages += resident;
        if (sizes)
            fclose(sizes);
    }
    return pages * sysconf(_SC_PAGESIZE);
}
