"""Small projects, built by running `CompilerSettings.commands` for each of their calls."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall

GCC, GXX, GFORTRAN, CLANG, CLANGXX, FLANG = (
    shutil.which(name) or name
    for name in ("gcc", "g++", "gfortran", "clang-19", "clang++-19", "flang-new-19")
)

KERNEL = """
double kernel(const double *a, double *b, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) b[i] = a[i] * 1.1 + b[i];
    for (int i = 0; i < n; i++) sum += i % 7 ? b[i] : -b[i];
    return sum;
}
"""
MAIN = """
#include <stdio.h>
double kernel(const double *a, double *b, int n);
static double a[1 << 20], b[1 << 20];
int main(void) {
    for (int i = 0; i < 5000; i++) a[i] = 1.0 / (i + 3), b[i] = -1.1 / (i + 3);
    printf("%a\\n", kernel(a, b, 5000));
    return 0;
}
"""
FORTRAN = """
program sums
  integer, volatile :: n = 1000
  integer :: i
  double precision :: a(1000)
  do i = 1, n
    a(i) = 1d0 / i
  end do
  print *, sum(a(:n))
end program
"""
HOT = {"my src/kernel.c": 0.6, "main.c": 0.4}


def c_project(folder, compiler, *options, one_call=False):
    (folder / "my src").mkdir()
    (folder / "my src/kernel.c").write_text(KERNEL)
    (folder / "main.c").write_text(MAIN)
    if one_call:
        calls = [("my src/kernel.c", "main.c", "-o", "app", "-lm")]
    else:
        calls = [
            ("-c", "my src/kernel.c", "-o", "k.o"),
            ("-MMD", "-c", "main.c"),
            ("k.o", "main.o", "-o", "app"),
        ]
    return [CompilerCall(compiler, (*options, *arguments), folder) for arguments in calls]


def fortran_project(folder, compiler, *options):
    (folder / "sums.f90").write_text(FORTRAN)
    calls = [("-c", "sums.f90"), ("sums.o", "-o", "app")]
    return [CompilerCall(compiler, (*options, *arguments), folder) for arguments in calls]


def build(settings, calls):
    """The program's bytes."""
    folder = calls[0].folder
    for stale in (*folder.glob("*.[od]"), *folder.glob("app")):
        stale.unlink()
    for call in calls:
        with tempfile.TemporaryDirectory() as scratch:
            for command in settings.commands(call, folder, Path(scratch)):
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                assert done.returncode == 0, (command, done.stderr[-2000:])
    return (folder / "app").read_bytes()


def run(folder):
    return subprocess.run([folder / "app"], cwd=folder, capture_output=True, text=True, check=True).stdout
