"""Instrumented copies are built and run."""

import os
import subprocess

import pytest

from hotloop.source.analysis.dependence.mentions import Mention, parts_of
from hotloop.source.compilation import Compilation
from hotloop.source.facts import Fact, Separation, Touch
from hotloop.source.findings import FINDINGS_VARIABLE, read_findings
from hotloop.source.frontends.c.instrument import COMPILER_FLAGS, instrument
from hotloop.source.frontends.c.reading import read
from hotloop.source.ir.expressions import Kind, Literal, Reference
from hotloop.source.ir.loops import walk
from hotloop.source.mutations import Allowances, Reading, find_mutations
from tests.source.frontends.c.notation import loops_of


def asked_for(source):
    found = find_mutations([Reading(source)], Allowances(parallel=True))
    return [fact for change in found.mutations for fact in change.facts]


def about_shared_loops(*separations):
    """The dependence test takes a directive's word for it, so these facts are put together here."""

    def facts(source):
        for loop in [it for it in loops_of(source) if it.directives][:1]:
            index = Reference(loop.bounds.index, (), loop.bounds.index.type)
            named = [
                (node, it) for node in walk(loop.body) for it in parts_of(node) if isinstance(it, Mention)
            ]
            used = [(node.span, it) for node, it in named if it.reference.type.kind is Kind.REAL]
            for separation in separations:
                apart = separation is Separation.ARRAYS
                touches = tuple(
                    Touch(it.reference, it.writes, span, (Literal(int(it.writes)) if apart else index,))
                    for span, it in used
                )
                yield Fact(separation, source.file, loop.span, "it is so", touches)

    return facts


class Program:
    def __init__(self, folder, files, compiler="gcc", options=(), facts=asked_for):
        self.folder = folder
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
        compiled = [name for name in files if not name.endswith(".h")]
        calls = [Compilation(folder / name, folder, compiler, options, openmp=201511) for name in compiled]
        sources = {source.file: source for call in calls for source in read(call, folder)}
        self.facts = {fact.id: fact for source in sources.values() for fact in facts(source)}
        for name, source in sources.items():
            (folder / name).write_bytes(instrument(source, list(self.facts.values())))
        command = [
            compiler,
            *options,
            "-fopenmp",
            "-Wall",
            "-Werror",
            *COMPILER_FLAGS,
            *compiled,
            "-o",
            "program",
        ]
        subprocess.run(command, cwd=folder, check=True)

    def run(self, *arguments, threads=3):
        """For each kind of fact, whether all of that kind held. Every fact must have been settled."""
        findings = self.folder / "findings"
        findings.unlink(missing_ok=True)
        settings = {
            FINDINGS_VARIABLE: str(findings),
            "OMP_NUM_THREADS": str(threads),
            "OMP_WAIT_POLICY": "passive",
        }
        command = ["./program", *map(str, arguments)]
        self.output = subprocess.check_output(command, cwd=self.folder, env=os.environ | settings, text=True)
        found = read_findings(findings)
        assert self.facts and found.keys() == self.facts.keys()
        kinds = {fact.separation.value for fact in self.facts.values()}
        return {
            kind: all(found[id] for id, it in self.facts.items() if it.separation.value == kind)
            for kind in kinds
        }


OLD_C = """\ufeff#include <stdio.h>
#include <stdlib.h>
#define size 9
static double pool[400];
void copy(int n, double *to, const double *from) {
    int i;
#ifdef _OPENMP
#pragma omp parallel for default(none) shared(n, to, from)
#endif
    for (i = 0; i < n; i++)
        if (i % 2) to[i] = from[i]; else to[i] = i ? from[i - 1] : 0;
    printf("%d", __LINE__);
}
int main(int count, char **words) { copy(100, pool + 100, pool + 100 + atoi(words[1])); return 0; }
""".replace("\n", "\r\n")


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_overlap_is_found_to_the_element_across_threads(tmp_path, compiler):
    program = Program(
        tmp_path, {"main.c": OLD_C}, compiler, ("-std=c89",), about_shared_loops(Separation.ARRAYS)
    )
    assert [program.run(shift)["arrays"] for shift in (100, 98, -100, -99)] == [True, False, True, False]
    assert program.output == "12"


