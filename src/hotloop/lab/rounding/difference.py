"""Says why a variant may round differently from the original, from the object code of the two.

Equal output on one input does not show that: other inputs reach other code, and other last digits."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from weakref import WeakKeyDictionary

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.builds.binaries import built_binaries
from hotloop.lab.rounding.experiments import inlines_matmul, reorders
from hotloop.lab.rounding.instructions import ADDITIONS, CALLS, FUSED, Arithmetic, ObjectCode, disassemble
from hotloop.lab.rounding.lines import LineCode, Lines, aligned, by_line
from hotloop.lab.rounding.reordering import AllowedReordering, allowed_reordering, sources_where

_NUMERICAL_LIBRARY = re.compile(r"lib\w*?(blas|lapack|mkl|blis|fftw|imf|amdlibm|alm\b|sci_|essl|armpl)")
_ORDERED = frozenset({Arithmetic.VECTOR_CALL, Arithmetic.HORIZONTAL_ADD})
_PRODUCTS = frozenset({Arithmetic.MULTIPLY, Arithmetic.DIVIDE, Arithmetic.ROOT})

_verdicts: WeakKeyDictionary[Bench, dict[Hashable, str | None]] = WeakKeyDictionary()
_stored_code = lru_cache(maxsize=64)(disassemble)
"""A stored file is named by its content."""


def rounding_difference(bench: Bench, variant: Variant) -> str | None:
    """A sentence on why the variant may give other bits than the original on some input, or None.

    Where the two binaries leave that open, both are built again with line tables. No run's files are touched."""
    digests = _digests(variant)
    if variant.recipe == bench.original.recipe or digests == _digests(bench.original):
        return None
    verdicts = _verdicts.setdefault(bench, {})
    if digests not in verdicts:
        verdicts[digests] = _difference(bench, variant)
    return verdicts[digests]


def _digests(variant: Variant) -> frozenset[tuple[str, str]]:
    return frozenset((name, binary.digest) for name, binary in built_binaries(variant.build.products).items())


def _contents(variant: Variant) -> tuple[Path, ...]:
    products = variant.build.products
    return tuple(products[name].content for name in sorted(built_binaries(products)))


def _difference(bench: Bench, variant: Variant) -> str | None:
    original = bench.original
    reordering = allowed_reordering(
        original.build, original.recipe.compiler, bench.workspace.sandbox(0).copy.base
    )
    if not reordering.everywhere and sources_where(reorders, variant.build, variant.recipe.compiler):
        return "it is built with options that let the compiler reorder floating-point arithmetic"
    before, after = ([_stored_code(path) for path in _contents(each)] for each in (original, variant))
    if reason := _whole_programs(before, after):
        return reason
    if any(each.name.startswith("_gfortran_matmul") for code in before for each in code.operations):
        inlining = [
            sources_where(inlines_matmul, each.build, each.recipe.compiler) for each in (original, variant)
        ]
        if inlining[0] != inlining[1]:
            return "only one of the two builds has loops of its own in place of the library's MATMUL"
    if not any(
        flag.startswith(("-march", "-mcpu", "-x", "-tp")) for flag in variant.recipe.compiler.all_flags
    ):
        reordering = replace(reordering, by_target=frozenset())
    edits = {
        str(bench.root / name): (bench.source(name) or b"", text)
        for name, text in variant.recipe.files.items()
    }
    changed = _changed_functions(before, after, reordering, bool(edits))
    if not changed:
        return None
    bench.wants_line_tables = True
    old = _lines(bench, original, {})
    old, new = aligned(old, _lines(bench, variant, old), edits)
    files = {place.file for place in old}
    fusing = {place.file for place, code in new.items() if code.count(FUSED)}
    for place in sorted({*old, *new}):
        was, now = old.get(place, LineCode()), new.get(place, LineCode())
        if changed.isdisjoint({*was.copies, *now.copies}):
            continue
        is_free = reordering.everywhere or place in reordering.simd_sums
        reason = _one_line(
            was, now, is_free=is_free, is_edited=place.file in edits, fuses=place.file in fusing
        )
        is_chosen = place.file in reordering.by_target or (reordering.by_target and place.file not in files)
        if is_chosen and not was.copies:
            chooser = os.path.basename(min(reordering.by_target))
            reason = f"it has arithmetic that the original lacks: {chooser} chooses code by the processor"
        if reason:
            file = place.file.removeprefix(f"{bench.root}/")
            return f"{f'at {file}:{place.number}' if place.number else f'in {file}'} {reason}"
    return None


