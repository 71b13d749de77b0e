"""An explicit-shape argument of a Fortran procedure gets an assumed shape, so that strided sections are not copied."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.dummies import actual_arguments
from hotloop.source.emit.fortran_declarations import declaration_of, occurrences, sole_declaration
from hotloop.source.frontends.fortran.lowering.sections import is_range, is_scalar, ranges
from hotloop.source.ir.editing import numeral, substituted
from hotloop.source.ir.expressions import Call, Expression, Index, Opaque, Reference, Storage, Variable
from hotloop.source.ir.ranges import identity
from hotloop.source.legality.fortran.array_statements import NUMBERS, may_share
from hotloop.source.legality.fortran.conformance import whole_dimension, written_range
from hotloop.source.legality.fortran.procedure_uses import every_call, require_module_procedure
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import PROVEN
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform


def is_strided(actual: Expression) -> bool:
    """A section of one dimension whose elements are no neighbours."""
    if not isinstance(actual, Reference) or len(found := ranges(actual)) != 1:
        return False
    last = actual.path[-1]
    is_written = any(isinstance(it, Index) and it.value is found[0] for it in actual.path)
    return is_written and not (
        isinstance(last, Index) and last.value is found[0] and numeral(found[0].operands[2]) == 1
    )


def has_explicit_shape(dummy: Variable) -> bool:
    return len(dummy.shape) == 1 and dummy.shape[0][1] is not None


@dataclass(frozen=True)
class AssumedShape(Transform):
    """At the procedure."""

    verb = "assumed shape"
    dummy: str

    def apply(self, site: Site) -> Rewritten:
        view = site.view
        dummy = next(it for it in view.routine.arguments if it.name == self.dummy)
        declaration = sole_declaration(view.origins, dummy)
        allowed = "dimension", "intent", "optional"
        if not has_explicit_shape(dummy) or any(
            it[0].text.lower() not in allowed for it in declaration.attributes
        ):
            raise RefusalError(f"{dummy.name} is no plain array of one dimension")
        require_module_procedure(view)
        _require_no_sequence(view, dummy)
        uses_length = _uses_length(site, dummy, declaration.span.end)
        for caller, call in every_call(view):
            actuals = actual_arguments(view.routine.arguments, call) or {}
            if why := _objection(view, caller, dummy, actuals, uses_length):
                raise RefusalError(f"the call at {caller.source.file}:{call.span and call.span.line} {why}")
        edit = declaration.with_assumed_shape(dummy.name)
        return Rewritten(view.with_edit(edit), PROVEN, f" for {dummy.name} of {view.routine.name}", ())


def _require_no_sequence(view: RoutineView, dummy: Variable) -> None:
    """An element of an explicit-shape array may stand for all from there on."""
    if any(dummy.name in it.names for it in view.source.configurable if it.span in view.routine.span):
        raise RefusalError(f"another build may use {dummy.name} in other ways")
    for call in calls(view.routine.body):
        if isinstance(call, Opaque) and call.effects is None and call.span:
            if occurrences(view.origins.style, call.span, dummy.name):
                raise RefusalError(f"line {call.span.line} uses {dummy.name} in a way that is not understood")
        elif isinstance(call, Call) and (call.name == "loc" or not (call.intrinsic or call.name[0] == "<")):
            for it in call.arguments:
                if isinstance(it, Reference) and it.variable.key == dummy.key and is_scalar(it):
                    raise RefusalError(
                        f"{call.name} is given an element of {dummy.name}, and may go on from there"
                    )


def _uses_length(site: Site, dummy: Variable, start: int) -> bool:
    """Somewhere it stands without subscripts, or with a section that runs to its end."""
    style, span = site.style, site.view.routine.span
    for at in (it for it in occurrences(style, span, dummy.name) if it > start):
        depth, tokens = 0, [it.text.lower() for it in style.between(at, span.end)]
        if style.after(at).text.lower() != dummy.name or tokens[1] != "(":
            return True
        for token, following in pairwise(tokens[1:]):
            depth += (token == "(") - (token == ")")
            if not depth:
                break
            if depth == 1 and token == ":" and following in (":", ")"):
                return True
    return False


def _objection(
    callee: RoutineView,
    caller: RoutineView,
    dummy: Variable,
    actuals: dict[str, Expression],
    uses_length: bool,
) -> str:
    actual = actuals.get(dummy.key)
    if actual is None:
        return "" if dummy.optional and actuals else "does not fit the definition"
    if not isinstance(actual, Reference) or len(ranges(actual)) != 1 or actual.type.kind not in NUMBERS:
        return f"passes something else than an array of one dimension for {dummy.name}"
    if any(isinstance(it, Opaque) for it in actual.variable.shape[-1:] and actual.variable.shape[-1]):
        return f"passes an assumed-size array for {dummy.name}"
    if uses_length and not _is_as_long(caller, dummy, actual, actuals):
        return f"may pass more elements than {dummy.name} has, and {callee.routine.name} uses all of it"
    for other in _rivals(callee, dummy, actuals):
        if may_share(Site(caller, caller.whole), actual, other):
            return f"may rely on the copy, since {callee.routine.name} reaches {other.variable.name} in another way too"
    return ""


def _is_as_long(
    caller: RoutineView, dummy: Variable, actual: Reference, actuals: dict[str, Expression]
) -> bool:
    def passed(part: object) -> Expression | None:
        return actuals.get(part.variable.key) if isinstance(part, Reference) and not part.path else None

    first, last = substituted(dummy.shape[0], passed)
    assert first
    assert last
    at, step = next(
        (n, it) for n, it in enumerate(actual.path) if isinstance(it, Index) and not is_scalar(it.value)
    )
    if not is_range(step.value) or numeral(step.value.operands[2]) != 1:
        return False
    own = whole_dimension(actual, at) if step.whole else written_range(caller, *step.value.operands[:2])
    wanted = written_range(caller, first, last)
    return bool(own.keys & wanted.keys) or identity(own.count) == identity(wanted.count)


def _rivals(callee: RoutineView, dummy: Variable, actuals: dict[str, Expression]) -> Iterator[Reference]:
    """What else the callee touches, in the caller's terms, if that or the dummy may be written."""
    body = callee.routine.body
    is_open = any(it.effects is None and not getattr(it, "name", "").startswith("<w") for it in calls(body))
    used = list(mentions(body))

    def is_written(variable: Variable) -> bool:
        declaration = declaration_of(callee.origins, variable)
        is_input = declaration and declaration.has("intent(in)")
        return not is_input and (
            is_open or any(it.writes and it.reference.variable.key == variable.key for it in used)
        )

    for other in callee.routine.arguments:
        given = actuals.get(other.key)
        if other is not dummy and isinstance(given, Reference) and (is_written(other) or is_written(dummy)):
            yield given
    for it in used:
        if not it.reference.variable.key.startswith(f"{callee.routine.symbols[0]}::") and (
            it.writes or is_written(dummy)
        ):
            yield it.reference
    own = actuals[dummy.key]
    if (
        is_open
        and isinstance(own, Reference)
        and own.variable.storage not in (Storage.LOCAL, Storage.ARGUMENT)
    ):
        yield own
