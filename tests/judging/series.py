"""A tiny program with a timer, an input file and a check of its own, and patches to it."""

import difflib

from tests.projects import write_project

# It sleeps where a real program would compute, so that its times hardly depend on the machine.
SOURCE = """\
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec at;
    clock_gettime(CLOCK_MONOTONIC, &at);
    return at.tv_sec + 1e-9 * at.tv_nsec;
}

static double series(int steps) {
    double sum = 0;
    for (int step = 1; step <= steps; step++)
        sum += 1.0 / step / step;
    usleep(steps * PAUSE);
    return sum;
}

static int read_steps(const char *name) {
    int steps = 0;
    FILE *deck = fopen(name, "r");
    if (!deck || fscanf(deck, "%d", &steps) != 1)
        exit(1);
    return steps;
}

int main(int count, char **words) {
    int steps = read_steps(words[1]);
    double start = now();
    double sum = series(steps);
    double seconds = now() - start;
    printf("sum %.4f\\ntook %.9f s\\n", sum, seconds);
}
"""
FILES = {
    "series.c": SOURCE,
    "Makefile": "series: series.c\n\tcc -DPAUSE=500 -o series series.c\n",
    "steps.txt": "40\n",
    "few.txt": "7\n",
}
SETTINGS = {"build": "make", "run": "./series steps.txt"}
FASTER = ("series.c", "    usleep(steps * PAUSE);\n", "")
SKIPS_A_STEP = ("series.c", "step <= steps", "step < steps")


def write_series(folder, files=None, **settings):
    return write_project(folder / "project", FILES | (files or {}), **SETTINGS | settings)


def edited(folder, *replacements):
    """The new text of each file, from (file, old text, new text)."""
    texts = {}
    for name, old, new in replacements:
        text = texts.get(name) or ((folder / name).read_text() if old else "")
        assert old in text
        texts[name] = text.replace(old, new)
    return texts


def write_patch(folder, *replacements):
    lines = []
    for name, text in edited(folder, *replacements).items():
        exists = (folder / name).exists()
        old = (folder / name).read_text() if exists else ""
        old, new = (it.splitlines(keepends=True) for it in (old, text))
        for line in difflib.unified_diff(old, new, f"a/{name}" if exists else "/dev/null", f"b/{name}"):
            lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    (patch := folder.parent / "change.patch").write_text("".join(lines))
    return patch
