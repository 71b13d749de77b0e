/* Tells the user's program from the machinery around it, which must not be shown a false clock or place. */

static uint64_t scrambled(uint64_t bits)
{
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 29) * UINT64_C(6364136223846793005) + 1;
    return bits >> 16;
}

static int names_any(const char *name, const char *const *starts)
{
    const char *slash = strrchr(name, '/');
    for (name = slash ? slash + 1 : name; *starts; starts++)
        if (!strncmp(name, *starts, strlen(*starts)))
            return 1;
    return 0;
}

/* Launchers time out, or have their credentials refused, on a false clock. They print no timings. */
static int is_launcher(void)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "hydra_", "orterun", "orted", "prterun",
                                            "prted", "srun", "jsrun", "aprun", "ssh", NULL};
    return names_any(program_invocation_name, launchers);
}

/* The same goes for MPI, its transports and allocators, which also poll the clock a varying number of times. */
static int is_machinery(void *caller)
{
    static const char *const libraries[] = {"libmpi", "libevent", "libpmi", "libuc", "libfabric", "libpsm",
                                            "libopen-", "libibverbs", "librdmacm", "libcuda", "libjemalloc",
                                            "libtcmalloc", "libhwloc", "libnuma", "libslurm", "mca_", NULL};
    static __thread struct { void *caller; int answer; } known[16] __attribute__((tls_model("initial-exec")));
    int slot = scrambled((uintptr_t)caller) % 16;
    if (known[slot].caller != caller) {
        Dl_info object;
        known[slot].answer = dladdr(caller, &object) && object.dli_fname && names_any(object.dli_fname, libraries);
        known[slot].caller = caller;
    }
    return known[slot].answer;
}
