"""Finds which flags a compiler really takes, by building and running a small program with them."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from hotloop.lab.compiler_calls.pgo import Profiler
from hotloop.lab.system.atomic_write import write_whole
from hotloop.lab.system.native import cache_folder
from hotloop.lab.system.processor import processor_features
from hotloop.lab.toolchain.identity import Compiler
from hotloop.lab.toolchain.tools import ask

Flags = tuple[str, ...]

_VERSION = 1
_C = """
#include <stdio.h>
static double a[512], b[512];
static volatile int size = 512;
int main(void) {
    int i, n = size;
    double sum = 0;
    for (i = 0; i < n; i++) a[i] = i;
    for (i = 0; i < n; i++) b[i] = 2 * a[i] + 1;
    for (i = 0; i < n; i++) sum += b[i];
    printf("%d\\n", (int)sum);
    return 0;
}
"""
_FORTRAN = """
program probe
  implicit none
  integer, volatile :: length = 512
  integer :: i, n
  double precision :: a(512), b(512)
  n = length
  do i = 1, n
    a(i) = i - 1
  end do
  b(:n) = 2 * a(:n) + 1
  print '(i0)', int(sum(b(:n)))
end program
"""
_PROGRAMS = {"c": ("probe.c", _C), "c++": ("probe.cc", _C), "fortran": ("probe.f90", _FORTRAN)}
_RIGHT = str(512 * 512)


def accepted(compiler: Compiler, candidates: Sequence[Flags]) -> frozenset[Flags]:
    """The candidates with which the program builds without a remark and prints the right answer."""
    known = _recall(compiler)
    fresh = [flags for flags in dict.fromkeys(candidates) if " ".join(flags) not in known]
    if fresh:
        good = _sift(compiler, fresh)
        known |= {" ".join(flags): flags in good for flags in fresh}
        if good:  # when nothing works the cause may pass: a full disk, a licence server
            _remember(compiler, known)
    return frozenset(flags for flags in candidates if known[" ".join(flags)])


def can_be_profile_guided(compiler: Compiler, profiler: Profiler) -> bool:
    """Whether both steps work: clang's run-time library and llvm-profdata are often not installed."""
    known = _recall(compiler)
    question = repr(profiler)
    if not known.get(question):
        with tempfile.TemporaryDirectory(prefix="hotloop-probe-") as scratch:
            folder = Path(scratch)
            data = folder / "data"
            known[question] = (
                _complaint(compiler, profiler.generate_flags(data), folder) is None
                and profiler.collect(data) is None
                and _complaint(compiler, profiler.use_flags(data), folder) is None
            )
        _remember(compiler, known)
    return known[question]


def prints(compiler: Compiler, flags: Flags, language: str, program: str, right: str) -> bool:
    """Whether this program builds without a remark, and prints the right answer."""
    known = _recall(compiler)
    question = hashlib.sha256(repr((flags, language, program)).encode()).hexdigest()
    if question not in known:
        with tempfile.TemporaryDirectory(prefix="hotloop-probe-") as scratch:
            source = _PROGRAMS[language][0], program
            known[question] = _complaint(compiler, flags, Path(scratch), source, right) is None
            if known[question] or _complaint(compiler, flags, Path(scratch)) is None:
                _remember(compiler, known)
    return known[question]


def _sift(compiler: Compiler, candidates: Sequence[Flags]) -> set[Flags]:
    """Nearly all pass, so they are tried together, and apart only where that fails."""
    with tempfile.TemporaryDirectory(prefix="hotloop-probe-") as scratch:

        def complaint(group: Sequence[Flags]) -> str | None:
            flags = tuple(dict.fromkeys(flag for flags in group for flag in flags))
            return _complaint(compiler, flags, Path(scratch))

        works_at_all = cache(lambda: complaint([]) is None)
        # A later value hides an earlier one, so values that a machine may lack never share a build.
        groups: list[list[Flags]] = []
        for flags in candidates:
            group = next((g for g in groups if len({_target(f) for f in (*g, flags)} - {""}) < 2), None)
            if group is None:
                groups.append([flags])
            else:
                group.append(flags)
        return {flags for group in groups for flags in _passing(group, complaint, works_at_all)}


def _target(flags: Flags) -> str:
    return next((flag for flag in flags if flag.startswith("-march=")), "")


def _passing(
    group: Sequence[Flags],
    complaint: Callable[[Sequence[Flags]], str | None],
    works_at_all: Callable[[], bool],
) -> list[Flags]:
    said = complaint(group) if group else None
    if said is None:
        return list(group)
    if len(group) == 1:
        return []
    words = set(said.replace("'", " ").split())
    unnamed = [flags for flags in group if not words.intersection(flags)]
    if len(unnamed) < len(group):
        return _passing(unnamed, complaint, works_at_all)
    if not works_at_all():
        return []
    half = len(group) // 2
    return [
        flags for part in (group[:half], group[half:]) for flags in _passing(part, complaint, works_at_all)
    ]


def _complaint(
    compiler: Compiler, flags: Flags, folder: Path, source: tuple[str, str] | None = None, right: str = _RIGHT
) -> str | None:
    name, text = source or _PROGRAMS[compiler.language]
    (folder / name).write_text(text)
    built = ask([compiler.path, "-O2", *flags, name, "-o", "probe"], folder)
    # A remark that the compiler makes on every call, as ifort does on its retirement, is not on the flags.
    if not built.ok or (built.err and built.err != _usual_remark(compiler)):
        return built.err
    ran = ask([folder / "probe"], folder)
    return None if ran.ok and ran.out.strip() == right else "wrong result"


@cache
def _usual_remark(compiler: Compiler) -> str:
    name, text = _PROGRAMS[compiler.language]
    with tempfile.TemporaryDirectory(prefix="hotloop-probe-") as scratch:
        (Path(scratch) / name).write_text(text)
        return ask([compiler.path, "-O2", name, "-o", "probe"], Path(scratch)).err


def _record(compiler: Compiler) -> Path:
    status = os.stat(compiler.path)
    identity = (_VERSION, compiler, status.st_mtime_ns, status.st_size, processor_features())
    return cache_folder() / f"probes-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.json"


def _recall(compiler: Compiler) -> dict[str, bool]:
    try:
        return dict(json.loads(_record(compiler).read_bytes())["answers"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _remember(compiler: Compiler, answers: dict[str, bool]) -> None:
    document = {"format": "hotloop-probes", "version": _VERSION, "answers": answers}
    with suppress(OSError):  # a full cache only costs the next run its probes
        write_whole(_record(compiler), json.dumps(document).encode())
