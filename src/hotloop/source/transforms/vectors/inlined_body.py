"""One call's copy of a callee's statements, with the caller's arguments and with new names for its variables."""

from dataclasses import replace
from typing import Any

from hotloop.source.analysis.callees import NOWHERE, Inlinable, macros_in, printed, without_text, words_in
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.effects.accesses import is_direct, is_stable
from hotloop.source.analysis.effects.dummies import actual_arguments, element_of
from hotloop.source.analysis.effects.references import addressed, grafted, with_subscripts
from hotloop.source.emit.c import specifier_of
from hotloop.source.ir.editing import descendants, numeral, plus, read_of, substituted
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Pointee,
    Reference,
    Span,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Assign, Bounds, Declare, Loop, Node, walk
from hotloop.source.legality.sites import Site
from hotloop.source.legality.visibility import require_visible
from hotloop.source.refusal import RefusalError

_NUMBERS = Kind.INTEGER, Kind.REAL, Kind.LOGICAL
_FIXED_TYPES = "double", "float", "int", "long", "doubleprecision", "real(8)", "real(kind=8)", "real*8"


class Instance:
    """Raises `RefusalError`. `names` has those that other instances have taken, and gains this one's."""

    def __init__(self, site: Site, callee: Inlinable, call: Call, anchor: Span, names: list[str]) -> None:
        self._site, self._callee, self._anchor, self._names = site, callee, anchor, names
        self._fortran, self._name = site.flow.fortran, call.name.rpartition(":")[2]
        routine, body = callee.routine, callee.body
        actuals = actual_arguments(routine.arguments, call)
        if actuals is None or len(actuals) != len(routine.arguments):
            raise RefusalError(f"the call leaves out an argument of {call.name}")
        if any(it.optional for it in routine.arguments):
            raise RefusalError(f"{call.name} has an optional argument")
        self._actuals = actuals
        self._renamed: dict[str, Variable] = {}
        self._declared = {it.variable.key for it in walk(body) if isinstance(it, Declare)}
        self._constants = [
            it.variable for it in walk(body) if isinstance(it, Declare) and it.variable.constant
        ]
        self._declared |= {it.index.key for it in descendants(body) if isinstance(it, Bounds) and it.declares}
        stores = [it.target for it in walk(body) if isinstance(it, Assign)]
        stores += [read_of(it.index) for it in descendants(body) if isinstance(it, Bounds)]
        self._set = {it.variable.key for it in stores if is_direct(it)}
        self.written = [it for store in stores if (it := self._outside(store))]
        """The caller's places that it may change, without their subscripts."""
        self.declarations: list[Declare] = []
        """Those that Fortran needs at the start of a scope."""
        self.value: Expression | None = None
        """What stands for the call, if the routine is one expression. Otherwise `result` holds that."""
        self.statements = tuple(it for own in routine.arguments for it in self._passed(own))
        self.result: Variable | None = None
        self._require_no_folding()
        if value := self._sole_value():
            self.value = self._placed(value)
            return
        if routine.result:
            self.result = self._local(routine.result)
            self.statements += () if self._fortran else (Declare(self.result, None, anchor),)
        self.statements += substituted(body, self._change)

    def _is_own(self, variable: Variable) -> bool:
        routine = self._callee.routine
        if variable.key in self._declared or (routine.result and variable.key == routine.result.key):
            return True
        return variable.storage is Storage.LOCAL and variable.key.startswith(f"{routine.symbols[0]}::")

    def _outside(self, store: Reference) -> Reference | None:
        variable, actual = store.variable, self._actuals.get(store.variable.key)
        if actual is None:
            return None if self._is_own(variable) else store
        if self._fortran:
            return actual if isinstance(actual, Reference) and variable.escapes else None
        place = None if is_direct(store) else grafted(actual, store)
        return place if isinstance(place, Reference) else None

    def _passed(self, dummy: Variable) -> tuple[Node, ...]:
        """An argument that cannot stand wherever the dummy does is copied to a variable."""
        actual, is_set = self._actuals[dummy.key], dummy.key in self._set
        is_number = dummy.type.kind in (*_NUMBERS, Kind.COMPLEX)
        if self._fortran and is_number:
            parts = descendants(actual)
            if (actual.type.kind, actual.type.size) != (dummy.type.kind, dummy.type.size) or any(
                _is_vague(it) for it in parts
            ):
                raise RefusalError(f"what {self._name} is given for {dummy.name} is no scalar of its type")
        is_lent = (
            self._fortran and dummy.escapes and isinstance(actual, Reference) and (is_set or not is_number)
        )
        if is_lent or not is_number:
            place = Operation("address", (actual,)) if self._fortran else actual
            is_copy = (is_set and not is_lent) or (self._fortran and not is_lent)
            if is_copy or not is_stable(place, self.written) or dummy.type.volatile:
                raise RefusalError(f"{self._name} may change which place its argument {dummy.name} is")
            return ()
        is_alike = self._fortran or (
            isinstance(actual, Reference) and specifier_of(actual) == dummy.specifier
        )
        is_plain = isinstance(actual, Reference) and is_alike and is_stable(actual, self.written)
        if is_plain and dummy.specifier and not is_set:
            return ()
        own = self._local(
            replace(
                dummy, constant=not (is_set or _is_constant(actual)), storage=Storage.LOCAL, escapes=False
            )
        )
        return (
            Assign(read_of(own), actual, self._anchor)
            if self._fortran
            else Declare(own, actual, self._anchor),
        )

    def _require_no_folding(self) -> None:
        """A compiler works out `pow` with a known exponent in another way than the library does."""
        known = {key for key, it in self._actuals.items() if _is_constant(it)}
        for part in descendants(self._callee.body):
            is_power = isinstance(part, Operation) and part.operator == "**"
            exponent = part.operands[1] if isinstance(part, Operation) and is_power else None
            exponent = part.arguments[-1] if isinstance(part, Call) and part.name[:3] == "pow" else exponent
            if any(isinstance(it, Reference) and it.variable.key in known for it in descendants(exponent)):
                raise RefusalError(
                    f"with a constant for its exponent, the power in {self._name} may round otherwise"
                )

    def _sole_value(self) -> Expression | None:
        """The one expression of a function, if that has the type of the result in every configuration."""
        result, body = self._callee.routine.result, self._callee.body
        if not (result and len(body) == 1 and isinstance(only := body[0], Assign) and not only.operator):
            return None
        value, parts = only.value, list(descendants(only.value))
        kind = result.specifier.rstrip(")").replace("=", "(").rpartition("(")[2]
        typed = [it for it in parts if isinstance(it, Reference) and it.type.kind is result.type.kind]
        reals = [it for it in parts if isinstance(it, Literal) and it.type.kind is Kind.REAL]
        converts = any(isinstance(it, Call) and it.name in ("real", "dble", "int", "float") for it in parts)
        keeps_kind = not converts and all(str(it.value).endswith(f"_{kind}") for it in reals)
        is_alike = (
            only.target.variable.key == result.key
            and not only.target.path
            and (value.type.kind, value.type.size) == (result.type.kind, result.type.size)
            and not getattr(value, "implicit", False)
            and {specifier_of(it) for it in typed} == {result.specifier}
            and (result.specifier in _FIXED_TYPES or (self._fortran and keeps_kind))
        )
        has_calls = any(not getattr(it, "intrinsic", False) for it in calls(body))
        return value if is_alike and not has_calls else None

    def _local(self, variable: Variable) -> Variable:
        if variable.key not in self._renamed:
            is_result = variable is self._callee.routine.result
            is_number = variable.type.kind in _NUMBERS or (
                self._fortran and variable.type.kind is Kind.COMPLEX
            )
            lasts = variable.storage in (Storage.STATIC, Storage.THREAD)
            if not is_number or lasts or variable.type.volatile or not variable.specifier:
                raise RefusalError(f"{variable.name} in {self._name} is no plain scalar")
            self._require_words(variable.specifier.removeprefix("implicit "), skip=self._fortran)
            wishes = (
                [f"{self._name}_value"] if is_result else [variable.name, f"{self._name}_{variable.name}"]
            )
            view = self._site.view
            macros = macros_in(view.program, view.program.readings[view.reading], " ".join(wishes))
            self._names.append(name := self._site.fresh(*wishes, taken=[*self._names, *macros]))
            self._renamed[variable.key] = new = Variable(
                *(name, f"{name}#inlined", variable.type, Storage.LOCAL),
                escapes=False,
                constant=variable.constant and not self._fortran,
                specifier=variable.specifier,
            )
            self.declarations += [Declare(new, None, self._anchor)] * self._fortran
        return self._renamed[variable.key]

    def _require_words(self, text: str, skip: bool = False) -> None:
        """With `skip`, the first word is a keyword."""
        for word in list(words_in(text))[skip:]:
            if word != "kind" or not self._fortran:
                require_visible(self._site, self._callee, word)

    def _placed(self, value: Expression) -> Expression:
        return substituted(value, self._change)

    def _change(self, part: Any) -> Any:
        if isinstance(part, Reference):
            return self._reference(with_subscripts(part, self._placed))
        if isinstance(part, Variable):  # An index, or a variable that is declared.
            place = self._reference(read_of(part))
            if not isinstance(place, Reference) or place.path:
                raise RefusalError(f"{self._name} counts with {part.name}, which is no plain variable here")
            return place.variable
        if isinstance(part, Literal):
            if part.type.kind not in _NUMBERS:
                raise RefusalError(f"{self._name} uses a constant that is no number")
            if own := [it for it in self._constants if it.name == part.name]:
                if len(own) > 1:
                    raise RefusalError(f"{self._name} has two constants named {part.name}")
                return replace(part, name=self._local(own[0]).name)
            if part.form:
                return replace(part, form=self._placed(part.form))
            suffix = (part.written or str(part.value)).partition("_")[2] * self._fortran
            self._require_words(part.name or suffix or part.written * (not self._fortran))
        elif isinstance(part, Call):
            self._require_words(part.name * part.intrinsic)
            arguments = tuple(map(self._placed, part.arguments))
            return replace(part, arguments=arguments, effects=() if part.intrinsic else None, value=None)
        elif isinstance(part, Operation) and part.operator == "cast" and not part.implicit:
            self._require_words(part.type.spelling)
        elif isinstance(part, Node) and part.span is NOWHERE:
            header = {"header": replace(self._anchor, editable=True)} if isinstance(part, Loop) else {}
            return substituted(replace(part, span=self._anchor, **header), self._change)  # type: ignore[arg-type]
        return None

    def _reference(self, place: Reference) -> Expression:
        variable = place.variable
        if any(isinstance(it, Field) and self._may_be_hidden(it) for it in place.path):
            raise RefusalError(f"the components that {self._name} uses may be private")
        if variable.key in self._renamed or self._is_own(variable):
            return replace(place, variable=self._local(variable))
        if variable.key not in self._actuals:
            require_visible(self._site, self._callee, variable.name, variable)
            return place
        actual = self._actuals[variable.key]
        if not place.path:
            found: Expression | None = None if variable.shape else replace(actual)
        else:
            found = self._element(place, actual) if self._fortran else self._behind(place, actual)
        if found is None or (self._fortran and any(map(_is_vague, descendants(found)))):
            raise RefusalError(
                f"which part of the caller's data {variable.name} in {self._name} is cannot be told"
            )
        return found

    def _may_be_hidden(self, component: Field) -> bool:
        file = self._callee.reading.source.file
        if not self._fortran:
            return file != self._site.view.source.file and (component.home or [""])[0].endswith(file)
        modules = {
            own.partition("::")[0] for it in (self._site.view, self._callee) for own in it.routine.symbols
        }
        return len(modules) > 1 and "private" in self._callee.origins.style.words

    def _element(self, place: Reference, actual: Expression) -> Reference | None:
        if not isinstance(actual, Reference) or place.variable.type.kind is Kind.UNKNOWN:
            return None
        first = place.path[0]
        if isinstance(first, Follow) and first.pointee is not Pointee.RESTRICT:
            return None
        is_number = place.type.kind is not Kind.RECORD and not any(isinstance(it, Field) for it in place.path)
        if is_number and (place.type.kind, place.type.size) != (actual.type.kind, actual.type.size):
            return None
        program, (path, line) = self._site.view.program, actual.variable.home or ("", 1)
        homes = (it for name, it in program.files.items() if actual.variable.shape and path.endswith(name))
        declaration = "".join(
            own for it in homes for own in it.decode("latin-1").splitlines(True)[line - 1 : line + 2]
        )
        if macros_in(program, self._callee.reading, declaration):
            return None
        found = element_of(place, actual, self._actuals, self._site.flow.changed)
        return found and replace(with_subscripts(found, _tidied), type=place.type)

    def _behind(self, place: Reference, actual: Expression) -> Expression | None:
        """The text of the pointer must name all that the new subscript is added to."""
        found, origins = grafted(actual, place), self._site.view.origins
        if not isinstance(found, Reference):
            return None
        if found.span or not (span := actual.span or getattr(addressed(actual), "span", None)):
            return found
        named = words_in(printed(without_text(actual, origins), origins)).keys()
        narrow = (it.value.type for it in (*place.path, *found.path) if isinstance(it, Index))
        wraps = addressed(actual) and any(not it.signed and it.size != 8 for it in narrow)
        return None if wraps or named - {"this", *words_in(origins.style.text_of(span))} else found


def _is_vague(part: object) -> bool:
    """A section, an array of values, or a subscript that is not known."""
    return isinstance(part, Opaque) or (isinstance(part, Operation) and part.operator in (":", "list"))


def _is_constant(value: Expression) -> bool:
    return all(it.variable.constant for it in descendants(value) if isinstance(it, Reference))


def _tidied(subscript: Expression) -> Expression:
    """`i + (1 - 1)` is `i`."""
    match subscript:
        case Operation("+", (own, Operation("-", (first, lower), span=None)), span=None):
            if (start := numeral(first)) is not None and (base := numeral(lower)) is not None:
                return plus(own, start - base)
    return subscript
