"""After `apply`, with `.hotloop` deleted and the folder moved, the usual build gives the confirmed program."""

import json
from pathlib import Path

import pytest

import hotloop
from hotloop.lab.compiler_calls.pgo import profiler_of
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.toolchain.identity import identify
from hotloop.tuning.delivery.proof import IDENTICAL, SAME_CALLS
from tests.lab.compiler_calls.small_builds import CLANG, GCC
from tests.projects import contents, write_project
from tests.results.releases import copy_released
from tests.tuning.delivery.stored_results import (
    SOURCES,
    machine_code,
    moved_away,
    shell,
    store_result,
    tuned_project,
)

FLAGS = CompilerSettings(flags=("-O2", "-march=native"))
ONE_FILE = CompilerSettings(file_flags=(("/hot.c", ("-O2", "-march=native")),))
LINK = "app: main.o hot.o\n\t$(CC) $^ -o app\n"
CMAKE = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\r\nproject(p C)\r\nadd_subdirectory(lib)\r\n"
    "add_executable(app main.c)\r\ntarget_link_libraries(app hot)",
    "lib/CMakeLists.txt": "add_library(hot ../hot.c)\ntarget_compile_options(hot PRIVATE -O2 -O0)\n",
    "CMakePresets.json": json.dumps(
        {
            "version": 3,
            "configurePresets": [{"name": "p", "generator": "Unix Makefiles", "binaryDir": "build"}],
        }
    ),
}
MAKE_BUILDS = {
    "built-in rules": ("make", {"Makefile": "CFLAGS = -O0\n" + LINK}),
    "flags on the command line": ("make CC=gcc CFLAGS=-O0", {"Makefile": LINK}),
    "override, behind a quiet prefix": (
        "make -f build.mk",
        {
            "build.mk": "Q = @\noverride CC := gcc\noverride OPT := -O0\napp:\n\t$(Q)$(CC) $(OPT) main.c hot.c -o $@"
        },
    ),
    "a compiler named outright": (
        "make >log",
        {
            "Makefile": "app:\n\t@echo gcc; /usr/bin/gcc $(CFLAGS) \\\n\t  -O0 main.c hot.c -o $@ 2>errors # all\n"
        },
    ),
    "flags of one target": (
        "make",
        {"Makefile": LINK + "hot.o: CFLAGS = -O0\n%.o: %.c\n\tcc $(CFLAGS) -c $<\n"},
    ),
    "recursive make": (
        "make -j2",
        {
            "Makefile": "export CC = gcc\napp: main.c\n\t$(MAKE) -C lib\n\t$(CC) main.c lib/hot.o -o app\n",
            "lib/Makefile": "include rules.mk\n",
            "lib/rules.mk": "COMPILE := $(CC) -O0\nhot.o: ../hot.c\n\t$(COMPILE) -c $<\n",
        },
    ),
    "a function": ("make", {"Makefile": "make = $(CC) -O0 $(1)\napp:\n\t$(call make,main.c hot.c -o $@)\n"}),
    "a template": ("cp Makefile.in Makefile && make", {"Makefile.in": "CFLAGS = -O0\n" + LINK}),
    "a script": ("sh go.sh", {"go.sh": '#!/bin/sh\nset -eu\nCC=gcc\n"$CC" -O0 main.c hot.c -o app\n'}),
}


@pytest.mark.parametrize(
    "settings", [FLAGS, pytest.param(ONE_FILE, marks=pytest.mark.long)], ids=["flags", "wrapper"]
)
@pytest.mark.parametrize(("build", "files"), MAKE_BUILDS.values(), ids=MAKE_BUILDS)
def test_makefiles_and_scripts(tmp_path, build, files, settings):
    folder = tuned_project(tmp_path, settings, files, build=build)
    delivery = hotloop.apply(folder).delivery
    assert (delivery.proof, delivery.build) == (IDENTICAL, None)
    assert ("tuned/compiler-wrapper" in delivery.added) == (settings is ONE_FILE)
    assert shell(moved_away(folder), f"{build} >/dev/null && ./app") == "1\n"