ROWS = """#include <stdlib.h>
void product(int n, double **c, double **a, double **b) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * b[k][j];
}
int main(int count, char **words) {
    double *a[20], *b[20], *c[20];
    for (int i = 0; i < 20; i++) { a[i] = calloc(20, 8); c[i] = calloc(20, 8); b[i] = calloc(20, 8); }
    if (words[1][0] == 'r') c[19] = c[3];
    if (words[1][0] == 'a') b[19] = c[19];
    product(20, c, a, b);
}"""


def test_row_pointers_may_interleave_but_not_meet(tmp_path):
    program = Program(tmp_path, {"main.c": ROWS})
    assert program.run("neither") == {"arrays": True, "rows": True}
    assert program.run("rows") == {"arrays": True, "rows": False}
    assert program.run("arrays") == {"arrays": False, "rows": True}


SCATTER = """#include <stdlib.h>
static double sums[64];
static int where[60];
int main(int count, char **words) {
    for (int i = 0; i < 60; i++) where[i] = i;
    #pragma omp parallel
    for (int round = 0; round < 50; round++) {
        #pragma omp single
        where[59] = round == 31 ? atoi(words[1]) : 59;
        #pragma omp for schedule(static)
        for (int i = 0; i < 60; i++) {
            int own = i, at = where[own];
            sums[at] = i;
        }
    }
}"""


@pytest.mark.parametrize("threads", [1, 4])
def test_one_repeat_between_the_threads_of_one_execution_is_found(tmp_path, threads):
    program = Program(tmp_path, {"main.c": SCATTER}, facts=about_shared_loops(Separation.ITERATIONS))
    assert program.run(63, threads=threads) == {"iterations": True}
    assert program.run(0, threads=threads) == {"iterations": False}


MATRIX = """#pragma once
#include <vector>
template <class T> class Matrix {
    std::vector<T> cells;
    int width;
public:
    Matrix(int width) : cells(400), width(width) {}
    T &operator()(int i, int j) { return cells[i * width + j]; }
    T operator()(int i, int j) const { return cells[i * width + j]; }
};
template <class T> void transpose(int n, Matrix<T> &to, const Matrix<T> &from) {
    #pragma omp parallel for collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            to(i, j) = from(j, i);
}"""
CALLERS = {
    "other.cpp": '#include "matrix.h"\nvoid other() { Matrix<double> a(9), b(9); transpose(9, a, b); }',
    "main.cpp": """#include "matrix.h"
void other();
int main(int, char **words) {
    other();
    Matrix<float> a(words[1][0] == 'n' ? 8 : 9), b(9);
    transpose(9, a, words[1][0] == 's' ? a : b);
}""",
}


def test_accessors_in_a_header_that_two_files_include(tmp_path):
    program = Program(
        tmp_path,
        {"matrix.h": MATRIX, **CALLERS},
        "g++",
        facts=about_shared_loops(Separation.ARRAYS, Separation.ROWS),
    )
    assert program.run("fine") == {"arrays": True, "rows": True}
    assert not program.run("same")["arrays"]
    assert not program.run("narrow")["rows"]


GUARDED = """#define MOVE(i) do { to[i] = to[i] + 1; } while (0)
void f(int n, double *to, double **from) {
    for (int i = 0; i < n; i++) {
        MOVE(i);
        if (!from[i]) to[i] = 0; else if (from[i][0] > 1) to[i] = 1;
        to[i] += from[i] && from[i][1] ? from[i][2] : 0;
    }
}
int main(void) { double to[2] = {0}, row[3] = {1, 2, 3}, *from[2] = {0, row}; f(2, to, from); }"""


def test_a_probe_keeps_the_conditions_of_its_access(tmp_path):
    assert Program(tmp_path, {"main.c": GUARDED}).run() == {"arrays": True}


def test_findings_of_several_processes(tmp_path):
    path = tmp_path / "findings"
    assert read_findings(path) == {}
    path.write_text("holds a%20b .\nholds c .\nfails c .\nholds d .\nunsettled d .\nholds a%20b .\nholds cut")
    assert read_findings(path) == {"a b": True, "c": False}
