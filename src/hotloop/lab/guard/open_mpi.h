/* Open MPI gives ranks on other nodes only the variables that it is told to. So its launcher is started again, and
 * told of hotloop's own, of LD_PRELOAD, and of those that HOTLOOP_FORWARD names. */
#include <sys/auxv.h>

static int is_forwarded(const char *name) {
    static char names[1 << 14];
    snprintf(names, sizeof names, " LD_PRELOAD ASAN_OPTIONS %s ", getenv("HOTLOOP_FORWARD"));
    return !strncmp(name, "HOTLOOP_", 8) || is_one_of(name, names);
}

static char *with_names(char *list, char **names) {
    const char *delimiter = getenv("OMPI_MCA_mca_base_env_list_delimiter");
    for (; *names; names++)
        if (asprintf(&list, "%s%s%s", list, !*list ? "" : delimiter ? delimiter : ";", *names) < 0)
            abort();
    return list;
}

static void prepare_open_mpi(char **words) {
    if (!getenv("HOTLOOP_FORWARD") || !words || !is_program(getpid(), " orterun prterun prte "))
        return;
    char own[24];
    snprintf(own, sizeof own, "%d", getpid());
    if (getenv("HOTLOOP_LAUNCHER") && !strcmp(getenv("HOTLOOP_LAUNCHER"), own))
        return;
    setenv("HOTLOOP_LAUNCHER", own, 1);
    /* It would print a line for each SIGCONT of a race, and pass on a signal that the ranks have had already. */
    setenv("OMPI_MCA_ess_base_forward_signals", "none", 0);

    size_t count = 0, length = entries_of(words);
    char **names = calloc(entries_of(environ) + 1, sizeof *names);
    for (char **entry = environ; *entry; entry++) {
        char *name = strndup(*entry, strcspn(*entry, "="));
        if (is_forwarded(name))
            names[count++] = name;
    }
    /* It refuses -x beside mca_base_env_list, so a user's list grows instead. */
    char *list = getenv("OMPI_MCA_mca_base_env_list");
    if (list)
        setenv("OMPI_MCA_mca_base_env_list", with_names(list, names), 1);
    for (size_t i = 1; i + 1 < length; i++)
        if (!strcmp(words[i], "mca_base_env_list"))
            list = words[i + 1] = with_names(words[i + 1], names);

    char **told = calloc(length * (2 * count + 1) + 1, sizeof *told), **next = told;
    for (size_t i = 0; i < length; i++) {
        *next++ = words[i];
        for (size_t n = 0; !list && n < count && (!i || !strcmp(words[i], ":")); n++)
            *next++ = "-x", *next++ = names[n];
    }
    execv((const char *)getauxval(AT_EXECFN), told);
}
