"""Where a build leaves the order of arithmetic to the compiler: by its options, or by what its source says."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hotloop.lab.builds.records import Build
from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.rounding.experiments import arithmetic_options, reorders
from hotloop.lab.rounding.lines import SourceLine
from hotloop.lab.toolchain.identity import source_language
from hotloop.lab.toolchain.probes import Flags
from hotloop.lab.workspace.trees import File

_SIMD_SUM = re.compile(
    r"(?:pragma\W+|[!c*]\$)omp\b(?=.*\bsimd\b)(?:.*?\breduction\s*\(\s*[-+*]\s*:[^)]*\))+", re.I
)
_CONTINUATION = re.compile(r"\\\r?\n|&\s*\n\s*!\$omp&?|\n[!c*]\$omp[^\s0]", re.I)
_TARGET_TEST = re.compile(r"^\s*#\s*(?:el)?if.*\b__(?:AVX|FMA|SSE[34]|SSSE3|ARM_FEATURE_SVE)", re.M)
_COMPILERS_OWN = re.compile(r"/lib(64)?/(gcc|clang)/|/c\+\+/|/bits/")


@dataclass(frozen=True)
class AllowedReordering:
    everywhere: bool
    """The options allow it, as -ffast-math does."""
    simd_sums: frozenset[SourceLine]
    """The lines of the sums that a `simd` directive splits by the width of the vectors."""
    by_target: frozenset[str]
    """The files that choose their code by the processor's features, as Eigen's do."""


def sources_where(
    experiment: Callable[[str, Flags, str], bool], build: Build, settings: CompilerSettings
) -> frozenset[Path]:
    """Those whose compiler and options the experiment holds for."""
    return frozenset(
        source
        for call in build.calls
        if call.compiles and not call.is_probe
        for made in [settings.applied_to(call)]
        for source in call.sources
        if experiment(made.compiler, arithmetic_options(made), source_language(source) or "c")
    )


def allowed_reordering(build: Build, settings: CompilerSettings, base: Path) -> AllowedReordering:
    """`base` is where the build's tree stood."""
    simd_sums: set[SourceLine] = set()
    by_target = set()
    real = [read for call, read in build.calls.items() if not call.is_probe]
    for name in frozenset[str]().union(*real):
        if is_source_text(name) and not _COMPILERS_OWN.search(name):
            entry = build.tree.get(name.removeprefix(f"{base}/"))
            numbers, tests_target = _scan(entry.content if isinstance(entry, File) else Path(name))
            simd_sums |= {SourceLine(name, number) for number in numbers}
            by_target |= {name} if tests_target else set()
    return AllowedReordering(
        bool(sources_where(reorders, build, settings)), frozenset(simd_sums), frozenset(by_target)
    )


@lru_cache(maxsize=1 << 16)
def _scan(content: Path) -> tuple[frozenset[int], bool]:
    try:
        text = content.read_text(encoding="latin-1")
    except OSError:  # the build made it, and removed it again
        return frozenset(), False
    directives = _SIMD_SUM.findall(_CONTINUATION.sub(" ", text)) if "simd" in text.lower() else []
    clauses = re.findall(r"reduction\s*\(\s*[-+*]\s*:([^)]*)", " ".join(directives), re.I)
    names = set(re.findall(r"[A-Za-z_]\w*", " ".join(clauses)))
    updates = re.compile(rf"\b({'|'.join(names)})\b\s*(\[.*\]|\(.*\))?\s*[-+*]?=", re.I)
    rows = enumerate(text.split("\n") if names else (), 1)
    return frozenset(number for number, row in rows if updates.search(row)), bool(_TARGET_TEST.search(text))
