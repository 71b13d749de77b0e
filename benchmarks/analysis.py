"""How the analysis of source grows with its size, and how much of a program's time it understands.

python benchmarks/analysis.py                 long loop bodies and one long statement, at two sizes
python benchmarks/analysis.py FOLDER...       projects with a hotloop.yaml: profiled time by what is known of its loop
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from hotloop.lab.bench import open_bench
from hotloop.lab.builds.compiled_sources import read_sources
from hotloop.lab.profiling.profile import StackShare
from hotloop.lab.profiling.profiler import WITH_LINES, sample
from hotloop.project.loading import load_project
from hotloop.source.analysis.dependence.analysis import analyse
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.nests import loose_jumps, nest_of
from hotloop.source.ir.loops import Loop, PlacedLoop, SourceFile, walk
from hotloop.source.refusal import RefusalError

_C = "double a[9999][99], b[9999][99];\nvoid s(double *p) {{\n"
_C += "for (int i = 0; i < 99; i++)\nfor (int j = 0; j < 99; j++) {{\n{}}}}}\n"
_FORTRAN = (
    "subroutine s(a, b, n)\nreal(8) a(n, n), b(n, n)\ndo i = 1, n\ndo j = 1, n\n{}end do\nend do\nend\n"
)
_BODIES = {
    "updates.c": "a[j + {k}][i] += b[j][i] * {k};\n",
    "updates.f90": "a(i, j + {k}) = a(i, j) + b(i, j) * {k}d0\n",
    "temporaries.f90": "t{k} = b(i, j) * {k}\na(i, j) = a(i, j) * t{k}\n",
    "strides.c": "p[j * {k} + i] += b[j][i];\n",
}


def measured(*arguments: str) -> str:
    process = subprocess.Popen(
        [sys.executable, "-m", "hotloop", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss >> 10} MB" + " (failed)" * bool(status)


def growth(folder: Path) -> None:
    print("| input | size | CPU time and memory |\n| --- | --- | --- |")
    for name, body in _BODIES.items():
        for size in (500, 5000):
            text = "".join(body.format(k=k) for k in range(size // body.count("\n")))
            (folder / name).write_text((_C if name.endswith(".c") else _FORTRAN).format(text))
            print(
                f"| `mutations {name}` | {size} statements | {measured('mutations', str(folder / name))} |",
                flush=True,
            )
    for size in (1000, 10_000):
        terms = " &\n+ ".join(f"b(i, j + {k}) * {k}.5" for k in range(size))
        (folder / "sum.f90").write_text(_FORTRAN.format(f"a(i, j) = {terms}\n"))
        print(
            f"| `survey sum.f90` | {size} terms | {measured('survey', str(folder / 'sum.f90'))} |", flush=True
        )


def standing(stack: StackShare, sources: dict[str, SourceFile], known: dict[int, str]) -> str:
    """Of the innermost loop or array statement that the time is spent in, directly or through calls."""
    for file, line in stack.lines:
        source = sources.get(file)
        for routine in source.routines if source else ():
            loops = [
                it
                for it in walk(routine.body)
                if isinstance(it, Loop) and it.span.line <= line <= it.span.end_line
            ]
            if source and loops:
                loop = max(loops, key=lambda it: it.span.start)
                if id(loop) not in known:
                    known[id(loop)] = _standing(PlacedLoop(source, routine, loop, (), ()))
                return known[id(loop)]
    return "in no loop of the project"


def _standing(placed: PlacedLoop) -> str:
    source, loop = placed.source, placed.loop
    place = f"{source.file}:{loop.span.line}"
    unknown = [it for it in calls((loop,)) if it.effects is None]
    if any(it.doubt and it.doubt.certain for it in unknown):
        return "understood: it does output, communicates or starts threads"
    if unknown:
        return f"NOT UNDERSTOOD: {place}, {unknown[0].doubt.reason if unknown[0].doubt else 'a statement'}"
    if other := next((it for it in source.configurable if it.span in loop.span), None):
        return f"NOT UNDERSTOOD: {place}, {other.what}"
    if not loop.bounds or any(it.kind != "continue" and not it.error_exit for it in loose_jumps(loop.body)):
        return "understood: it ends when a test says so"
    flow = Flow(source, placed.routine)
    try:
        dependences = analyse(placed, flow, nest_of(loop, flow), typed_aliasing=True).dependences
    except RefusalError as refusal:
        return f"NOT UNDERSTOOD: {place}, {refusal}"
    carried = [it for it in dependences if any(vector[0] for vector in it.vectors)]
    if any(it.certain for it in carried):
        return "understood: a true dependence or a reduction"
    return (
        "understood: independent unless pointers or subscripts meet" if carried else "understood: independent"
    )


def understanding(folder: Path) -> None:
    with open_bench(load_project(folder), first=WITH_LINES) as bench:
        profile = sample(bench, bench.original).profile
        began = time.process_time()
        sources = {it.file: it for it in read_sources(bench, bench.original).files}
    print(f"{folder.name}: read in {time.process_time() - began:.1f} s")
    shares: Counter[str] = Counter()
    known: dict[int, str] = {}
    for stack in profile.stacks:
        shares[standing(stack, sources, known)] += stack.share
    for what, share in shares.most_common(8):
        print(f"  {share:6.1%}  {what}")
    print(
        f"  {sum(share for what, share in shares.items() if what.startswith('NOT')):6.1%}  not understood in all"
    )


if __name__ == "__main__":
    for given in sys.argv[1:]:
        understanding(Path(given))
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            growth(Path(scratch))
