"""Generated functions mean the same in their header, alone and beside changes to the loops that call them."""

import random

import pytest

from tests.source.legality.families import in_turn
from tests.source.rewrites.programs import offered

BATCH = 10
HEADER = """\
#include <math.h>
#define FLOOR 0.25
typedef double real;
extern double total, cells[9][9];
"""
LIBRARY = """\
#define LOCAL 3
static double bias = 0.125;
static double half(double x) { return x / 2; }
double total, cells[9][9];
"""
CALLER = """\
#include <stdio.h>
#define LOCAL 5
static double bias = 7;
static double half(double x) { return x; }
"""
BODIES = (
    "return a > b ? a : b;",
    "return a * bias + b;",
    "real t = fabs(a - b); return t < FLOOR ? FLOOR : sqrt(t);",
    "static int calls; return a + b + calls++;",
    "total += a; return b / 3;",
    "return half(a) + b;",
    "for (int k = 0; k < 3; k++) a += cells[k][0] * b; return a / 9;",
    "return a * LOCAL - b;",
    "if (a < b) return b - a; a /= 3; return a;",
    "return pow(fabs(a), b);",
)
"""Every other one would mean something else in the header."""


def generated(seed):
    """A prototype, its definition, and a routine that calls it."""
    pick = random.Random(seed).choice
    kind, b = pick(("double", "real", "float")), pick(("double b", "const double b", "float b"))
    heading = f"{kind} small_{seed}(double a, {b})"
    body = in_turn(BODIES, seed).replace("; ", pick(("; ", ";\n    ")))
    comment = pick(("", "/* Of two values. */\n", "// Of two values.\n"))
    call = f"small_{seed}(cells[j][i], {pick(('0.3', 'i', 'cells[j][i] / 7', 'half(bias)'))})"
    loops = "for (int i = 1; i < n; i++)\n        for (int j = 0; j < n; j++)"
    return (
        f"{pick(('', 'extern '))}{heading};\n",
        f"{comment}{heading}{pick((' ', chr(10)))}{{\n    {body}\n}}\n",
        f"void sweep_{seed}(int n) {{\n    {loops}\n            cells[j][i] = {call} + exp(-1.0 * i);\n}}\n",
    )


def check(folder, monkeypatch, number, suffix, options):
    seeds = range(number * BATCH, (number + 1) * BATCH)
    prototypes, definitions, callers = map("".join, zip(*map(generated, seeds), strict=True))
    main = f"""\
int main(void) {{
    void (*sweeps[])(int) = {{{", ".join(f"sweep_{it}" for it in seeds)}}};
    for (int round = 0; round < {BATCH}; round++) {{
        for (int k = 0; k < 81; k++) cells[k / 9][k % 9] = (k - 20.0) / 47;
        sweeps[round](0), sweeps[round](8);
        for (int k = 0; k < 81; k++) printf("%a %a\\n", cells[k / 9][k % 9], total);
    }}
}}
"""
    header = "library" + suffix.replace("c", "h")
    files = {
        header: HEADER + prototypes,
        f"library{suffix}": f'#include "{header}"\n{LIBRARY}{definitions}',
        f"caller{suffix}": f'#include "{header}"\n{CALLER}{callers}{main}',
    }
    found = offered(folder, monkeypatch, files, ["header", "interchange", "tabulate"])
    moves = [it for it in found.mutations if it.kind == "header"]
    assert [it.title for it in moves] == [f"move to header small_{it}" for it in seeds[::2]], found.reasons()
    together = list(moves)
    for it in random.Random(number).sample(found.mutations, len(found.mutations)):
        together += [it] * (it not in moves and not any(map(it.conflicts, together)))
    changed = [it.meant[0].view.routine.name for it in together]
    assert len(set(changed)) < len(changed), "no routine has a second change"
    expected = found.output(options=options)
    assert found.output(*moves, options=options) == expected
    assert found.output(*together, options=options) == expected


def test_a_sample(tmp_path, monkeypatch):
    check(tmp_path, monkeypatch, 0, ".c", ["-O1"])


@pytest.mark.long
@pytest.mark.parametrize("suffix", [".c", ".cpp"])
@pytest.mark.parametrize("number", range(1, 13))
def test_many(tmp_path, monkeypatch, number, suffix):
    check(tmp_path, monkeypatch, number, suffix, [in_turn(("-O0", "-O2"), number)])
