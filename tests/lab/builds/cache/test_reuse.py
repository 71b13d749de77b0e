"""Each change here alters what the program prints, so a stale build shows as a wrong answer."""

import os
import pickle
import shutil
import socket
import subprocess
import time

import pytest

import hotloop
from hotloop.lab.bench import open_bench
from hotloop.lab.recipe import Recipe
from hotloop.project.loading import load_project
from tests.projects import write_project

MAIN = """
#include <stdio.h>
#include <value.h>
#ifndef EXTRA
#define EXTRA 0
#endif
int main(void) { printf("%d", VALUE + EXTRA); }
"""


class Site:
    """A project, and beside it the folders of a cluster's modules."""

    def __init__(self, base):
        self.base, self.project = base, base / "app"
        self.write("app/main.c", MAIN)
        self.write("lib/value.h", "#define VALUE 1\n")

    def write(self, name, text, mode=0o644):
        (path := self.base / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("SITE", str(self.base)))
        path.chmod(mode)

    def link(self, name, target):
        (self.base / name).unlink(missing_ok=True)
        (self.base / name).symlink_to(self.base / target)

    def builds_with(self, flags="", build="{cc}", **settings):
        compile_line = f"cc {flags} -I SITE/lib main.c -o app"
        build = build.replace("{cc}", compile_line).replace("SITE", str(self.base))
        write_project(self.project, build=build, run="./app", **settings)

    def answer(self):
        time.sleep(0.02)  # a file as young as the build counts as changed during it
        with open_bench(load_project(self.project)) as bench:
            self.reuse = bench.reuse
            return int(bench.run(bench.original).launch.stdout.read_text())

    def is_kept_until(self, change):
        assert (self.answer(), self.reuse.not_kept) == (1, None)
        assert (self.answer(), self.reuse.reused) == (1, True)
        change()
        assert self.answer() == 2


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.mark.parametrize(
    ("flags", "name", "text"),
    [
        ("", "app/main.c", MAIN.replace("EXTRA 0", "EXTRA 1")),
        ("-I inc", "app/inc/value.h", "#define VALUE 2\n"),
        ("-I SITE/not/there", "not/there/value.h", "#define VALUE 2\n"),
        ("$(test -e fast && echo -DEXTRA)", "app/fast", ""),
        ("$(test -e SITE/fast && echo -DEXTRA)", "fast", ""),
        ("$(shopt -s nullglob; cat /dev/null SITE/lib/*.flags)", "lib/a.flags", "-DEXTRA"),
        ("$(find . -name '*.flags' -exec cat {} +)", "app/a.flags", "-DEXTRA"),
        ("$(env -i /bin/cat SITE/site.flags)", "site.flags", "-DEXTRA"),
    ],
)
def test_a_file_that_changes_or_appears(site, flags, name, text):
    site.builds_with(flags)
    site.is_kept_until(lambda: site.write(name, text))
    assert site.reuse.changed


def test_an_outside_header_that_keeps_its_size_and_date(site):
    def edit():
        before = (header := site.base / "lib/value.h").stat()
        header.write_text("#define VALUE 2\n")
        os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))

    site.builds_with()
    site.is_kept_until(edit)


@pytest.mark.parametrize("folder", ["app/parts", "lib"])
def test_a_file_that_comes_to_match_a_wildcard_of_make(site, folder):
    site.write(f"{folder}/other", "")
    site.write(
        "app/Makefile",
        "app:\n\tcc $(if $(wildcard parts/*.on SITE/lib/*.on),-DEXTRA) -ISITE/lib main.c -o $@\n",
    )
    site.builds_with(build="make")
    site.is_kept_until(lambda: site.write(f"{folder}/fast.on", ""))


def test_a_file_whose_date_alone_makes_make_act(site):
    site.write("app/value.txt", "#define VALUE 2\n")
    os.utime(site.project / "value.txt", (1, 1))
    site.write("app/value.h", "#define VALUE 1\n")
    site.write("app/Makefile", "app: value.h\n\tcc -I. main.c -o $@\nvalue.h: value.txt\n\tcp $< $@\n")
    site.builds_with(build="make")
    site.is_kept_until(lambda: os.utime(site.project / "value.txt", (time.time() + 9,) * 2))


