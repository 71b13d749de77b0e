"""Copies by which an array is shifted or grown. They call for another data structure, not for a swap."""

import re
from dataclasses import replace

from hotloop.findings.attribution import Attribution, Clues
from hotloop.findings.library import LibraryWork
from hotloop.results.profiling.findings import Cause

SHIFTING = LibraryWork(
    Cause.COPY,
    r"std::vector::(_M_erase|erase|_M_insert_aux|__move_range)|std::(__)?(move|copy)_backward\w*",
    "shifting the elements of an array",
    "Each insertion or removal moves all that follows it. For a queue keep the index of its head, or use "
    "`std::deque`. Remove many in one pass, or swap with the last. To keep order, append all and sort once, "
    "with `std::sort` or `qsort`.",
)
_GROWING = LibraryWork(
    Cause.COPY,
    "",
    "growing an array, which copies all of it each time",
    "Allocate its final size once, or keep a count and double its capacity only when it is full.",
)
_SHIFT = re.compile(
    r"(?i)\b(\w+) *[(\[](?=[^;,]*[-+] *1\b)[^=;,]*[)\]] *= *\1 *[(\[][^=;,()\[\]]*[)\]] *(;|!|$)"
    r"|\bmemmove *\( *&?([\w.>-]+)[^,]*, *&?\3(?![\w.])"
)
_APPEND = re.compile(r"(?i)([\w%]+) *= *(\[|\(/)(.*,)? *\1 *[,\]/]")
_INTO_LARGER = re.compile(r"(?is)\s*(\w+) *\([^=\n]*\) *= *([\w%]+).*move_alloc *\([^,]*\b\1 *,[^)]*\b\2\b")
_LINES_TO_THE_MOVE = 4


def as_shift_or_growth(clues: Clues, copy: Attribution) -> Attribution:
    """The samples show only a copy. The statement shows whether an array is copied onto itself."""
    if copy.cause is not Cause.COPY or copy.kind in ("arguments", "objects"):
        return copy
    place = copy.place
    loops = [it for it in clues.outline.loops_at(place)[:1] if it.place == place and not it.has_inner_loops]
    for number in loops[0].lines if loops else (place.line,):
        line = place._replace(line=number)
        text = clues.outline.text_at(line)
        grows = _APPEND.search(text) or _INTO_LARGER.match(clues.outline.text_at(line, _LINES_TO_THE_MOVE))
        if work := _GROWING if grows else SHIFTING if _SHIFT.search(text) else None:
            message = f"`{place.function}` spends its time {work.doing}."
            return replace(copy, kind=work.doing, message=message, advice=work.advice, remedies=frozenset())
    return copy
