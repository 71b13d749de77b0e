"""End to end with the newest gcc and clang, which `make long-test` installs."""

import os
from pathlib import Path

import pytest

import hotloop
from hotloop.lab.compiler_calls.pgo import profiler_of
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.toolchain.identity import identify
from hotloop.tuning.delivery.proof import IDENTICAL
from tests.projects import write_project
from tests.tuning.delivery.stored_results import moved_away, shell, tuned_project

pytestmark = pytest.mark.long
BIN = Path(__file__).parents[1] / ".venv" / "newest-compilers" / "bin"

# Each walks a large array against its layout, in a dialect that is newer than libclang's default.
C = """\
#include <stdio.h>
static float a[2048][2048];
static void sweep(void) {
  for (int j = 0; j < 2048; j++)
    for (int i = 0; i < 2048; i++)
      a[i][j] = a[i][j] * 0.5f + i;
}
int main(void) {
  bool again = true;
  for (int step = 0; again; again = ++step < 8) sweep();
  printf("%a\\n", a[77][5]);
}
"""
FORTRAN = """\
program sweep
  implicit none
  real, save :: a(2048, 2048) = 0
  integer :: i, j, step
  do step = 1, 8
    do i = 1, 2048
      do j = 1, 2048
        a(i, j) = a(i, j) * 0.5 + i
      end do
    end do
  end do
  print *, a(77, 5)
end program
"""
SLOW = """\
#include <stdio.h>
int main(void) { long sum = 0; for (long i = 0; i < 90000000; i++) sum += i; printf("%ld", sum); }
"""
CXX = "#include <expected>\n#include <vector>\nstd::expected<int, int> status;\n" + C


@pytest.fixture(autouse=True)
def _newest(monkeypatch):
    assert (BIN / "gcc").exists(), "run `make long-test`"
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("compiler", "name", "text"),
    [
        ("gcc", "a.c", C),
        ("clang -std=gnu2y", "a.c", C),
        ("g++ -std=c++23", "a.cc", CXX),
        ("gfortran", "a.f90", FORTRAN),
    ],
    ids=["gcc", "clang", "g++", "gfortran"],
)
def test_a_loop_is_rewritten(tmp_path, compiler, name, text):
    folder = write_project(tmp_path, {name: text}, build=f"{compiler} -O1 {name} -o app", run="./app")
    tuning = hotloop.tune(folder, space="loops", trials=4)
    assert (tuning.verdict, hotloop.apply(folder).files) == ("faster", (name,))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_flags_are_found_and_kept(tmp_path, compiler):
    folder = write_project(
        tmp_path, {"app.c": SLOW, "Makefile": f"CC = {compiler}\napp:\n"}, build="make", run="./app"
    )
    assert hotloop.tune(folder, space="flags", trials=4).verdict == "faster"
    assert hotloop.apply(folder).delivery.proof == IDENTICAL


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_profile_is_kept(tmp_path, compiler):
    settings = CompilerSettings(profile_guided=True, profiler=profiler_of(identify(str(BIN / compiler))))
    makefile = f"CC = {compiler}\nCFLAGS = -O2\napp: main.o hot.o\n\t$(CC) $^ -o app\n"
    folder = tuned_project(tmp_path, settings, {"Makefile": makefile}, build="make")
    assert hotloop.apply(folder).delivery.proof == IDENTICAL
    assert shell(moved_away(folder), "make -s tuned-profile >/dev/null && ./app") == "1\n"
