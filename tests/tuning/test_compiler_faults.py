"""`tune` on builds that are hard to reach, and with compilers that misbehave."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil

from tests.lab.compiler_calls.small_builds import CLANG, GCC

SMOOTHER = """
#include <stdio.h>
#define N 2048
static unsigned a[N + 2], b[N + 2];
static unsigned blend(unsigned left, unsigned middle, unsigned right) { return (left + 2 * middle + right) / 4; }
int main(void) {
    for (int i = 0; i < N + 2; i++) a[i] = i * 7919u % 100003;
    for (int step = 0; step < 4000; step++) {
        for (int i = 1; i <= N; i++) b[i] = blend(a[i - 1], a[i], a[i + 1]);
        for (int i = 1; i <= N; i++) a[i] = blend(b[i - 1], b[i], b[i + 1]);
    }
    unsigned digest = 0;
    for (int i = 1; i <= N; i++) digest = digest * 31 + a[i];
    printf("%s: %u\\n", TITLE, digest);
    return 0;
}
"""

# Its first call on a file is hotloop's test of the unpatched pipeline. The next three are trials.
FAULTY_OPT = """#!/bin/bash
case "$*" in *.bc*) ;; *) exec {opt} "$@" ;; esac
echo >> {folder}/calls
case $(wc -l < {folder}/calls) in
    2) {opt} -S "${{@: -3:1}}" | sed 's/7919/7907/' | {opt} "${{@:1:$#-3}}" -o "${{@: -1}}" ;;
    3) kill -SEGV $$ ;;
    4) trap '' TERM; echo $$ > {folder}/hung; exec sleep 600 ;;
    *) exec {opt} "$@" ;;
esac
"""


def smoother(folder, compiler, level):
    folder.mkdir()
    (folder / "smooth.c").write_text(SMOOTHER)
    makefile = (
        f"smooth: smooth.c\n\t{compiler} {level} -DTITLE='\"three point smoother\"' smooth.c -o smooth\n"
    )
    (folder / "Makefile").write_text(makefile)
    (folder / "hotloop.yaml").write_text("build: make\nrun: ./smooth\n")
    return makefile


def test_flags_reach_a_compiler_named_by_its_absolute_path(tmp_path, hotloop_command):
    folder = tmp_path / "project"
    makefile = smoother(folder, GCC, "-O0")
    done = hotloop_command("tune", folder, "--space", "flags", "--trials", "6", "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["verdict"] == "faster"
    assert {"-O2", "-O3"} & set(result["flags"])
    assert list(result["delivery"]["edited"]) == ["Makefile"]
    assert (folder / "Makefile").read_text() == makefile
    assert {path.name for path in folder.iterdir()} == {".hotloop", "Makefile", "hotloop.yaml", "smooth.c"}


def test_a_miscompiling_pass_a_crash_and_a_hang_are_one_failed_trial_each(tmp_path, hotloop_command):
    folder, tools = tmp_path / "project", tmp_path / "tools"
    smoother(folder, CLANG, "-O3")
    tools.mkdir()
    with (folder / "hotloop.yaml").open("a") as project:
        project.write(f"writable: ['{tools}']\n")
    (tools / "opt-19").write_text(FAULTY_OPT.format(opt=shutil.which("opt-19"), folder=tools))
    (tools / "opt-19").chmod(0o755)
    options = ("--space", "passes", "--search", "random", "--trials", "6", "--json")
    done = hotloop_command("tune", folder, *options, env={"PATH": f"{tools}:{os.environ['PATH']}"})
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    outcomes = [attempt["outcome"] for attempt in result["history"]]
    failures = [outcome for outcome in outcomes if outcome not in ("timed", "same-binary")]
    assert sorted(failures) == ["not-built", "not-built", "wrong"]
    assert len(outcomes) == 6
    assert not psutil.pid_exists(int((tools / "hung").read_text()))


def test_the_subset_sum_example_counts_right(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "examples/subset-sum", tmp_path / "example")
    subprocess.run(["make", "-s", "-B"], cwd=folder, check=True)
    state, ways = 12345, {0: 1}
    for _ in range(22):
        state = (state * 1664525 + 1013904223) % 2**32
        for total, count in list(ways.items()):
            reached = total + 1 + (state >> 8) % 5000
            ways[reached] = ways.get(reached, 0) + count
    printed = subprocess.run([folder / "subset-sum", "22"], capture_output=True, text=True).stdout
    assert printed.startswith(f"{ways[max(ways) // 2]} subsets")
