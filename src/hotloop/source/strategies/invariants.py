"""Changes that keep a loop from working out again what it knows: hoisting, tables and known lengths."""

from collections.abc import Iterator

from hotloop.source.analysis.dependence.assumptions import Apart
from hotloop.source.analysis.doubling import doubles
from hotloop.source.analysis.likely_values import likely_values
from hotloop.source.analysis.operations import (
    DIVISION,
    FUNCTION,
    costly_parts,
    cycles_of,
    own_cycles,
    share_of,
    sweeps_an_array,
    values_in,
)
from hotloop.source.ir.expressions import Call, Expression, Reference, Storage
from hotloop.source.ir.loops import Branch, Loop, walk
from hotloop.source.legality.invariants import Invariant, Invariants
from hotloop.source.legality.repeated_values import RepeatedValues, is_nearest
from hotloop.source.legality.sites import Site
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined, attempt
from hotloop.source.transforms.arithmetic.hoist import Hoist
from hotloop.source.transforms.arithmetic.remember import Remember
from hotloop.source.transforms.arithmetic.specialise import Specialise, lengths, text_of
from hotloop.source.transforms.arithmetic.tabulate import Tabulate, inner_loops, tabulable
from hotloop.source.transforms.arithmetic.unit_divisors import UnitDivisors, unit_divisions

Found = Iterator[Candidate | Declined]
_FURTHER_OUT = 0.3
"""Most of the gain comes from leaving the innermost loop, which has a candidate of its own."""
_LONGEST_UNROLLED = 10
_MOST_LINES = 40
"""Of a nest that is to stand twice."""
_GAIN_OF_UNROLLING = 0.3
_SHORT_STAGES = 1, 2
_LEFT_AT_DEFAULT = 0.7


def hoist(start: Draft) -> Found:
    site = start.root
    for guarded in (True, False):
        search = Invariants(site)
        found = [it for it in search.costly(guarded) if _stays_in_the_loop(site, it)]
        if not found:
            yield from (Declined("hoist", it) for it in search.objections[:1] if guarded)
            return
        draft = start.then(Hoist(guarded))
        saved = [(it.at.node, cycles_of(it.at.value)) for it in found]
        gain = share_of(site.loop, saved) * (
            1 if any(len(it.at.loops) == 1 for it in found) else _FURTHER_OUT
        )
        yield Candidate("hoist", draft, "what is the same in every iteration is worked out once", gain)
        if draft.verdict.sound:
            return


def _stays_in_the_loop(site: Site, invariant: Invariant) -> bool:
    """Compilers hoist arithmetic by themselves, if it is always done and reads nothing that may change."""
    for part in costly_parts(invariant.at.value):
        # C's mathematical functions set errno.
        if isinstance(part, Call) and (not (part.intrinsic and site.flow.fortran) or sweeps_an_array(part)):
            return True
    return not invariant.at.certain or any(isinstance(it, Apart) for it in invariant.verdict.assumptions)


def tabulate(start: Draft) -> Found:
    site = start.root
    for number, inner in enumerate(inner_loops(site)):
        if any(own_cycles(it) >= FUNCTION for it in values_in(inner.body)) and (
            found := tabulable(site, inner)
        ):
            gain = share_of(site.loop, [(it.at.node, cycles_of(it.at.value)) for it in found])
            reason = "a value that only the inner index changes is worked out once for each, and then read"
            yield attempt(start, "tabulate", Tabulate(number), reason, gain)


def remember(start: Draft) -> Found:
    site = start.root
    search = RepeatedValues(site)
    if found := search.worth_remembering():
        saved = [
            (it.at.node, cycles_of(it.at.value) * (1 if is_nearest(it) else _FURTHER_OUT)) for it in found
        ]
        reason = "a value that comes out the same each time is worked out at its first use, and then read"
        yield attempt(start, "remember", Remember(), reason, share_of(site.loop, saved))
    else:
        yield from (Declined("remember", it) for it in search.objections[:1])


def unit_divisors(start: Draft) -> Found:
    """At the loop around the innermost one."""
    site = start.root
    found = list(unit_divisions(site))
    is_short = site.loop.span.end_line - site.loop.span.line < _MOST_LINES
    if found and is_short and all(len(it.at.loops) == 2 for it in found):
        gain = _LEFT_AT_DEFAULT * share_of(site.loop, [(it.at.node, DIVISION) for it in found])
        reason = "the source fills the divisors with ones, and a division by 1 changes nothing"
        yield attempt(start, "unit-divisors", UnitDivisors(), reason, gain)


def specialise(start: Draft) -> Found:
    """Around a short loop, or at one that is all that a small routine does."""
    site = start.root
    if site.loop.span.end_line - site.loop.span.line >= _MOST_LINES:
        return
    is_alone = not any(isinstance(it, Loop) for it in site.ancestors)
    short: dict[str, Expression] = {}
    staged: set[str] = set()
    for loop, length in lengths(site):
        is_given = isinstance(length, Reference) and length.variable.storage is not Storage.LOCAL
        around = [it for it in Site(site.view, loop).ancestors if isinstance(it, Loop)]
        is_innermost = not any(isinstance(it, Loop) for it in walk(loop.body))
        if around and around[-1] is site.loop and doubles(site.view.routine, length):
            staged.add(text_of(site, length))
        elif is_innermost and (around[-1] is site.loop if around else is_alone and is_given):
            short.setdefault(text_of(site, length), length)
    is_a_version = any(isinstance(it, Branch) and it.comment for it in site.ancestors[-1:])
    for text in () if is_a_version else sorted(staged):
        reason = f"{text} doubles from stage to stage, and the shortest stages are mostly the start of a loop"
        yield attempt(start, "specialise", Specialise(text, _SHORT_STAGES), reason, _GAIN_OF_UNROLLING)
    for text, length in short.items():
        values = likely_values(site.view.program, site.view.routine, length)
        small = [int(it) for it in values if it.is_integer() and 1 < it <= _LONGEST_UNROLLED]
        # A variable that is also given large values is no short length.
        for value in small[:2] if max(values, default=0) <= 4 * _LONGEST_UNROLLED else ():
            reason = f"the source gives {text} the value {value}, and a loop of known length is unrolled"
            yield attempt(
                start, "specialise", Specialise(text, (value,)), reason, _GAIN_OF_UNROLLING / len(small)
            )
