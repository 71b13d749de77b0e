"""Three programs of many cases each, built and run once. A case states its terms in an `expect` comment."""

import re
import shutil
from pathlib import Path

import pytest

from hotloop.modelling.taint.analysis import analyse
from hotloop.modelling.taint.llvm.toolchain import HERE
from hotloop.project.loading import load_project

PROGRAMS = Path(__file__).parent / "programs"


def cases():
    for path in sorted(PROGRAMS.glob("*/*.[cf]*")):
        for name, terms in re.findall(r"^.*?(\w+)\(.*(?://|!) expect (.*)", path.read_text(), re.MULTILINE):
            yield pytest.param(path.parent.name, name, terms, id=f"{path.parent.name}-{name}")


def place_of(program, file, comment):
    lines = (PROGRAMS / program / file).read_text().splitlines()
    return file, next(number for number, line in enumerate(lines, 1) if line.endswith(f" {comment}"))


def loop_at(taint, place):
    (loop,) = (loop for loop in taint.loops if (loop.file, loop.line) == place)
    return loop


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    known = {}

    def of(program):
        if program not in known:
            folder = shutil.copytree(PROGRAMS / program, tmp_path_factory.mktemp("taint") / program)
            shutil.copy(HERE / "include" / "hotloop.f90", folder)
            known[program] = analyse(load_project(folder), method="llvm")
        return known[program]

    return of


@pytest.mark.parametrize(("program", "function", "expected"), list(cases()))
def test_a_case_has_its_terms(result, program, function, expected):
    functions = result(program).functions
    found = functions.get(function) or functions[f"cases::{function}"]
    assert (" + ".join("*".join(term) for term in found.terms) or "1") == expected


@pytest.mark.parametrize(("program", "file"), [("flow", "flow.c"), ("fortran", "cases.f90")])
def test_a_loop_with_constant_bounds_is_not_watched(result, program, file):
    loop = loop_at(result(program), place_of(program, file, "static"))
    assert (loop.static, loop.entries) == (True, 0)
    assert loop.parameters == (None if result(program).lost else ())  # a lost one may be compiled in


@pytest.mark.parametrize(("program", "file"), [("flow", "threads.c"), ("fortran", "cases.f90")])
def test_an_openmp_loop_is_at_its_own_line_and_counts_all_threads(result, program, file):
    loop = loop_at(result(program), place_of(program, file, "parallel"))
    assert "a" in loop.parameters
    assert (loop.trips, loop.entries) == (5, 2)
    assert loop.function.endswith(("parallel_for", "parallel_do"))


@pytest.mark.parametrize(("comment", "parameter"), [("work", "a"), ("vector", "b"), ("endless", "a")])
def test_a_fortran_loop_is_at_its_do(result, comment, parameter):
    assert parameter in loop_at(result("fortran"), place_of("fortran", "cases.f90", comment)).parameters


def test_a_loop_that_never_ran_is_unknown(result):
    taint = result("flow")
    assert loop_at(taint, place_of("flow", "flow.c", "never run")).parameters is None
    assert not taint.functions["kernel_linear"].constant
    assert taint.functions["square"].constant


def test_recursion_is_a_loop(result):
    (loop,) = (loop for loop in result("flow").loops if loop.function == "recursive")
    assert (loop.recursion, loop.parameters, loop.trips) == (True, ("a",), 5)


def test_a_parameter_that_only_turns_a_loop_on_is_relevant(result):
    taint = result("flow")
    (branch,) = (each for each in taint.branches if each.parameters == ("smoothing",))
    assert (branch.file, branch.line) == place_of("flow", "indirect.c", "gate")
    assert (branch.sides, taint.parameters["smoothing"].status) == ((("smooth",), ()), "relevant")


def test_of_other_parameters_only_the_branch_between_two_kernels_is_reported(result):
    (branch,) = (each for each in result("flow").branches if each.parameters != ("smoothing",))
    assert (branch.file, branch.line) == place_of("flow", "flow.c", "branch")
    assert (branch.parameters, branch.sides) == (("a",), (("kernel_linear",), ("kernel_log",)))


def test_a_parameter_that_never_arrived_is_lost_and_one_that_touches_nothing_is_unused(result):
    taint = result("flow")
    assert taint.lost == ("computed",)
    assert taint.parameters["unused"].status == "unused"
    (note,) = taint.notes
    assert 'register_variable("computed"' in note


def test_a_registered_name_need_not_be_declared(result):
    assert result("fortran").parameters["extra"].value == "3"


def test_library_functions_and_compiler_made_ones_are_not_listed(result):
    assert not [name for name in result("flow").functions if re.search(r"std::|omp_|^[._]|hotloop", name)]


def test_ranks_are_merged_and_messages_listed(result):
    taint = result("mpi")
    assert (taint.ranks, taint.ranks_parameter, taint.lost) == (2, "np", ())
    sends = {each.function: each.parameters for each in taint.messages if each.routine == "MPI_Send"}
    assert (sends["send_count"], sends["send_value"]) == (("a", "np"), ("np",))
    assert all(loop.parameters is not None for loop in taint.loops)
