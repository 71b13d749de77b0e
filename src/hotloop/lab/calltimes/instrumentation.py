"""Builds a program with chosen functions instrumented, and runs it under the timer."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from hotloop.lab.bench import Bench, Extras, Variant
from hotloop.lab.calltimes import gcc
from hotloop.lab.calltimes.loop_markers import marked
from hotloop.lab.calltimes.paths import Probes
from hotloop.lab.compiler_calls.calls import FORTRAN_SUFFIXES, is_source_text
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.profiling.symbols import functions_of
from hotloop.lab.recipe import Recipe
from hotloop.lab.system import native
from hotloop.lab.system.atomic_write import write_whole
from hotloop.lab.toolchain.identity import Compiler, identify, source_language

_FIRST_CLANG_WITH_LISTS = 19
_COUNTING = {
    "gcc": ("-fsanitize-coverage=trace-pc",),
    # clang counts after it has unrolled and vectorised, when blocks are no longer in proportion to trips.
    "clang": (
        *("-fsanitize-coverage=bb,trace-pc,no-prune", "-fno-sanitize-link-runtime", "-Qunused-arguments"),
        *("-fno-unroll-loops", "-fno-vectorize"),
    ),
}
_COPYING = ("memcpy", "memmove", "memset")
"""Compilers turn array assignments into these, and a function may do nothing else."""
_ALLOCATING = ("malloc", "calloc", "aligned_alloc", "posix_memalign", "_Znwm", "_Znam")
_COUNTED_CALLS = "-Wl," + ",".join(f"--wrap={name}" for name in (*_COPYING, *_ALLOCATING))


def _timer() -> Path:
    return native.library(Path(__file__).with_name("timer.c"))


def _clang_flags(probes: Probes, compiler: Compiler) -> tuple[str, ...]:
    if not probes.wanted:
        return (gcc.EVERY_FUNCTION,)
    if compiler.version < (_FIRST_CLANG_WITH_LISTS,):
        return (f"{gcc.EVERY_FUNCTION}-after-inlining",)
    text = "".join(
        f"{symbol},instrument-function-{when}=__cyg_profile_func_{hook}\n"
        for symbol in probes.wanted
        for when, hook in (("entry", "enter"), ("exit", "exit"))
    )
    table = native.cache_folder() / f"probes-{hashlib.sha256(text.encode()).hexdigest()[:16]}.csv"
    if not table.exists():
        write_whole(table, text.encode())
    return ("-mllvm", f"-forceattrs-csv-path={table}")


def _c_sources(bench: Bench) -> dict[str, bytes]:
    read = bench.in_tree(bench.original.build.read_by_compilers, bench.workspace.sandbox(0))
    names = (name.removeprefix(f"{bench.workspace.top}/") for name in sorted(read))
    own = (name for name in names if is_source_text(name) and source_language(name) != "fortran")
    return {name: text for name in own if (text := bench.source(name))}


def instrumenting(bench: Bench, probes: Probes) -> Recipe:
    """Files of other compilers than gcc, gfortran and clang are left as they are."""
    calls = {source.suffix: call for call in bench.original.build.calls for source in call.sources}
    has_gcc = any(identify(call.compiler).family == "gcc" for call in calls.values())
    files = {mark.file: marked(bench.source(mark.file) or b"", mark)} if (mark := probes.mark) else {}
    sources = _c_sources(bench) if has_gcc and probes.hot else {}
    exempting, exempt = gcc.marked_sources(probes, {n: files.get(n, text) for n, text in sources.items()})
    by_ending = {}
    for ending, call in sorted(calls.items()):
        compiler = identify(call.compiler)
        if compiler.family == "gcc":
            by_ending[ending] = gcc.flags(probes, ending in FORTRAN_SUFFIXES, exempt)
        elif compiler.family == "clang":
            is_optimised = [word for word in ("-O0", *call.options) if word.startswith("-O")][-1] != "-O0"
            by_ending[ending] = _clang_flags(probes if is_optimised else Probes(), compiler)
        if probes.counts_work and ending in by_ending:
            by_ending[ending] += _COUNTING[compiler.family]
    linked = (f"-Wl,{_timer()}", _COUNTED_CALLS) if probes.counts_work else ()
    return Recipe(files | exempting, CompilerSettings(linked, tuple(by_ending.items())))


def _symbols_of(variant: Variant) -> Mapping[str, tuple[int, str]]:
    """Each function of the programs and libraries that the build linked, with its address and its file's name."""
    return {
        symbol: (address, os.path.basename(name))
        for name, file in variant.build.products.items()
        if file.is_elf and not name.endswith(".o") and "/CMakeFiles/" not in name
        for address, symbol in functions_of(str(file.content))
    }


def timing(variant: Variant, probes: Probes, folder: Path, stop: int = 0) -> Extras:
    """What makes a run write its call trees to `folder`, at its end or after `stop` laps."""
    env = {"HOTLOOP_CALLS": str(folder), "HOTLOOP_STOP": str(stop)}
    if probes.counts_work:
        env["HOTLOOP_WORK"] = "1"
    if probes.lap and (place := _symbols_of(variant).get(probes.lap)):
        env["HOTLOOP_LAP"] = f"{place[0]:x} {place[1]}"
    return Extras(env, [_timer()])
