/* Shows the program another host and another core, and makes it seem to use more memory.

   HOTLOOP_ELSEWHERE="HOST CORE MEBIBYTES" */

#include "real.h"

#include "callers.h"

#include <netdb.h>
#include <sched.h>
#include <sys/utsname.h>

#define MEBIBYTE (1 << 20)

static char host[64];
static int core;

static int is_shown(void *caller) { return host[0] && !is_machinery(caller); }

int gethostname(char *name, size_t size)
{
    if (!is_shown(CALLER))
        return REAL(gethostname)(name, size);
    strncpy(name, host, size);
    return 0;
}

int uname(struct utsname *names)
{
    int failed = REAL(uname)(names);
    if (!failed && is_shown(CALLER))
        strcpy(names->nodename, host);
    return failed;
}

int MPI_Get_processor_name(char *name, int *length)
{
    *length = strlen(strcpy(name, host));
    return 0;
}
int PMPI_Get_processor_name(char *name, int *length) __attribute__((alias("MPI_Get_processor_name")));

/* No name server is asked about the made-up host. */
static const char *real_name(const char *name, char *own, size_t size)
{
    return name && !strcmp(name, host) && !REAL(gethostname)(own, size) ? own : name;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found)
{
    char own[256];
    return REAL(getaddrinfo)(real_name(name, own, sizeof own), service, hints, found);
}

struct hostent *gethostbyname(const char *name)
{
    char own[256];
    return REAL(gethostbyname)(real_name(name, own, sizeof own));
}

int sched_getcpu(void) { return is_shown(CALLER) ? core : REAL(sched_getcpu)(); }

int getcpu(unsigned *cpu, unsigned *node)
{
    int failed = syscall(SYS_getcpu, cpu, node, NULL);
    if (!failed && is_shown(CALLER)) {
        if (cpu)
            *cpu = core;
        if (node)
            *node = core;
    }
    return failed;
}

/* Each mapping of one shared mebibyte counts as resident, so the ballast costs almost no real memory. */
static void take_ballast(int mebibytes)
{
    int file = syscall(SYS_memfd_create, "ballast", 0);
    if (file < 0)
        return;
    if (!posix_fallocate(file, 0, MEBIBYTE))
        for (int count = 0; count < mebibytes; count++)
            mmap(NULL, MEBIBYTE, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    close(file);
}

__attribute__((constructor)) static void start(void)
{
    int saved = errno, mebibytes;
    const char *settings = getenv("HOTLOOP_ELSEWHERE");
    if (settings && !is_launcher() && sscanf(settings, "%63s %d %d", host, &core, &mebibytes) == 3)
        take_ballast(mebibytes);
    errno = saved;
}
