"""Linear searches, and look-ups in trees and hash tables."""

import re

from hotloop.findings.attribution import Attribution, Clues, percent
from hotloop.findings.library import LibraryWork
from hotloop.findings.loops import HotLoop
from hotloop.findings.streams import moving_streams
from hotloop.lab.profiling.instructions import Opcode
from hotloop.results.profiling.findings import Cause

_ADVICE = (
    "Bisect if the table is sorted, start from the last hit if neighbours follow each other, or compute the "
    "index if the spacing is even. Otherwise build an index or a hash table once."
)
SEARCHING = (
    LibraryWork(
        Cause.SEARCH,
        r"std::(__)?(find|count)(_if)?|l(find|search)|_gfortran_\w?(find|min|max)loc\w+|_FortranA(Find|Min|Max)loc\w*",
        "scanning a table from its start",
        _ADVICE,
    ),
    LibraryWork(
        Cause.SEARCH,
        r"std::(unordered_)?(multi)?(map|set)::(operator\[\]|find|at|count|contains|insert|emplace|lower_bound)"
        r"|std::(_Rb_tree\w*|_Hashtable|__detail::_Map_base)(::.*)?|std::(__)?(lower|upper)_bound|bsearch",
        "looking keys up in a tree, a hash table or a sorted array",
        "Look each key up once, outside the loop, and keep its index. For dense integer keys use an array.",
    ),
)
_LEAST_PASSES, _MORE_THAN_A_BISECTION = 8, 32
_STEPS_PER_TEST = 15
_LOCATING = re.compile(r"(?i)^[^!]*\b((?:min|max|find)loc) *\(")
_NEXT_NODE = re.compile(r"\b(\w+) *=>? *\1 *(->|%)")
_LIST_ADVICE = (
    "If it looks for the end of the list, keep a pointer to the tail. If it looks for a key, keep the nodes in "
    "a hash table or a sorted array as well."
)


def locating_intrinsic(clues: Clues, loop: HotLoop) -> Attribution | None:
    """MINLOC and its kin, where the compiler has written them out in place of calling its library."""
    place = loop.source.place
    if not loop.source.is_statement or not (found := _LOCATING.search(clues.outline.text_at(place))):
        return None
    if loop.passes_per_entry < _MORE_THAN_A_BISECTION:
        return None
    return Attribution(
        Cause.SEARCH,
        "linear",
        place,
        loop.costs,
        f"The {loop.name} is a linear search, by `{found[1]}`.",
        f"{_ADVICE} For the least or greatest of entries that change a few at a time, keep a heap.",
        (f"{percent(loop.costs)} of the run was sampled there, reading one entry after another.",),
    )


def linear_search(clues: Clues, loop: HotLoop) -> Attribution | None:
    if not loop.source.ends_on_a_test or loop.passes_per_entry < _LEAST_PASSES:
        return None
    streams = moving_streams(loop)
    is_scan = any(stream.stride for stream in streams)
    if not streams or (not is_scan and loop.passes_per_entry < _MORE_THAN_A_BISECTION):
        return None
    # What is done once the entry is found does not count.
    other_work = sum(it.count for it in streams if it.is_written) + sum(it.entries for it in loop.inner)
    arithmetic = sum(count for instruction, count in loop.instructions if instruction.lanes)
    tests = sum(count for instruction, count in loop.instructions if instruction.opcode is Opcode.COMPARE)
    if (
        other_work > 0.2 * loop.passes
        or arithmetic > tests
        or loop.executed.total() > _STEPS_PER_TEST * tests
    ):
        return None
    length = (
        f"{'about' if loop.entries > 2 else 'at least'} {loop.passes / (loop.entries or len(loop.steps)):.0f}"
    )
    is_list = _NEXT_NODE.search(clues.outline.text_at(loop.source.place, len(loop.source.lines)))
    return Attribution(
        Cause.SEARCH,
        "linear",
        loop.source.place,
        loop.costs,
        f"The {loop.name} {'walks a linked list' if is_list else 'is a linear search'}.",
        _LIST_ADVICE if is_list else _ADVICE,
        (f"It reads and tests one entry after another, {length} each time, and writes no array.",),
    )
