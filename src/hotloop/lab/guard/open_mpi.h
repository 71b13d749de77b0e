/* Open MPI gives ranks on other nodes only the variables that it is told to. So its launcher is started again, and
 * told of hotloop's own, of LD_PRELOAD, and of those that HOTLOOP_FORWARD names. */
#include <sys/auxv.h>

static int is_forwarded(const char *name) {
    static char names[1 << 14];
    snprintf(names, sizeof names, " LD_PRELOAD ASAN_OPTIONS %s ", getenv("HOTLOOP_FORWARD"));
    return !strncmp(name, "HOTLOOP_", 8) || is_one_of(name, names);
}

#define ENV_LIST "OMPI_MCA_mca_base_env_list"

static char *with_names(char *list, char **names) {
    const char *delimiter = getenv(ENV_LIST "_delimiter");
    for (; *names; names++)
        if (asprintf(&list, "%s%s%s", list, !*list ? "" : delimiter ? delimiter : ";", *names) < 0)
            abort();
    return list;
}

static char **forwarded_names(void) {
    char **names = calloc(entries_of(environ) + 1, sizeof *names), **next = names;
    for (char **entry = environ; *entry; entry++) {
        char *name = strndup(*entry, strcspn(*entry, "="));
        if (is_forwarded(name))
            *next++ = name;
    }
    return names;
}

/* The launcher refuses -x beside mca_base_env_list, so a user's list grows instead. */
static void restart_launcher(char **words) {
    char **names = forwarded_names(), *list = getenv(ENV_LIST), mark[48];
    size_t count = entries_of(names), length = entries_of(words);
    if (list)
        REAL(setenv)(ENV_LIST, with_names(list, names), 1);
    for (size_t i = 1; i + 1 < length; i++)
        if (!strcmp(words[i], "mca_base_env_list"))
            list = words[i + 1] = with_names(words[i + 1], names);

    char **told = calloc(length * (2 * count + 1) + 1, sizeof *told), **next = told;
    for (size_t i = 0; i < length; i++) {
        *next++ = words[i];
        for (size_t n = 0; !list && n < count && (!i || !strcmp(words[i], ":")); n++)
            *next++ = "-x", *next++ = names[n];
    }
    snprintf(mark, sizeof mark, "%d %zu", getpid(), list ? 0 : count);
    setenv("HOTLOOP_LAUNCHER", mark, 1);
    execv((const char *)getauxval(AT_EXECFN), told);
}

/* The user's own command, in a launcher that was started again with -x options. */
static char **users_words;

static void prepare_open_mpi(char **words) {
    if (!getenv("HOTLOOP_FORWARD") || !words || !is_program(getpid(), " orterun prterun prte "))
        return;
    /* The mark holds the launcher's process id, and how many -x options each of its programs was given. */
    const char *mark = getenv("HOTLOOP_LAUNCHER");
    int pid = 0;
    size_t added = 0;
    if (!mark || sscanf(mark, "%d %zu", &pid, &added) != 2 || pid != getpid()) {
        /* It would print a line for each SIGCONT of a race, and pass on a signal that the ranks have had already. */
        setenv("OMPI_MCA_ess_base_forward_signals", "none", 0);
        restart_launcher(words);
    } else if (added) {
        size_t length = entries_of(words);
        char **next = users_words = calloc(length + 1, sizeof *users_words);
        for (size_t i = 0; i < length; i += 1 + (!i || !strcmp(words[i], ":") ? 2 * added : 0))
            *next++ = strdup(words[i]);
    }
}

/* A configuration file may name the delimiter too, and only Open MPI knows. */
static void export_delimiter(void) {
    int (*find)(const char *, int *) = dlsym(RTLD_DEFAULT, "mca_base_var_find_by_name");
    int (*get)(int, void *, void *, void *) = dlsym(RTLD_DEFAULT, "mca_base_var_get_value");
    int index;
    char **value;
    if (find && get && !find("mca_base_env_list_delimiter", &index) && !get(index, &value, NULL, NULL) && *value)
        setenv(ENV_LIST "_delimiter", *value, 1);
}

/* A launcher that finds a list in one of its configuration files puts it into its environment, before it starts
 * anything. It is then started once more, with that list and without our -x options. */
int setenv(const char *name, const char *value, int overwrite) {
    int status = REAL(setenv)(name, value, overwrite);
    if (users_words && !status && !strcmp(name, ENV_LIST)) {
        export_delimiter();
        restart_launcher(users_words);
    }
    return status;
}
