"""Makes a scratch copy of a Fortran file that compares the address ranges of whole arrays before their loops.

A fact holds if the ranges lie apart. Where they meet it is unsettled, since the arrays may be interleaved.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from hotloop.source.analysis.dependence.entry import INQUIRIES, Entry, Whole
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.facts import Fact
from hotloop.source.findings import FINDINGS_VARIABLE, identifiers
from hotloop.source.ir.loops import Language, SourceFile, placed_loops

COMPILER_FLAGS = ("-w",)

Pairs = Sequence[tuple[Whole, Whole]]
"""Arrays that must lie apart."""

_CARD = 66
_PIECE = 30
# The C library appends whole lines from any thread or rank, which Fortran's own output does not.
_DECLARATIONS = f"""\
use, intrinsic :: iso_c_binding, only: hl_loc => c_loc, hl_word => c_intptr_t, hl_end => c_null_char
use, intrinsic :: iso_c_binding, only: hl_line => c_new_line
intrinsic :: {", ".join(INQUIRIES)}
interface
integer(hl_word) function hl_getenv(hl_name) bind(c, name='getenv')
import :: hl_word
character :: hl_name(*)
end function
integer(hl_word) function hl_fopen(hl_path, hl_mode) bind(c, name='fopen')
import :: hl_word
integer(hl_word), value :: hl_path
character :: hl_mode(*)
end function
subroutine hl_fputs(hl_text, hl_out) bind(c, name='fputs')
import :: hl_word
character :: hl_text(*)
integer(hl_word), value :: hl_out
end subroutine
subroutine hl_fclose(hl_out) bind(c, name='fclose')
import :: hl_word
integer(hl_word), value :: hl_out
end subroutine
end interface
integer(hl_word) :: hl_first, hl_step, hl_file
logical :: hl_apart""".splitlines()
# C_LOC takes only targets. `labs` hands back the address that it is given, but TYPE(*) is newer Fortran.
_FOR_OTHER_VARIABLES = """\
interface
integer(hl_word) function hl_place(hl_object) bind(c, name='labs')
import :: hl_word
type(*) :: hl_object
end function
end interface""".splitlines()


def instrument(source: SourceFile, facts: Sequence[Fact]) -> bytes:
    """The text with tests of those facts that are about it."""
    loops = {placed.loop.span.start: placed for placed in placed_loops(source)}
    tests: dict[int, dict[Fact, Pairs]] = defaultdict(dict)
    for fact in facts:
        if fact.file == source.file and (placed := loops.get(fact.scope.start)):
            entry = Entry(placed, Flow(source, placed.routine))
            if (pairs := _pairs(fact, entry)) and entry.offset is not None:
                tests[entry.offset][fact] = pairs
    text, fixed = source.text, source.language is Language.FIXED_FORTRAN
    for offset in sorted(tests, reverse=True):
        block = "".join(_lines(statement, fixed) for statement in _block(tests[offset]))
        text = text[:offset] + block.encode("latin-1") + text[offset:]
    return text


def _pairs(fact: Fact, entry: Entry) -> Pairs:
    """Empty if the fact cannot be tested."""
    sides: dict[object, dict[Whole, bool]] = defaultdict(dict)
    for touch in fact.touches:
        if (whole := entry.whole(touch.reference)) is None:
            return ()
        sides[touch.label][whole] = touch.writes or sides[touch.label].get(whole, False)
    if len(sides) != 2:
        return ()
    ours, theirs = sides.values()
    return [(a, b) for a, b in product(ours, theirs) if ours[a] or theirs[b]]


def _block(tests: Mapping[Fact, Pairs]) -> Iterator[str]:
    wholes = dict.fromkeys(whole for pairs in tests.values() for pair in pairs for whole in pair)
    numbers = {whole: number for number, whole in enumerate(wholes, 1)}
    yield "continue"  # A BLOCK right after a directive would be the whole of its construct.
    yield "block"
    yield from _DECLARATIONS
    if not all(whole.is_target for whole in wholes):
        yield from _FOR_OTHER_VARIABLES
    yield f"integer(hl_word) :: hl_low({len(numbers)}), hl_high({len(numbers)})"
    yield f"logical, save :: hl_told(2, {len(tests)}) = .false."
    for whole, number in numbers.items():
        yield from _range(whole, f"hl_low({number})", f"hl_high({number})")
    for number, (fact, pairs) in enumerate(tests.items(), 1):
        yield "hl_apart = .true."
        for a, b in ((numbers[a], numbers[b]) for a, b in pairs):
            yield f"if (hl_low({a}) < hl_high({b}) .and. hl_low({b}) < hl_high({a})) hl_apart = .false."
        yield from _telling("hl_apart", f"hl_told(1, {number})", f"holds {identifiers([fact])} .")
        yield from _telling(".not. hl_apart", f"hl_told(2, {number})", f"unsettled {identifiers([fact])} .")
    yield "end block"


def _range(whole: Whole, low: str, high: str) -> Iterator[str]:
    """A pointer's strides may be negative, so each dimension moves one end or the other."""
    name, dimensions = whole.designator, range(1, whole.rank + 1)

    def address(last_in: int) -> str:
        corner = ", ".join(f"{'u' if it == last_in else 'l'}bound({name}, {it})" for it in dimensions)
        element = f"{name}({corner})" if corner else name
        return f"transfer(hl_loc({element}), hl_first)" if whole.is_target else f"hl_place({element})"

    guards = [*whole.guards, *(f"ubound({name}, {it}) >= lbound({name}, {it})" for it in dimensions)]
    yield f"{low} = 0"
    yield f"{high} = 0"
    yield from (f"if ({guard}) then" for guard in guards)
    yield f"hl_first = {address(0)}"
    yield f"{low} = hl_first"
    yield f"{high} = hl_first + storage_size({name}) / 8"
    for dimension in dimensions:
        yield f"hl_step = {address(dimension)} - hl_first"
        yield f"if (hl_step < 0) {low} = {low} + hl_step"
        yield f"if (hl_step > 0) {high} = {high} + hl_step"
    if whole.rank:  # An array of one element is how older code says that it does not know the length.
        yield f"if ({high} - {low} == storage_size({name}) / 8) {high} = huge(hl_first)"
    yield from ["end if"] * len(guards)


def _telling(condition: str, told: str, finding: str) -> Iterator[str]:
    pieces = "".join(f"\n'{finding[at : at + _PIECE]}' //" for at in range(0, len(finding), _PIECE))
    yield f"if ({condition} .and. .not. {told}) then"
    yield f"{told} = .true."
    yield f"hl_file = hl_getenv('{FINDINGS_VARIABLE}' // hl_end)"
    yield "if (hl_file /= 0) hl_file = hl_fopen(hl_file, 'a' // hl_end)"
    yield "if (hl_file /= 0) then"
    yield f"call hl_fputs({pieces}\nhl_line // hl_end, hl_file)"
    yield "call hl_fclose(hl_file)"
    yield "end if"
    yield "end if"


def _lines(statement: str, fixed: bool) -> str:
    """Broken at its own line ends and wherever a card is full. Only a string may not be cut, so those are short."""
    cards = [line[at : at + _CARD] for line in statement.split("\n") for at in range(0, len(line), _CARD)]
    return "      " + ("\n     &" if fixed else "&\n&").join(cards) + "\n"