def test_a_makefile_with_cc_question_mark_gets_an_edit_that_takes_effect(tmp_path):
    """make predefines CC, so that a wrapper put into `CC ?= cc` would do nothing, with no sign."""
    folder = tuned_project(tmp_path, ONE_FILE, {"Makefile": "CC ?= cc\nCFLAGS = -O0\n" + LINK}, build="make")
    assert shell(folder, "make -s && ./app") == "0\n"
    hotloop.apply(folder)
    folder = moved_away(folder)
    assert f"'{folder}/tuned/compiler-wrapper' cc -O0" in shell(folder, "make")  # the old objects do not stay
    assert shell(folder, "./app") == "1\n"


@pytest.mark.parametrize("settings", [FLAGS, ONE_FILE], ids=["flags", "wrapper"])
def test_cmake_with_a_preset_and_a_subdirectory(tmp_path, settings):
    configure, build = "cmake --preset p", "cmake --build build"
    folder = tuned_project(tmp_path, settings, CMAKE, run="build/app", configure=configure, build=build)
    delivery = hotloop.apply(folder).delivery
    assert (delivery.proof, list(delivery.edited)) == (IDENTICAL, ["CMakeLists.txt"])
    assert shell(moved_away(folder), f"({configure} && {build}) >/dev/null && build/app") == "1\n"


def test_meson(tmp_path):
    text = "project('p', 'c',\n  version: '1)')\nadd_project_arguments('-O0', language: 'c')\n"
    files = {"meson.build": text + "executable('app', 'main.c', 'hot.c')\n"}
    build = "meson setup out && ninja -C out"
    folder = tuned_project(tmp_path, FLAGS, files, run="out/app", build=build)
    delivery = hotloop.apply(folder).delivery
    assert (delivery.proof, list(delivery.edited), delivery.added) == (IDENTICAL, ["meson.build"], ())
    assert shell(moved_away(folder), f"({build}) >/dev/null && out/app") == "1\n"


@pytest.mark.parametrize("build", ["gcc -O0 -DT='a;b' main.c hot.c -o app && ls", "xargs gcc -o app <list"])
def test_a_command_with_no_build_file_gets_a_script(tmp_path, build):
    folder = tuned_project(tmp_path, FLAGS, {"list": "main.c hot.c -O0"}, build=build)
    delivery = hotloop.apply(folder).delivery
    assert (delivery.proof, delivery.build) == (IDENTICAL, "tuned/build")
    assert shell(moved_away(folder), "tuned/build >/dev/null && ./app") == "1\n"


def test_a_build_that_no_edit_reaches_gets_instructions(tmp_path, hotloop_command):
    folder = tuned_project(tmp_path, FLAGS, {"list": "main.c hot.c"}, build="xargs /usr/bin/gcc -o app <list")
    before = contents(folder)
    printed = " ".join(hotloop_command("apply", folder).stdout.split())
    assert "No edit of the build could be proven" in printed
    assert "in every compile and link: -O2 -march=native" in printed
    assert contents(folder) == before


def test_a_build_that_writes_its_flags_into_the_program(tmp_path):
    rules = (
        "app: main.o hot.o info.o\n\t$(CC) $^ -o app\ninfo.c:\n\techo 'char flags[] = \"$(CFLAGS)\";' >$@\n"
    )
    folder = tuned_project(tmp_path, FLAGS, {"Makefile": rules}, build="make")
    assert hotloop.apply(folder).delivery.proof == SAME_CALLS


@pytest.mark.parametrize("settings", [FLAGS, ONE_FILE], ids=["flags", "wrapper"])
def test_deleting_one_line_unties_the_program_from_this_processor(tmp_path, settings):
    files = {
        "Makefile": LINK,
        "hot.c": "int hot(void) {\n#if __SSE3__ && __OPTIMIZE__\nreturn 2;\n#endif\nreturn 1; }",
    }
    folder = tuned_project(tmp_path, settings, files, build="make")
    path = folder / hotloop.apply(folder).delivery.native
    assert shell(folder, "make -s && ./app") == "2\n"
    shell(folder, f"sed -i '/ties the program/{{n;d}}' {path}")
    assert shell(folder, "make -sB && ./app") == "1\n"


