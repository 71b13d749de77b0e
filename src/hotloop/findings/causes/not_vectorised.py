"""Loops that run scalar code, with the compiler's reason in the programmer's terms."""

import re
from functools import cache
from typing import NamedTuple

from hotloop.findings.attribution import Attribution, Clues, grouped, listed, percent
from hotloop.findings.loops import HotLoop
from hotloop.lab.system.processor import processor_facts
from hotloop.results.profiling.findings import Cause


class _Blocker(NamedTuple):
    remark: str
    """A pattern for what gcc or LLVM says."""
    because: str
    advice: str
    remedies: tuple[str, ...] = ("simd",)
    flags: tuple[str, ...] = ()


_SPLIT = ("distribute", "split", "expand", "fission", "inline", "uncollapse")
_ERRNO = _Blocker(
    r"clobbers memory.* = (__builtin_)?sqrtf? \(|-fno-math-errno",
    "a mathematical function in it may have to set `errno`",
    "Compile with `-fno-math-errno`, which changes no result.",
    flags=("-fno-math-errno",),
)
_CALL = _Blocker(
    r"clobbers memory.*\w \(|call instruction cannot|function is not vectorizable|not supported: .* = [a-z_]\w+ \(",
    "it calls a function",
    "Split the loop so that the call has a loop of its own, with the scalars in arrays of one row. If the function "
    "is yours, let it be inlined: put it in the same file, or link with `-flto`.",
    (*_SPLIT, "header"),
)
_BRANCH = _Blocker(
    r"control flow (in loop|cannot)|contains a switch|loop control flow is not understood",
    "it has a branch that the compiler cannot turn into a selection",
    "Move a test that does not change out of the loop. Otherwise compute both values and select one, with "
    "`merge` or `?:`. gcc often needs `-fno-trapping-math` for that.",
    ("split", "distribute", "unswitch", "peel"),
)
_BLOCKERS = (
    _ERRNO,
    _CALL,
    _Blocker(
        r"number of iterations cannot|could not determine number of loop iter|multiple exits|early exit",
        "its number of passes is not known when it starts",
        "Count the passes beforehand, and move an exit or an error check to a loop of its own.",
        _SPLIT,
    ),
    _BRANCH,
    _Blocker(
        r"possible dependence between|unsafe dependent memory|Backward loop carried",
        "a pass may read what an earlier one wrote",
        "If it does, split that statement off, or make another loop the innermost. If it cannot, say so with "
        "`omp simd`.",
        ("distribute", "fission", "interchange", "simd"),
    ),
    _Blocker(
        r"gather|scatter|evolution of (base|offset) is not affine|cannot identify array bounds",
        "its addresses come from other data, or from pointers that it loads in every pass",
        "Copy pointers and sizes to local variables before the loop. Gather indirect values in a loop of their own.",
        ("distribute", "fission", "peel", "restrict"),
    ),
    _Blocker(
        r"safe to reorder floating-point|unsupported use in stmt|could not be identified as reduction"
        r"|unsupported reduction|Unknown def-use cycle",
        "a value is carried from one pass to the next",
        "For a sum, a minimum or a maximum, `omp simd reduction` allows it, though a sum then rounds differently. "
        "Otherwise split that statement off.",
        ("simd", "distribute"),
    ),
    _Blocker(
        r"would need a runtime alias check|scalar iterations would need to be peeled",
        "gcc's `-O2` allows no test of overlap and no remainder loop",
        "Compile with `-O3` or `-fvect-cost-model=dynamic`, which `tune` tries, or mark the loop `omp simd`.",
        flags=("-O3", "-fvect-cost-model=dynamic"),
    ),
    _Blocker(
        r"run-time tests exceeds|safe to reorder memory|too many memory checks|versioning for alias required",
        "its arrays may overlap",
        "Declare the pointers `restrict`, or mark the loop `omp simd`, if they never do.",
        ("restrict", "simd"),
    ),
    _Blocker(
        r"complicated access pattern|unsupported (data-type|grouped)|not consecutive access.*single element",
        "its elements are not next to each other in memory",
        "Make the innermost loop run over the contiguous subscript, or give each field its own array.",
        ("interchange",),
    ),
    _Blocker(
        r"costings (may )?not (be )?worthwhile|not profitable|vectorization is not beneficial|relevant stmt not supp",
        "the compiler expects no gain with the instructions that it may use",
        "Compile with `-march=native`, which `tune` tries.",
    ),
)
_COLLAPSE = _Blocker(
    "",
    "`collapse` takes in its innermost loop, so that every pass works out its indices again",
    "Leave the innermost loop out of the `collapse`.",
    ("uncollapse",),
)
_OUTER = _Blocker(
    "",
    "it holds other loops or array statements",
    "Move the statements between the loops to a loop of their own, or make this loop the innermost.",
    ("interchange", "distribute"),
)
_UNUSED = _Blocker(
    r"loop vectorized|vectorized loop",
    "this run did not take the vector version that the compiler made",
    "Its arrays overlap, its strides are not 1, or it is too short. Declare arrays `contiguous` or `restrict` "
    "where they are.",
    ("restrict",),
)
_UNSAID = _Blocker(
    "",
    "the compiler gave no reason",
    "Compile with `-O3`, or mark the loop `omp simd` if its passes are independent.",
)
_UNASKED = _Blocker(
    "",
    "this build has no remarks to say why",
    "`hotloop profile` asks gcc, clang and flang for their reason.",
)
_CALLED = re.compile(r"(?<=clobbers memory): (?:\S+ = )?(?:__builtin_)?([A-Za-z]\w*)\S* \(.*")
_INTERNALS = re.compile(r"[:,;.]? (?:\S+ = |\S*[*_]\w*\d|Use #|allow re|data-refs)")
_SCALAR, _SOME_ARITHMETIC = 0.6, 0.08


