/* Keeps the guard in a program that is started with LD_PRELOAD replaced, or with an emptied environment. */
#include <spawn.h>

static const char *const inherited_names[] = {"HOTLOOP_RULES", "HOTLOOP_SINCE", "HOTLOOP_LOG", "HOTLOOP_TRACE",
                                              "ASAN_OPTIONS"};
enum { INHERITED = sizeof inherited_names / sizeof *inherited_names };
static char *inherited[INHERITED];
static const char *own_path = "";
static __typeof__(&execve) next_execve, next_execvpe;

/* The "NAME=value" that counts, which for the dynamic loader is the last. */
static char *entry_in(char *const *env, const char *name) {
    char *found = NULL;
    for (size_t length = strlen(name); env && *env; env++)
        if (!strncmp(*env, name, length) && (*env)[length] == '=')
            found = *env;
    return found;
}

static void remember_settings(void) {
    Dl_info self;
    if (dladdr(remember_settings, &self))
        own_path = self.dli_fname;
    for (int i = 0; i < INHERITED; i++)
        if (entry_in(environ, inherited_names[i]))
            inherited[i] = strdup(entry_in(environ, inherited_names[i]));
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
    const char *entry = entry_in(env, "LD_PRELOAD");
    return entry ? entry : "LD_PRELOAD=";
}

static char *const *guarded(char *const *env, char **room, char *preload) {
    size_t count = 0;
    int is_kept = strstr(preload_of(env), own_path) != NULL;
    if (!rules || (is_kept && entry_in(env, "HOTLOOP_RULES")))
        return env;
    for (char *const *entry = env; entry && *entry; entry++)
        if (strncmp(*entry, "LD_PRELOAD=", 11))
            room[count++] = *entry;
    strcpy(preload, preload_of(env));
    room[count++] = is_kept ? preload : strcat(strcat(preload, " "), own_path);
    for (int i = 0; i < INHERITED; i++)
        if (inherited[i] && !entry_in(env, inherited_names[i]))
            room[count++] = inherited[i];
    room[count] = NULL;
    return room;
}

/* On the stack, since the caller may be the child of a vfork. */
#define GUARDED(env)                                                                               \
    guarded(env, __builtin_alloca((entries_of(env) + INHERITED + 2) * sizeof(char *)),             \
            __builtin_alloca(strlen(preload_of(env)) + strlen(own_path) + 2))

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