GUIDED = """\
#include <stdlib.h>
static __attribute__((noinline)) int step(int i) { if (i % 1000 == 0) return rand(); return i * 3; }
int hot(void) { unsigned sum = 0; for (int i = 0; i < 100000; i++) sum += step(i); return sum & 1; }
"""


@pytest.mark.parametrize("compiler", [GCC, pytest.param(CLANG, marks=pytest.mark.long)])
def test_a_profile_moves_with_the_project_and_can_be_trained_again(tmp_path, compiler):
    rules = (
        f'CC = {compiler}\napp: main.o hot.o\n\t$(CC) $^ -o app\n%.o: %.c\n\t$(CC) -O2 -c "$(CURDIR)/$<"\n'
    )
    settings = CompilerSettings(profile_guided=True, profiler=profiler_of(identify(compiler)))
    folder = tuned_project(tmp_path, settings, {"Makefile": rules, "hot.c": GUIDED}, build="make")
    assert hotloop.apply(folder).delivery.proof == IDENTICAL
    shell(folder, "make -s")
    confirmed = machine_code(folder / "app")
    shell(folder, "rm app *.o")
    folder = moved_away(folder)
    assert shell(folder, "make -s") == ""
    assert machine_code(folder / "app") == confirmed
    shell(folder, "make -sB TUNED_WRAPPER=")
    assert machine_code(folder / "app") != confirmed
    shell(folder, "rm -r tuned/profile && make tuned-profile")
    assert machine_code(folder / "app") == confirmed


def test_a_proof_made_after_the_build_has_changed_says_so(tmp_path):
    folder = tuned_project(tmp_path, FLAGS, {"Makefile": LINK}, build="make")
    shell(folder, "sleep 0.02; echo 'CFLAGS = -g' >>Makefile")
    assert hotloop.apply(folder).delivery.changed == ("Makefile",)


def test_a_second_result_goes_on_top_of_the_first(tmp_path):
    folder = tuned_project(tmp_path, ONE_FILE, {"Makefile": LINK}, build="make")
    hotloop.apply(folder)
    store_result(folder, CompilerSettings(flags=("-funroll-loops",)), {"OMP_WAIT_POLICY": "active"})
    delivery = hotloop.apply(folder).delivery
    assert (delivery.proof, delivery.env_file) == (IDENTICAL, "tuned-2/env.sh")


def test_run_time_settings_come_as_a_file_to_source(tmp_path):
    folder = write_project(tmp_path, build="false", run="true")
    store_result(folder, env={"OMP_PLACES": "{0},{1} $x", "MALLOC_TOP_PAD_": "1"})
    assert hotloop.apply(folder).delivery.added == ("tuned/env.sh",)
    shown = shell(folder, "sh -c '. tuned/env.sh; printenv OMP_PLACES; echo $TUNED_MPIRUN_OPTIONS'")
    assert shown == "{0},{1} $x\n-x OMP_PLACES -x MALLOC_TOP_PAD_\n"


def test_a_result_of_the_first_release_gets_its_build_edited_or_nothing(tmp_path):
    folder = copy_released("0.1.0", tmp_path)
    record = folder / ".hotloop" / "results" / "0001" / "tuning.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"flags": ["-funroll-loops"]}))
    applied = hotloop.apply(folder)
    assert (applied.files, applied.delivery.proof) == (("sums.c",), IDENTICAL)


def test_tune_leaves_proven_edits_which_a_changed_makefile_refuses(tmp_path):
    slow = "int hot(void) { long sum = 0; for (long i = 0; i < 40000000; i++) sum += i; return sum & 1; }\n"
    files = SOURCES | {"hot.c": slow, "Makefile": "CFLAGS = -O0\n" + LINK}
    folder = write_project(tmp_path, files, build="make", run="./app")
    tuning = hotloop.tune(folder, space="flags", trials=3)
    assert (tuning.verdict, tuning.delivery.proof) == ("faster", IDENTICAL)
    assert "override CFLAGS += $(TUNED_FLAGS)" in Path(tuning.report).read_text()
    shell(folder, f"patch --dry-run -p1 <{tuning.delivery.patch} && echo >>Makefile")
    before = contents(folder)
    with pytest.raises(hotloop.InputError, match=r"Makefile has changed since.*--source-only"):
        hotloop.apply(folder)
    assert contents(folder) == before
