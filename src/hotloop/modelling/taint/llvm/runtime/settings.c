/* Starts the runtime from the file that settings.py wrote, and takes the parameters that the program registers. */
#include "runtime.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Settings hotloop_settings;
struct Findings hotloop_findings;
uint64_t hotloop_words, hotloop_own_rank;

static char *next_word(FILE *file) {
    char *word = NULL;
    size_t room;
    return getdelim(&word, &room, 0, file) < 0 ? "" : word;
}

static uint64_t next_number(FILE *file) { return strtoull(next_word(file), NULL, 10); }

static struct Template next_template(FILE *file) {
    struct Template template = {.medium = next_number(file)};
    template.file = next_word(file);
    template.text = next_word(file);
    template.count = next_number(file);
    template.marks = calloc(template.count, sizeof *template.marks);
    for (struct Mark *mark = template.marks; mark < template.marks + template.count; mark++) {
        mark->start = next_number(file);
        mark->length = next_number(file);
        mark->label = next_number(file);
        hotloop_add(template.text + mark->start, mark->length, mark->label);
    }
    return template;
}

static void read_settings(FILE *file, struct Settings *settings) {
    settings->folder = next_word(file);
    settings->mpi_models = next_word(file);
    settings->began = next_number(file);
    settings->ranks = next_number(file);
    settings->threads = next_number(file);
    for (size_t i = 0, count = next_number(file); i < count; i++) {
        settings->names[i] = next_word(file);
        settings->choices[i] = next_word(file);
        hotloop_words |= (uint64_t)(*settings->choices[i] != 0) << i;
    }
    size_t count = next_number(file);
    settings->templates = calloc(count, sizeof *settings->templates);
    for (size_t i = 0; i < count; i++)
        settings->templates[i] = next_template(file);
    settings->template_count = count;
}

/* glibc gives a library's constructor the program's arguments. */
__attribute__((constructor)) static void begin(int count, char **arguments) {
    map_shadow();
    hotloop_settings.argument_count = count;
    hotloop_settings.arguments = arguments;
    const char *path = getenv("HOTLOOP_TAINT_SETTINGS");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (file) {
        read_settings(file, &hotloop_settings);
        fclose(file);
        mark_arguments();
    }
}

/* A name that hotloop.yaml does not declare takes the next free label. */
MODEL(registered) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const char *name = pointer(call, 'n'), **names = hotloop_settings.names;
    size_t i = 0;
    pthread_mutex_lock(&lock);
    while (i < MOST_PARAMETERS && names[i] && strcmp(names[i], name))
        i++;
    if (i == MOST_PARAMETERS || (Label)1 << i == OWN_RANK)
        hotloop_findings.has_too_many_names = 1;
    else {
        names[i] = names[i] ? names[i] : strdup(name);
        memcpy(&hotloop_findings.registered[i], &call->arguments[position_of(call, 'v')], sizeof(double));
        hotloop_add(pointer(call, 'a'), number(call, 's'), reach((Label)1 << i));
    }
    pthread_mutex_unlock(&lock);
}
