"""What some lines of a routine may come to call, through the routines that were read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.ir.expressions import Call, Span
from hotloop.source.ir.loops import walk
from hotloop.source.legality.sites import RoutineView


@dataclass
class Reach:
    """Callees whose effects are known are left out: they call no library, and not themselves."""

    routines: list[RoutineView] = field(default_factory=list)
    library: list[tuple[str, Span | None]] = field(default_factory=list)
    """Names, with the place of each call that stands in the lines themselves."""
    unknown: list[str] = field(default_factory=list)
    """As nouns."""

    def holds(self, view: RoutineView) -> bool:
        return any(it.routine.symbols == view.routine.symbols for it in self.routines)

    def directive_words(self) -> Iterator[str]:
        nodes = (node for it in self.routines for node in walk(it.routine.body))
        return (word for node in nodes for it in openmp.directives_of(node) for word in it.words)


def reach_of(view: RoutineView, lines: Span, skipped: Iterable[str] = (), *, whole: bool = False) -> Reach:
    """For C and C++. Calls of the routines with the `skipped` symbols are left out.

    With `whole`, those whose effects are known are followed too."""
    found, waiting = Reach(), [(view, lines)]
    seen = set(skipped)
    for own, span in waiting:
        routine = own.routine
        known = {
            symbol
            for it in calls(routine.body)
            if isinstance(it, Call) and it.effects is not None and not (it.exits or whole)
            for symbol in it.symbols
        }
        # An accessor is replaced by what it returns, so no call of it is left.
        left = {it.name for it in calls(routine.body) if isinstance(it, Call)}
        has_lambda = any(it.span in routine.span and it.span != routine.span for it in own.source.routines)
        span = routine.span if has_lambda else span  # These lines may call a lambda that stands before them.
        found.unknown += [f"the call at line {it.line}" for it in routine.objects.hidden_calls if it in span]
        for callee in (it for it in routine.objects.callees if it.span in span):
            if callee.library:
                found.library.append((callee.name, callee.span if own is view else None))
            elif callee.symbol not in known | seen:
                seen.add(callee.symbol)
                definitions = own.callees(Call(callee.name, (), symbols=(callee.symbol,)))
                is_accessor = callee.name not in left and not has_lambda and _is_replaced(own, callee.span)
                found.unknown += [callee.name] * (not definitions and not is_accessor)
                found.unknown += [callee.name for it in definitions if it.routine.doubt]
                found.routines += definitions
                waiting += ((it, it.routine.span) for it in definitions)
    return found


def _is_replaced(view: RoutineView, call: Span) -> bool:
    """No text that is not understood holds the call, and it is one: a bare name may be called later."""
    opaque = (it for it in calls(view.routine.body) if not isinstance(it, Call) and it.effects is None)
    is_called = (
        view.origins.style.text_of(call)[-1:] in ")]" or view.origins.style.after(call.end).text == "("
    )
    return is_called and not any(
        it.span and call in it.span and it.span.editable for it in opaque if it.type.size
    )
