/* Keeps the guard in a program that is started with LD_PRELOAD replaced, or with an emptied environment, as
 * SCons and `env -i` do. In a build, the library that catches compilers is kept too. */
#include <spawn.h>

enum { MOST_INHERITED = 64 };
static char *inherited[MOST_INHERITED];
static const char *libraries = "";
static __typeof__(&execve) next_execve, next_execvpe;

/* The entry with the name of this "NAME=value". Of several, the dynamic loader takes the last. */
static char *entry_in(char *const *env, const char *like) {
    char *found = NULL;
    for (size_t length = strcspn(like, "=") + 1; env && *env; env++)
        if (!strncmp(*env, like, length))
            found = *env;
    return found;
}

static void remember_settings(void) {
    Dl_info self;
    if (getenv("HOTLOOP_INTERCEPTOR") && getenv("HOTLOOP_PRELOAD"))
        libraries = setting("HOTLOOP_PRELOAD");
    else if (dladdr(remember_settings, &self))
        libraries = self.dli_fname;
    size_t count = 0;
    for (char **entry = environ; *entry && count < MOST_INHERITED; entry++)
        if (!strncmp(*entry, "HOTLOOP_", 8) || !strncmp(*entry, "ASAN_OPTIONS=", 13))
            inherited[count++] = strdup(*entry);
    next_execve = REAL(execve);
    next_execvpe = REAL(execvpe);
}

static size_t entries_of(char *const *env) {
    size_t count = 0;
    while (env && env[count])
        count++;
    return count;
}

static const char *preload_of(char *const *env) {
    const char *entry = entry_in(env, "LD_PRELOAD=");
    return entry ? entry : "LD_PRELOAD=";
}

static char *const *guarded(char *const *env, char **room, char *preload) {
    size_t count = 0;
    int is_kept = strstr(preload_of(env), libraries) != NULL;
    if (!rules || (is_kept && entry_in(env, "HOTLOOP_RULES=")))
        return env;
    for (char *const *entry = env; entry && *entry; entry++)
        if (strncmp(*entry, "LD_PRELOAD=", 11))
            room[count++] = *entry;
    strcpy(preload, preload_of(env));
    room[count++] = is_kept ? preload : strcat(strcat(preload, " "), libraries);
    for (int i = 0; i < MOST_INHERITED && inherited[i]; i++)
        if (!entry_in(env, inherited[i]))
            room[count++] = inherited[i];
    room[count] = NULL;
    return room;
}

/* On the stack, since the caller may be the child of a vfork. */
#define GUARDED(env)                                                                               \
    guarded(env, __builtin_alloca((entries_of(env) + MOST_INHERITED + 2) * sizeof(char *)),        \
            __builtin_alloca(strlen(preload_of(env)) + strlen(libraries) + 2))

int execve(const char *path, char *const words[], char *const env[]) {
    return (next_execve ? next_execve : REAL(execve))(path, words, GUARDED(env));
}

int execvpe(const char *name, char *const words[], char *const env[]) {
    return (next_execvpe ? next_execvpe : REAL(execvpe))(name, words, GUARDED(env));
}

int execv(const char *path, char *const words[]) {
    return execve(path, words, environ);
}

int execvp(const char *name, char *const words[]) {
    return execvpe(name, words, environ);
}

#define SPAWNS(name)                                                                               \
    int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,              \
             const posix_spawnattr_t *attributes, char *const words[], char *const env[]) {        \
        return REAL(name)(pid, path, actions, attributes, words, GUARDED(env));                    \
    }
SPAWNS(posix_spawn)
SPAWNS(posix_spawnp)
