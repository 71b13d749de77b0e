"""`critical` and its cheaper spellings, and the constructs of newer OpenMP."""

import pytest

from hotloop import mutations
from hotloop.source.transforms.threads.reduction import LocksToReduction
from tests.source.rewrites.kernels import c_kernel, differing, kernel_in

SHARED = "#pragma omp parallel for\nfor (int i = 0; i < n; i++) {\n"
ROUTINE = """
subroutine tally(n, key, total)
  integer n, key(n), total(4), i
  !$omp parallel do
  do i = 1, n
    !$omp critical
    total(key(i)) = total(key(i)) + 1
    !$omp end critical
  end do
end
"""


def clauses(kernel):
    return [it for it in kernel.offers("reduction") if isinstance(it.script[0].transform, LocksToReduction)]


def test_a_local_total_is_safe_from_other_teams(tmp_path):
    kernel = c_kernel(
        tmp_path, f"int own = 0;\n{SHARED}#pragma omp critical\nown += idx[i];\n}}\ncount = own;"
    )
    assert kernel.legality("reduction", 2) == kernel.legality("atomic", 2) == "proven"


@pytest.mark.parametrize(("caller", "legality"), [("", "proven"), ("#pragma omp parallel", "unproven")])
def test_the_callers_show_whether_several_teams_share_a_total(tmp_path, caller, legality):
    text = f"int total;\nvoid add(int n) {{\n{SHARED}#pragma omp critical\ntotal += i;\n}}\n}}\n"
    kernel = kernel_in(tmp_path / "teams.c", f"{text}int main(void) {{\n{caller}\nadd(9);\n}}\n", 4)
    assert clauses(kernel)[0].legality.value == kernel.legality("atomic") == legality


@pytest.mark.parametrize(
    ("caller", "legality"),
    [
        ("", "unproven"),
        ("program p\ninteger k(3), t(4)\ncall tally(3, k, t)\nend\n", "proven"),
        (
            "program p\ninteger k(3), t(4)\n!$omp parallel\ncall tally(3, k, t)\n!$omp end parallel\nend\n",
            "unproven",
        ),
        ("program p\ninteger k(3), t(4)\ncall tally(3, k, t)\ncall elsewhere()\nend\n", "unproven"),
    ],
)
def test_in_fortran_the_callers_must_be_in_sight(tmp_path, caller, legality):
    kernel = kernel_in(tmp_path / "tally.f90", ROUTINE + caller, 5)
    assert clauses(kernel)[0].legality.value == kernel.legality("atomic") == legality


@pytest.mark.parametrize(
    ("head", "update", "item"),
    [
        ("void f(int n, int *key) {\nlong *h = calloc(BINS, sizeof *h);", "h[key[i]]++;", "h[:BINS]"),
        ("void f(int n, int *key, long h[BINS]) {\n", "h[key[i]] += 2;", "h[:BINS]"),
        (
            "void f(int n, long *h) {\n",
            "for (int j = 0; j < 8; j++)\n#pragma omp atomic\nh[j] += i;",
            "h[:8]",
        ),
        ("void f(int n, int *key, long *h) {\n", "h[key[i]]++;", None),
        ("void f(int n, int *key) {\nlong *h = calloc(1 << 20, 8);", "h[key[i]]++;", None),
        ("void f(int n, int *key) {\nlong *h = calloc(BINS, 8); h += 2;", "h[key[i]]++;", None),
    ],
)
def test_a_section_needs_a_small_known_length(tmp_path, head, update, item):
    guarded = update if "atomic" in update else f"#pragma omp atomic\n{update}"
    text = f"#include <stdlib.h>\n#define BINS 16\n{head}\n{SHARED}{guarded}\n}}\n}}\n"
    kernel = kernel_in(tmp_path / "bins.c", text, 6)
    assert [it.title for it in clauses(kernel)] == [f"atomic to reduction(+:{item})"] * bool(item)
    assert kernel.legality("reduction") == "proven" or item


def test_several_updates_under_one_lock(tmp_path):
    loop = SHARED.replace("for\n", "for shared(n, count)\n", 1)
    updates = "count += i;\nif (idx[i] > most) most = idx[i];"
    body = f"int most = 0;\n{loop}#pragma omp critical\n{{\n{updates}\n}}\n}}\ns = most;"
    kernel = c_kernel(tmp_path, body)
    (change,) = kernel.offers("reduction", 2)
    assert "shared(n) reduction(+:count) reduction(max:most)" in kernel.after(change)
    assert differing(tmp_path, kernel, [change]) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.c", "void f(int *x) {\n#pragma omp master\n  *x = 1;\n}\n"),
        ("m.f90", "subroutine f(x)\n!$omp master\n  x = 1\n!$omp end master\nend\n"),
        ("m.f", "      SUBROUTINE F(X)\nC$OMP MASTER\n      X = 1\nC$OMP END MASTER\n      END\n"),
    ],
)
def test_master_becomes_masked(tmp_path, name, text):
    kernel = kernel_in(tmp_path / name, text)
    assert kernel.after(kernel.titled("master to masked")) == text.replace("master", "masked").replace(
        "MASTER", "MASKED"
    )


@pytest.mark.parametrize(
    "directive", ["omp target teams distribute parallel for", "omp target", "acc kernels"]
)
def test_offloaded_loops_are_left_alone(tmp_path, directive):
    nest = "for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) A[i][j] += 1;"
    kernel = c_kernel(tmp_path, f"for (int t = 0; t < n; t++) {{\n#pragma {directive}\n{nest}\n}}")
    assert not kernel.findings.mutations


@pytest.mark.parametrize(("compiler", "unrolls"), [("gcc", False), ("clang-19", True)])
def test_the_compiler_is_asked_what_it_gets_right(tmp_path, compiler, unrolls):
    (tmp_path / "a.c").write_text(
        "int a[99];\nvoid f(int n) {\n#pragma omp master\na[0] = 1;\n"
        "#pragma omp parallel for schedule(dynamic, 2)\nfor (int i = 0; i < n; i++) a[i] = i;\n"
        "#pragma GCC unroll 2\nfor (int i = 0; i < n; i++) a[i]++;\n}\n"
    )
    titles = {it.title for it in mutations(tmp_path, build=f"{compiler} -fopenmp -c a.c").mutations}
    assert {"master to masked", "nonmonotonic"} <= titles
    assert ("pragma to omp unroll partial(2)" in titles) == unrolls
