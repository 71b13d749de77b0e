"""Copies, fills and packing: in a library, in a loop that does nothing else, or hidden in a call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from hotloop.findings.attribution import Attribution, Clues, grouped, listed, percent
from hotloop.findings.costs import Cost, Costs
from hotloop.findings.library import LibraryWork, work_of
from hotloop.findings.loops import HotLoop
from hotloop.findings.outline import CopiedArguments
from hotloop.findings.special_members import class_of
from hotloop.lab.profiling.call_paths import ProjectLine
from hotloop.lab.profiling.instructions import Opcode
from hotloop.results.profiling.findings import Cause

_COPYING = LibraryWork(
    Cause.COPY,
    r"_*w?mem(p?cpy|move)\w*|std::(__)?(uninitialized_)?copy\w*|std::vector::operator="
    r"|_FortranAAssign\w*",
    "copying memory",
    "Avoid the copy: swap two pointers (`move_alloc` or `std::swap`), work in place, or pass a reference.",
    frozenset({"fuse", "fuse-statements", "result-to-argument"}),
)
_FILLING = LibraryWork(
    Cause.COPY,
    r"_*(w?memset|bzero)\w*|std::(__)?(uninitialized_)?(fill|default_n)\w*",
    "filling memory",
    "Clear only the part that is used, or drop the fill by assigning the first term in place of adding it.",
    frozenset({"fuse", "fuse-statements"}),
)
_PACKING = LibraryWork(
    Cause.COPY,
    r"_gfortran_(internal_(un)?pack|(un)?pack|spread|reshape|transpose|cshift|eoshift)\w*"
    r"|_FortranA(CopyIn|CopyOut|Pack|Unpack|Spread|Reshape|Transpose|Cshift|Eoshift)\w*",
    "making temporary arrays",
    "Write the loop out in place of the intrinsic, or give the dummy argument an assumed shape, `a(:)`.",
    frozenset({"assumed-shape"}),
)
COPYING = (_COPYING, _FILLING, _PACKING)
_BY_REFERENCE = frozenset({"reference"})
_MOSTLY, _SOME_COPYING = 0.9, 0.05


def copied_arguments(clues: Clues, costs: Costs, table: Sequence[LibraryWork]) -> Iterator[Attribution]:
    def copy_for(cost: Cost) -> CopiedArguments | None:
        if not cost.path.lines or not (copied := clues.outline.copied_arguments(cost.path.lines[0])):
            return None
        if work := work_of(cost, table):
            return copied if work[0].cause in (Cause.COPY, Cause.ALLOCATION, Cause.STRING) else None
        if copied.by_value:
            is_block = clues.held_up_by({cost: 1}, lambda instruction: instruction.repeats)
            return copied if is_block or any(map(class_of, cost.path.below)) else None
        loop = clues.loops.loop_at(cost.path.lines)
        return copied if loop and loop.source.is_statement and _stores(loop) == "copied" else None

    for copied, own in grouped(costs, copy_for).items():
        routine, names, call = copied.place.function, listed(copied.names), clues.hottest_line(own)
        if copied.by_value:
            message = f"`{routine}` takes {names} by value, so every call makes a copy."
            advice = (
                "Take them by `const` reference, unless the routine changes its copy or an output aliases it."
            )
        else:
            message = f"A strided section is passed to {names} of `{routine}`, so every call packs a copy."
            advice = "Give the dummy argument an assumed shape, `a(:)`, or swap the array's dimensions."
        evidence = f"{percent(own)} of the run is in making such copies, most at line {call.line} of `{call.function}`."
        remedies = _BY_REFERENCE if copied.by_value else frozenset({"assumed-shape"})
        yield Attribution(Cause.COPY, "arguments", copied.place, own, message, advice, (evidence,), remedies)


def copied_objects(clues: Clues, costs: Costs, table: Sequence[LibraryWork]) -> Iterator[Attribution]:
    """Lines at which a constructor copies, with all that it does there."""

    def constructor(cost: Cost) -> tuple[ProjectLine, str] | None:
        path = cost.path
        name = class_of(path.below[0]) if path.lines and path.below else None
        return (path.lines[0], name) if name else None

    for (_, name), own in grouped(costs, constructor).items():
        copies = {
            it: share for it, share in own.items() if (work := work_of(it, table)) and work[0] is _COPYING
        }
        copies |= clues.held_up_by(
            own, lambda instruction: instruction.repeats and instruction.mnemonic != "stos"
        )
        if sum(copies.values()) > _SOME_COPYING * sum(own.values()):
            place = clues.hottest_line(own)
            yield Attribution(
                Cause.COPY,
                "objects",
                place,
                own,
                f"`{place.function}` copies a whole `{name}` at line {place.line}.",
                "Bind a reference to it (`const auto &`, also in a range `for`), or move it if the original is "
                "not used again.",
                (f"{percent(own)} of the run was sampled in constructing and destroying it there.",),
                _BY_REFERENCE,
            )


@lru_cache(maxsize=16)
def _stores(loop: HotLoop) -> str | None:
    """`copied` if the loop stores only what it has loaded, and `filled` if only what it had before."""
    work = sum(count for it, count in loop.instructions if it.lanes or it.opcode is Opcode.CALL)
    if work > 0.03 * loop.executed.total():
        return None
    stores = Counter[str]()
    for visit in loop.visits:
        origins: dict[int, str] = {}
        for point, _ in (step for steps in visit for step in steps):
            instruction, memory = point.instruction, point.instruction.memory
            found = {origins.get(register, "filled") for register in instruction.read}
            found |= {"copied"} if memory and not memory.is_written and not memory.is_spill else set()
            origin = min(found, default="filled") if instruction.opcode is Opcode.MOVE else "computed"
            if memory and memory.is_written and not memory.is_spill:
                stores[origin] += 1
            elif instruction.written is not None:
                origins[instruction.written] = origin
    tests = sum(count for instruction, count in loop.instructions if instruction.opcode is Opcode.COMPARE)
    if stores.total() < max(0.8 * sum(map(len, loop.visits)), 0.4 * tests, 20):
        return None
    origin, count = stores.most_common(1)[0]
    return origin if origin != "computed" and count >= _MOSTLY * stores.total() else None


def copying_loop(clues: Clues, loop: HotLoop) -> Attribution | None:
    strings = clues.held_up_by(loop.costs, lambda instruction: instruction.repeats)
    if sum(strings.values()) > 0.3 * loop.share:
        evidence = f"{percent(strings)} of the run was sampled in the processor's block copies and fills."
        place = clues.hottest_line(strings)
        message = f"`{place.function}` spends its time copying or clearing blocks of memory."
        return Attribution(Cause.COPY, "blocks", place, strings, message, _COPYING.advice, (evidence,))
    if loop.inner or not (origin := _stores(loop)):
        return None
    work = _COPYING if origin == "copied" else _FILLING
    stored = "values that it had just loaded" if origin == "copied" else "a constant"
    return Attribution(
        Cause.COPY,
        work.doing,
        loop.source.place,
        loop.costs,
        f"The {loop.name} does nothing but {'copy' if origin == 'copied' else 'fill'} memory.",
        work.advice,
        (f"In {loop.executed.total():,} traced instructions it did no arithmetic, and stored {stored}.",),
        work.remedies,
    )