@pytest.mark.parametrize("build", ["{cc}", "env {cc}"])
def test_a_compiler_that_appears_earlier_on_the_path(site, monkeypatch, build):
    script = f'#!/bin/sh\nexec {shutil.which("cc")} -DEXTRA "$@"\n'
    monkeypatch.setenv("PATH", f"{site.base}/bin:{os.environ['PATH']}")
    site.builds_with(build=build)
    site.is_kept_until(lambda: site.write("bin/cc", script, 0o755))


@pytest.mark.parametrize(
    ("flags", "build"),
    [
        ("-I SITE/current", "{cc}"),
        ("-I here", "ln -s SITE/current here && {cc}"),
        ("-I $(cd SITE/current && pwd -P)", "{cc}"),
    ],
)
def test_a_link_that_now_leads_to_another_version(site, flags, build):
    site.write("newer/value.h", "#define VALUE 2\n")
    site.link("current", "lib")
    site.builds_with(flags, build)
    site.is_kept_until(lambda: site.link("current", "newer"))


def test_a_header_under_a_linked_folder(site):
    site.write("app/big/value.h", "#define VALUE 1\n")
    site.builds_with("-I big", link=["big"])
    site.is_kept_until(lambda: site.write("app/big/value.h", "#define VALUE 2\n"))


def test_a_file_in_a_folder_that_the_build_moves(site):
    site.write("app/from/other", "")
    site.builds_with("$(cat to/flags)", "mv from to && {cc}")
    site.is_kept_until(lambda: site.write("app/from/flags", "-DEXTRA"))


def test_what_only_configure_looked_for(site):
    configure = f"env -i /bin/sh -c 'test -e {site.base}/fast && echo -DEXTRA; true' > flags"
    site.builds_with("$(cat flags)", configure=configure)
    site.is_kept_until(lambda: site.write("fast", ""))


def test_any_variable_but_those_of_the_login_session(site, monkeypatch):
    site.builds_with("$MY_FLAGS")
    site.is_kept_until(lambda: monkeypatch.setenv("MY_FLAGS", "-DEXTRA"))
    assert site.reuse.changed == "$MY_FLAGS"
    monkeypatch.setenv("SSH_TTY", "/dev/pts/99")
    assert (site.answer(), site.reuse.reused) == (2, True)


def test_a_build_that_cannot_be_followed_is_not_kept(site):
    site.write("tool.c", "int main(void) {}")
    subprocess.run(["cc", "-static", "tool.c", "-o", "tool"], cwd=site.base, check=True)
    (shared := site.base / "shared").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        for step, reason in [
            ("SITE/tool", "linked statically"),
            (f": > /dev/tcp/127.0.0.1/{server.getsockname()[1]}", "the network"),
            ("echo 1 >> SITE/shared/count", "changed while it ran"),
        ]:
            site.builds_with(build=f"{step} && {{cc}}", writable=[str(shared)])
            site.answer()
            assert reason in site.reuse.not_kept


def test_inputs_and_the_project_file_may_change_and_variants_use_the_kept_objects(site):
    site.write("app/slow.c", "#warning compiled\n")
    site.write("app/cases/deck", "old")
    site.write("app/Makefile", "CFLAGS = -ISITE/lib\napp: main.o slow.o\n\tcc $^ -o $@\n")
    site.builds_with(build="make")
    site.answer()
    site.write("app/cases/deck", "new")
    site.write("app/cases/more", "er")
    write_project(site.project, build="make", run="cat cases/deck cases/more; ./app")
    with open_bench(load_project(site.project)) as bench:
        assert bench.reuse.reused and not bench.workspace.sandbox(0).streams.exists()
        assert bench.run(bench.original).launch.stdout.read_text() == "newer1"
        variant = bench.build(Recipe({"main.c": MAIN.replace("EXTRA 0", "EXTRA 1").encode()}))
        assert "compiled" not in (bench.workspace.sandbox(0).streams / "stderr").read_text()
        assert bench.run(variant).launch.stdout.read_text() == "newer2"


def test_a_damaged_or_planted_cache_is_passed_over_and_clean_removes_it(site):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (site.base / "called",)

    site.builds_with()
    site.answer()
    for pattern, content in [
        ("?" * 64, b"other"),
        ("build", b"\x80"),
        ("conditions", pickle.dumps(Planted())),
    ]:
        for path in site.project.glob(f".hotloop/kept-builds/*/{pattern}"):
            path.write_bytes(content)
        assert (site.answer(), site.reuse.reused) == (1, False)
    assert not (site.base / "called").exists()
    hotloop.clean(site.project)
    assert not (site.project / ".hotloop/kept-builds").exists()