def not_vectorised(clues: Clues, loop: HotLoop) -> Attribution | None:
    source = loop.source
    if source.is_routine:
        return None
    inner = [it.source for it in loop.inner]
    remarks = [
        (line, text)
        for line, text in clues.remarks.get(source.place.file, ())
        if line in source.lines
        and not any(it.place.file == source.place.file and line in it.lines for it in inner)
    ]
    said = {it: found for it in (*_BLOCKERS, _UNUSED) if (found := _first(it.remark, remarks))}
    if loop.is_traced and loop.visits and not loop.callees:
        said.pop(_CALL, None)  # it is outside the passes, or never made
    vector = sum(count for instruction, count in loop.instructions if instruction.is_vector)
    scalar = sum(count for instruction, count in loop.instructions if instruction.lanes == 1)
    is_measured = loop.is_traced and scalar >= _SOME_ARITHMETIC * loop.executed.total()
    is_refused = bool(said) and _UNUSED not in said and not source.has_inner_loops
    if scalar < _SCALAR * (scalar + vector) or not (is_measured or is_refused):
        return None

    callees = [name for name in loop.callees if not re.match(r"GOMP_loop|__kmpc_(for|disp)|omp_", name)]
    blockers = _blockers(loop, list(said), bool(callees)) or [_UNSAID if clues.remarks else _UNASKED]
    evidence = (
        [f"{percent(scalar / (scalar + vector))} of its traced arithmetic is scalar."] if is_measured else []
    )
    evidence += [f'At line {said[it][0]} the compiler says: "{said[it][1]}"' for it in blockers if it in said]
    evidence += [f"Its directive is `{source.directive}`."] if _COLLAPSE in blockers else []
    evidence += [f"It was seen to call {listed(callees)}."] if callees else []
    routines = grouped(loop.costs, lambda cost: clues.outline.routine_name(cost.path.lines[0]))
    for routine, costs in routines.items():
        if routine != source.place.function and sum(costs.values()) > 0.3 * loop.share:
            evidence.append(f"{percent(costs)} of the run is in `{routine}`, which is part of this loop.")
    return Attribution(
        Cause.NOT_VECTORISED,
        blockers[0].because,
        source.place,
        loop.costs,
        f"The {loop.name} is not vectorised: {'; '.join(it.because for it in blockers)}.",
        " ".join(it.advice for it in blockers),
        tuple(evidence),
        frozenset(kind for it in blockers for kind in it.remedies),
        flags=frozenset(() if blockers[1:] else blockers[0].flags),
    )


def _blockers(loop: HotLoop, said: list[_Blocker], calls: bool) -> list[_Blocker]:
    """The compiler names only the first that it meets, so what the source and the traces show is added."""
    if loop.inner:
        return [_CALL if calls else _OUTER]
    found = [_COLLAPSE] if loop.source.collapsed > 1 else []
    found += [_BRANCH] if _BRANCH in said and loop.source.has_branches else []
    if calls and not loop.source.ends_on_a_test:  # a call that may throw is an exit to the compiler
        said = [it for it in said if it in (_ERRNO, _CALL)]
    found += [_UNUSED] if _UNUSED in said and not calls else [it for it in said if it is not _UNUSED][:1]
    return list(dict.fromkeys(found + [_CALL] * calls))


def narrow_vectors(_: Clues, loop: HotLoop) -> Attribution | None:
    vector = [(instruction, count) for instruction, count in loop.instructions if instruction.is_vector]
    old = sum(count for instruction, count in vector if not instruction.mnemonic.startswith("v"))
    if not loop.is_traced or old < _SOME_ARITHMETIC * loop.executed.total() or not _has_wider_vectors():
        return None
    return Attribution(
        Cause.NOT_VECTORISED,
        "narrow",
        loop.source.place,
        loop.costs,
        f"The {loop.name} is vectorised only for 16-byte SSE registers, though this machine has AVX2.",
        "Compile with `-march=native -ffp-contract=off`, on the kind of machine that runs it. `tune` tries that.",
        (f"{percent(old / loop.executed.total())} of its traced instructions are SSE vector arithmetic.",),
        flags=frozenset({"-march=native"}),
        has_one_remedy=True,
    )


@cache
def _has_wider_vectors() -> bool:
    return "avx2" in processor_facts().get("flags", "").split()


def _first(pattern: str, remarks: list[tuple[int, str]]) -> tuple[int, str] | None:
    """Without the compiler's own names for values, which mean nothing to the programmer."""
    found = ((line, text) for line, text in remarks if re.search(pattern, text))
    return next(((line, _INTERNALS.split(_CALLED.sub(r": \1", text))[0]) for line, text in found), None)