def _whole_programs(before: list[ObjectCode], after: list[ObjectCode]) -> str | None:
    """What shows without line tables."""
    old, new = (frozenset().union(*(code.operations for code in side)) for side in (before, after))
    if routines := sorted(each.name for each in new - old if each.kind is Arithmetic.VECTOR_CALL):
        return f"it calls {routines[0]}, a vector maths routine that the original does not use"
    fused = sorted(each.name for each in new if each.kind in FUSED)
    if fused and not any(each.kind in FUSED for each in old):
        return (
            f"it fuses multiplications with additions ({fused[0].rstrip('xyz')}), and the original does not"
        )
    linked, links = (frozenset().union(*(code.libraries for code in side)) for side in (before, after))
    if libraries := sorted(filter(_NUMERICAL_LIBRARY.match, links - linked)):
        return f"it uses {libraries[0]}, a numerical library that the original does not use"
    return None


def _changed_functions(
    before: list[ObjectCode], after: list[ObjectCode], reordering: AllowedReordering, is_edited: bool
) -> set[str]:
    """Those that differ in a kind of operation that can matter in this program."""
    present = {each.kind for code in (*before, *after) for each in code.operations}
    watched = {Arithmetic.EXPANDABLE_CALL}
    watched |= CALLS if Arithmetic.VECTOR_CALL in present else set()
    watched |= ADDITIONS if present & FUSED else set()
    watched |= present if reordering.everywhere or reordering.simd_sums or reordering.by_target else set()

    def summaries(side: list[ObjectCode]) -> set[tuple[str, Hashable]]:
        found: set[tuple[str, Hashable]] = set()
        for symbol, function in (item for code in side for item in code.functions.items()):
            if counts := Counter(each for each in function.operations.values() if each.kind in watched):
                found.add((symbol, (frozenset(counts.items()), is_edited and function.digest)))
        return found

    return {symbol for symbol, _ in summaries(before) ^ summaries(after)}


@lru_cache(maxsize=8)
def _stored_lines(contents: tuple[Path, ...], root: Path) -> Lines:
    return by_line(((path, _stored_code(path)) for path in contents), root)


def _lines(bench: Bench, variant: Variant, original: Lines) -> Lines:
    """A function that has no lines in `original` either is a library's, and no build would give it any."""
    lines = _stored_lines(_contents(variant), bench.root)
    if not all(place.number or place in original for place in lines):
        settings = variant.recipe.compiler
        settings = replace(
            settings, flags=(*settings.flags, "-g")
        )  # as for a profile, whose objects it shares
        with suppress(ProgramError):  # whole functions are then compared, which refuses more
            return _stored_lines(
                _contents(bench.build(replace(variant.recipe, compiler=settings))), bench.root
            )
    return lines


def _one_line(was: LineCode, now: LineCode, *, is_free: bool, is_edited: bool, fuses: bool) -> str | None:
    if not now.copies:
        if is_edited and fuses and was.count({Arithmetic.ADD}):
            return "an addition of the original is gone, and may have been fused with a multiplication"
        return None  # the line is never reached, or is worked out by the compiler
    # A change to a loop's bounds changes which elements share a vector, and which are left over at its end.
    is_regrouped = is_edited and was.digests != now.digests
    vector = was.routines({Arithmetic.VECTOR_CALL}) | now.routines({Arithmetic.VECTOR_CALL})
    if vector and (is_regrouped or _calls_by_copy(was) != _calls_by_copy(now)):
        return f"it does not use the vector maths routine {min(vector)} as the original does"
    old, new = (code.routines({Arithmetic.EXPANDABLE_CALL}) for code in (was, now))
    if new - old:
        return f"it calls {min(new - old)} where the original does not"
    if old - new or (old and now.shares(_PRODUCTS).keys() - was.shares(_PRODUCTS).keys()):
        return f"it has code of its own in place of the original's call of {min(old - new or old)}"
    if (was.count(FUSED) or now.count(FUSED)) and _fused_shares(was) != _fused_shares(now):
        return "it does not fuse the same multiplications with additions as the original"
    if is_free:
        splits = was.count(_ORDERED) or now.count(_ORDERED)
        arithmetic = ADDITIONS | _PRODUCTS
        if is_edited and not splits:
            differs = was.shares(arithmetic) != now.shares(arithmetic)
        else:
            differs = is_regrouped or was.count(arithmetic) != now.count(arithmetic)
        if differs:
            return (
                "its arithmetic is compiled otherwise, and the build lets the compiler choose the order there"
            )
    return None


def _calls_by_copy(code: LineCode) -> set[frozenset[str]]:
    return {frozenset(each.name for each in copy if each.kind in CALLS) for copy in code.copies.values()}


def _fused_shares(code: LineCode) -> Mapping[Arithmetic, float]:
    return {kind: share for kind, share in code.shares(ADDITIONS).items() if kind in FUSED}
