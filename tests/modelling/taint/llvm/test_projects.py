"""Builds and machines that are not the usual ones."""

import pytest

from hotloop.errors import InputError, MissingToolError, ProgramError
from hotloop.lab.progress import SILENT
from hotloop.modelling.taint.analysis import analyse
from hotloop.modelling.taint.llvm import toolchain
from hotloop.modelling.taint.llvm.method import observe
from hotloop.modelling.taint.llvm.settings import label_bytes
from hotloop.project.loading import load_project
from hotloop.reporting.terminal.taint_text import print_taint
from tests.projects import write_project

PLAIN = """
#include <stdlib.h>
int main(int argc, char **argv) {
    for (volatile int i = 0; i < atoi(argv[1]); i++) {}
    return 0;
}
"""
ONLY_GCC = PLAIN.replace("    return 0;", "    int nested(void) { return 0; }\n    return nested();")


def project_of(folder, source, build="gcc main.c -o main", run="./main {n}"):
    return load_project(
        write_project(folder, {"main.c": source}, build=build, run=run, parameters={"n": [3, 4]})
    )


def test_without_llvm_the_error_names_the_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(
        MissingToolError, match=r"no clang on PATH.*apt install clang-19 llvm-19-dev.*--method counts"
    ):
        toolchain.find_llvm()


def test_an_old_clang_is_named(tmp_path, monkeypatch):
    (tmp_path / "clang").write_text("#!/bin/sh\necho clang version 11.0.1\n")
    (tmp_path / "clang").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingToolError, match="clang is not clang 17 or later"):
        toolchain.find_llvm()


def test_fortran_without_flang_says_so(tmp_path, monkeypatch):
    llvm = toolchain.find_llvm()
    without = toolchain.Llvm(llvm.major, llvm.clang, None, llvm.config)
    monkeypatch.setattr("hotloop.modelling.taint.llvm.method.find_llvm", lambda: without)
    folder = write_project(
        tmp_path, {"a.f90": "end\n"}, build="gfortran a.f90", run="./a.out", parameters={"n": [1]}
    )
    with pytest.raises(MissingToolError, match="has Fortran, and there is no flang"):
        observe(load_project(folder), {"n": "1"}, SILENT)


def test_a_program_that_only_gcc_builds_is_counted_instead(tmp_path):
    taint = analyse(project_of(tmp_path, ONLY_GCC))
    assert (taint.method, taint.terms) == ("counts", (("n",),))
    assert "function definition is not allowed here" in taint.notes[0]


def test_a_program_that_no_compiler_builds_is_at_fault_itself(tmp_path):
    with pytest.raises(ProgramError, match="exited with status 1"):
        observe(project_of(tmp_path, "int main("), {"n": "3"}, SILENT)


COMPILED_IN = """
static double a[N];
int main(void) {
    for (int t = 0; t < T; t++)
        for (int i = 0; i < N; i++) a[i] += i + t;
    return a[1] < 0;
}
"""


def compiled_in(folder):
    build, parameters = "gcc -O2 -DN={n} -DT={t} app.c -o app", {"n": [100, 200], "t": [10, 20]}
    return load_project(
        write_project(folder, {"app.c": COMPILED_IN}, build=build, run="./app", parameters=parameters)
    )


def test_parameters_that_are_compiled_in_are_counted(tmp_path):
    taint = analyse(compiled_in(tmp_path))
    assert (taint.method, taint.terms, taint.lost) == ("counts", (("n", "t"),), ())


def test_nothing_is_called_constant_while_a_parameter_is_lost(tmp_path, capsys):
    taint = analyse(compiled_in(tmp_path), method="llvm")
    assert taint.lost == ("n", "t") and "compiled into the program" in taint.notes[0]
    assert [loop.parameters for loop in taint.loops] == [None, None]
    assert not taint.functions["main"].constant
    print_taint(taint)
    assert "The whole run: ?" in capsys.readouterr().out


def test_a_parameter_whose_label_the_shell_loses_is_counted(tmp_path):
    taint = analyse(project_of(tmp_path, PLAIN, run="./main $(({n} * 7))"))
    assert (taint.method, taint.terms) == ("counts", (("n",),))


def test_a_loop_that_no_label_reaches_is_found_by_another_run(tmp_path):
    source = """
    #include <stdarg.h>
    #include <stdlib.h>
    int second(int first, ...) {
        va_list rest;
        va_start(rest, first);
        return va_arg(rest, int);
    }
    int main(int argc, char **argv) {
        int n = second(0, atoi(argv[1]));
        for (volatile int i = 0; i < n; i++) {}
        return 0;
    }
    """
    taint = analyse(project_of(tmp_path, source), method="llvm")
    assert [loop.parameters for loop in taint.loops] == [("n",)]
    assert "No label of n reached the loop at main.c:11" in taint.notes[0]


def test_fortran_may_include_omp_lib_h(tmp_path):
    source = """
    program app
      implicit none
      include 'omp_lib.h'
      character(20) :: word
      integer :: n, i
      real(8) :: total = 0
      call get_command_argument(1, word)
      read (word, *) n
      do i = 1, n
        total = total + i
      end do
      print *, total, omp_get_max_threads()
    end
    """
    write_project(
        tmp_path,
        {"app.f90": source},
        build="gfortran -fopenmp app.f90",
        run="./a.out {n}",
        parameters={"n": [100]},
    )
    assert analyse(load_project(tmp_path), method="llvm").terms == (("n",),)


def test_a_forked_worker_that_runs_no_destructors_is_seen(tmp_path):
    source = PLAIN.replace("    for", "    if (fork()) return wait(0) < 0;\n    for").replace(
        "return 0", "_exit(0)"
    )
    source = "#include <sys/wait.h>\n#include <unistd.h>" + source
    assert analyse(project_of(tmp_path, source), method="llvm").terms == (("n",),)


def test_labels_widen_with_the_number_of_parameters():
    assert [label_bytes(count) for count in (1, 12, 13, 28, 29, 63)] == [2, 2, 4, 4, 8, 8]
    with pytest.raises(InputError, match="63 parameters"):
        label_bytes(64)


def test_ranks_behind_a_script_and_c_beside_fortran_in_one_call(tmp_path):
    files = {
        "main.f90": "use mpi\ncall mpi_init(i)\ncall mpi_comm_size(mpi_comm_world, n, i)\ncall share(n)\n"
        "call mpi_finalize(i)\nend\n",
        "share.c": "void share_(int *n) { for (volatile int i = 0; i < 8 / *n; i++) {} }\n",
        "launch.sh": 'mpiexec -n "$1" ./a.out\n',
    }
    write_project(
        tmp_path, files, build="mpif90 main.f90 share.c", run="sh launch.sh {k}", parameters={"k": [2]}
    )
    taint = analyse(load_project(tmp_path), method="llvm")
    assert (taint.ranks_parameter, taint.lost, taint.terms) == ("k", (), (("k",),))
