/* Has the kernel keep a command's writes in given places. No guard can be preloaded into a static program.
 * The numbers are those of linux/landlock.h, which the headers on a cluster may be too old to have. */
#pragma once
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CREATE_RULESET = 444, ADD_RULE, RESTRICT_SELF };
enum { ASK_VERSION = 1, PATH_BENEATH = 1 };
enum { WRITE_FILE = 1 << 1, REMOVE_OR_MAKE = 0x1ff << 4, MOVE = 1 << 13, TRUNCATE = 1 << 14 };

/* `places` holds one path a line. Does nothing before Linux 5.19, whose Landlock forbids every move. */
static void confine_writes(char *places) {
    long version = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
    uint64_t of_files = WRITE_FILE | (version > 2 ? TRUNCATE : 0), all = of_files | REMOVE_OR_MAKE | MOVE;
    int ruleset = version < 2 ? -1 : syscall(CREATE_RULESET, &all, sizeof all, 0);
    if (ruleset < 0)
        return;
    for (char *place; (place = strsep(&places, "\n"));) {
        struct stat facts;
        struct __attribute__((packed)) {
            uint64_t access;
            int32_t fd;
        } rule = {all, open(place, O_PATH | O_CLOEXEC)};
        if (fstat(rule.fd, &facts))
            continue;
        rule.access = S_ISDIR(facts.st_mode) ? all : of_files;
        syscall(ADD_RULE, ruleset, PATH_BENEATH, &rule, 0);
    }
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(RESTRICT_SELF, ruleset, 0);
}
