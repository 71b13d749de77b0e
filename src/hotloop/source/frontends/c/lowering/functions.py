"""Finds the functions of a translation unit, instantiations and lambdas included, and converts each once."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from hotloop.source.analysis.effects.pointers import resolved
from hotloop.source.analysis.effects.summaries import Summary, summarise
from hotloop.source.frontends.c.error_recovery.damaged_routines import Doubts, distrusted, is_missing_header
from hotloop.source.frontends.c.lexical.inactive_branches import InactiveBranches
from hotloop.source.frontends.c.lexical.pragmas import read_directives
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.frontends.c.lowering import types
from hotloop.source.frontends.c.lowering.calls import Callees, convert_call, qualified_name
from hotloop.source.frontends.c.lowering.constants import Constants
from hotloop.source.frontends.c.lowering.expressions import ExpressionLowering
from hotloop.source.frontends.c.lowering.instantiations import ExplicitInstantiations
from hotloop.source.frontends.c.lowering.library import MATHEMATICS
from hotloop.source.frontends.c.lowering.statements import Statements
from hotloop.source.frontends.c.lowering.variables import Variables, this_variable
from hotloop.source.frontends.c.objects.finder import ObjectFinder
from hotloop.source.frontends.configuration import Configuration
from hotloop.source.ir.expressions import Variable
from hotloop.source.ir.loops import Directive, Evaluate, Node, Routine
from hotloop.source.ir.objects import Objects

_CONSTEXPR = re.compile(rb"(?i)const(?:expr|eval)")
_LOOP_KEYWORD = re.compile(rb"\b(?:for|while)\b")


@dataclass(frozen=True)
class Function:
    cursor: Cursor
    name: str
    is_pattern: bool = False
    """A template as written, whose types are unknown."""
    enclosing: Function | None = None
    """Of a lambda."""


class Functions:
    def __init__(self, unit: TranslationUnit, exact: bool) -> None:
        """`exact` is for rewriting, which must also know what holds in other files and configurations."""
        self._exact = exact
        self._constants = Constants(unit.macros) if exact else None
        self._named: set[int] = set()
        """The functions that are named other than to be called."""
        self._unit = unit
        self._types = types.Types()
        self._written: list[Cursor] = []
        self._inactive = InactiveBranches(unit, self._written)
        self._variables = Variables(unit, self._types, exact, self._inactive)
        self._objects = ObjectFinder(unit, self._types, self._variables)
        self._data_uses: list[tuple[Cursor, Cursor]] = []
        self._found: dict[int, Function] = {}
        self._lambdas: list[Function] = []
        self._unscanned: list[Function] = []
        self._directives: dict[int, list[Directive]] = {}
        self._converted: dict[int, tuple[tuple[Variable, ...], tuple[Node, ...]]] = {}
        self._summaries: dict[int, Summary | None] = {}
        self._this: dict[int, Variable] = {}
        self._find()
        self.doubts = Doubts(unit, self._written)
        self._variables.some_code_lost = not all(map(is_missing_header, self.doubts.errors))
        self._note_thread_private()

    def _find(self) -> None:
        # Only a header that is included after a `static` of the main file can name it.
        statics_declared = False
        for cursor in self._unit.declarations:
            in_main = cursor.extent.file == self._unit.main
            self._declare([cursor], wanted=in_main or statics_declared, is_pattern=False)
            statics_declared |= in_main and cursor.kind in (kinds.VARIABLE, kinds.NAMESPACE)
        while self._unscanned:
            function = self._unscanned.pop()
            self._scan(function.cursor, function)

    def _declare(self, cursors: Iterable[Cursor], wanted: bool, is_pattern: bool) -> None:
        for cursor in cursors:
            if cursor.kind in kinds.CLASSES | kinds.NAMESPACES or cursor.kind == kinds.FRIEND:
                self._declare(cursor.children, wanted, is_pattern or cursor.kind in kinds.TEMPLATES)
            elif cursor.kind in kinds.FUNCTIONS and clang.isCursorDefinition(cursor.raw):
                self._written.append(cursor)
                file, start, end, *_ = cursor.extent
                generic = is_pattern or _is_generic(cursor)
                if wanted or (not generic and _LOOP_KEYWORD.search(self._unit.contents(file), start, end)):
                    self._add(cursor, generic)
            elif wanted and cursor.kind in (kinds.VARIABLE, kinds.FIELD):
                self._scan(cursor, Function(cursor, cursor.name, is_pattern))

    def _add(self, definition: Cursor, is_pattern: bool) -> None:
        if definition.identity not in self._found:
            function = Function(definition, qualified_name(definition), is_pattern)
            self._found[definition.identity] = function
            self._unscanned.append(function)

    def _scan(self, root: Cursor, function: Function) -> None:
        """Notes the uses of variables, and the functions that are named."""
        for cursor in root.descendants():
            if cursor.kind == kinds.LAMBDA:
                generic = any("auto" in self._types.of(one.type).spelling for one in _parameters(cursor))
                name = f"{function.name}::lambda"
                self._lambdas.append(Function(cursor, name, function.is_pattern or generic, function))
            elif cursor.kind in (kinds.NAME, kinds.MEMBER, kinds.CALL) and (named := cursor.referenced):
                if named.kind in (kinds.VARIABLE, kinds.PARAMETER) and cursor.kind != kinds.CALL:
                    self._variables.note_use(cursor, named)
                if self._exact and named.kind in (kinds.VARIABLE, kinds.PARAMETER, kinds.FIELD):
                    self._data_uses.append((cursor, named))
                if named.kind == kinds.FUNCTION and not _is_called(cursor):
                    self._named.add(named.identity)
                if named.kind in kinds.FUNCTIONS and named.identity not in self._found:
                    definition = None if named.in_system_header else named.definition
                    if definition and not (
                        _is_lambda_body(definition) or clang.CXXMethod_isDefaulted(definition.raw)
                    ):
                        self._add(definition, _is_generic(definition))

    def undeclared(self) -> set[str]:
        """The functions that C code calls with no declaration: clang then makes one at the call."""
        return {
            cursor.name
            for function in self._found.values()
            for cursor in function.cursor.descendants()
            if cursor.kind == kinds.NAME
            and (named := cursor.referenced)
            and named.kind == kinds.FUNCTION
            and named.place == cursor.place
        }

    def _note_thread_private(self) -> None:
        for file in self._unit.user_files():
            if b"threadprivate" in self._unit.contents(file):
                for directive in self.directives(file):
                    names = (one.argument for one in directive.clauses if one.name == "threadprivate")
                    self._variables.thread_private.update(re.findall(r"\w+", " ".join(names)))

    def directives(self, file: int) -> list[Directive]:
        if file not in self._directives:
            unit = self._unit
            has_operators = unit.macros.given_pragma or any(
                b"_Pragma" in unit.contents(one) for one in unit.user_files()
            )
            self._directives[file] = read_directives(unit.text(file), unit.macros, has_operators)
        return self._directives[file]

    def by_file(self) -> dict[int, list[Function]]:
        """In the order of the text. A template stands for itself unless all its instantiations were seen."""
        functions = [one for one in (*self._found.values(), *self._lambdas) if one.cursor.body]
        instantiated = {_body_place(one) for one in functions if not one.is_pattern}
        explicit = ExplicitInstantiations(self._unit)
        result: dict[int, list[Function]] = {}
        for function in sorted(functions, key=lambda one: _body_place(one)[1]):
            is_covered = (
                function.is_pattern
                and _body_place(function) in instantiated
                and explicit.all_seen((function.enclosing or function).cursor, function.name)
            )
            if not is_covered:
                result.setdefault(_body_place(function)[0], []).append(function)
        return result

    def routine(self, function: Function) -> Routine:
        parameters, body = self._convert(function)
        file, _ = _body_place(function)
        text = self._unit.text(file)
        body = resolved(body, everywhere=False)
        if reason := self.doubt(function):
            body = distrusted(body, reason)
        span = text.span(function.cursor)
        if function.cursor.body and not span.start <= function.cursor.body.extent.start <= span.end:
            span = text.span(function.cursor.body)
        routine = Routine(function.name, span, body, tuple(one for one in parameters if one.name != "this"))
        if not self._exact:
            return routine
        cursor = function.cursor
        heading = text.data[span.start : cursor.body.extent.start if cursor.body else span.start]
        is_static = (
            cursor.kind == kinds.FUNCTION and clang.getCursorLinkage(cursor.raw) != kinds.EXTERNAL_LINKAGE
        )
        is_seen = file == self._unit.main and not self.doubts.errors and b"__attribute__" not in heading
        this = next((one for one in parameters if one.name == "this"), None)
        return replace(
            routine,
            objects=Objects() if reason or function.enclosing else self._objects.of(cursor, text, this),
            symbols=() if function.enclosing else self._symbols(cursor),
            constexpr=bool(_CONSTEXPR.search(heading)),
            instantiated=(function.enclosing or function).cursor.template is not None,
            this=this,
            internal=is_static and is_seen and cursor.identity not in self._named,
            result=self._result(cursor),
            doubt=f"is {reason}" if reason else "is variadic" if clang.Cursor_isVariadic(cursor.raw) else "",
        )

    def _result(self, function: Cursor) -> Variable | None:
        returned = clang.getCursorResultType(function.raw)
        if function.kind != kinds.FUNCTION or clang.getCanonicalType(returned).kind == kinds.VOID_TYPE:
            return None
        written = self._variables.specifier(function)
        return Variable(function.name, f"{function.name}#result", self._types.of(returned), specifier=written)

    def _symbols(self, function: Cursor) -> tuple[str, ...]:
        return (self._unit.symbol(function),) if self._exact else ()

    def doubt(self, function: Function) -> str | None:
        if function.is_pattern:
            return "a template whose types are not known here"
        return self.doubts.about((function.enclosing or function).cursor)

    def _convert(self, function: Function) -> tuple[tuple[Variable, ...], tuple[Node, ...]]:
        cursor = function.cursor
        if id(cursor) in self._converted:
            return self._converted[id(cursor)]
        file, _ = _body_place(function)
        this = self._this_of(function.enclosing or function)
        values = ExpressionLowering(
            self._unit.text(file),
            self._types,
            self._variables,
            this,
            partial(convert_call, Callees(self._summary, self._symbols)),
            lambda inner, statement: Statements(inner, ()).body(statement),
            self._constants,
        )
        parameters = tuple(map(values.variable, _parameters(cursor)))
        body: tuple[Node, ...] = ()
        if cursor.body:
            start, end = values.text.cover(cursor.body)
            nested = [values.text.cover(one.cursor) for one in self._lambdas if one.enclosing is function]
            directives = [
                directive
                for directive in self.directives(file)
                if start <= directive.span.start < end
                and not any(first <= directive.span.start < last for first, last in nested)
            ]
            returns_reference = types.is_reference(clang.getCursorResultType(cursor.raw))
            macros = self._unit.macros if self._constants else None
            body = Statements(values, directives, returns_reference, macros).body(cursor.body)
        if cursor.kind == kinds.CONSTRUCTOR:
            body = (*(Evaluate(values.of(one), values.text.span(one)) for one in cursor.operands), *body)
        self._converted[id(cursor)] = ((this, *parameters) if this else parameters, body)
        return self._converted[id(cursor)]

    def _this_of(self, function: Function) -> Variable | None:
        cursor = function.cursor
        if not cursor.owner or cursor.owner.kind not in kinds.CLASSES or clang.CXXMethod_isStatic(cursor.raw):
            return None
        return self._this.setdefault(cursor.identity, this_variable(cursor, len(self._this)))

    def _summary(self, callee: Cursor) -> Summary | None:
        if callee.identity not in self._summaries:
            self._summaries[callee.identity] = None  # what a recursive call finds
            self._summaries[callee.identity] = self._summarise(callee)
        return self._summaries[callee.identity]

    def _summarise(self, callee: Cursor) -> Summary | None:
        if _is_lambda_body(callee):
            return self._summarise_lambda(callee)
        function = self._found.get(callee.identity)
        if function is None or not function.cursor.body or self.doubt(function):
            return None
        if clang.Cursor_isVariadic(callee.raw) or (callee.kind == kinds.CONSTRUCTOR and _hides_work(callee)):
            return None
        if self._exact and self._is_configurable(function):
            return None
        return summarise(*self._convert(function))

    def _is_configurable(self, function: Function) -> bool:
        text = self._unit.text(_body_place(function)[0])
        return bool(self.configuration.doubt(text.data, function.name, text.span(function.cursor)))

    @cached_property
    def configuration(self) -> Configuration:
        texts = [self._unit.contents(file) for file in self._unit.user_files()]
        rivalled: dict[bytes, set[tuple[int, int, str]]] = {}
        for use, declaration in self._data_uses:
            if place := self._inactive.rival(use, declaration):
                file, start = use.place
                what = f"the name {declaration.name}, which the branch at {place} declares as a pointer,"
                rivalled.setdefault(self._unit.contents(file), set()).add((start, start + 1, what))
        macros = self._unit.macros
        return Configuration([*texts, macros.options], macros.is_defined, MATHEMATICS, rivalled=rivalled)

    def _summarise_lambda(self, operator: Cursor) -> Summary | None:
        """Only where the names in a lambda mean the very variables outside it: `[]` and `[&]`."""
        body = operator.body
        same = (
            one
            for one in self._lambdas
            if body and one.cursor.body and one.cursor.body.raw.second == body.raw.second
        )
        function = next(same, None)
        if function is None or self.doubt(function) or (self._exact and self._is_configurable(function)):
            return None
        file, start, *_ = function.cursor.extent
        if not re.compile(rb"\[\s*&?\s*\]").match(self._unit.contents(file), start):
            return None
        parameters, nodes = self._convert(function)
        own = tuple(one for one in parameters if one.name != "this")
        summary = summarise(own, nodes)
        return replace(summary, parameters=(this_variable(operator, -1), *own))


def _parameters(function: Cursor) -> list[Cursor]:
    if function.kind in (kinds.LAMBDA, kinds.FUNCTION_TEMPLATE):
        return [child for child in function.children if child.kind == kinds.PARAMETER]
    return function.arguments


def _is_called(name: Cursor) -> bool:
    while name.kind != kinds.CALL and name.parent and name.parent.is_implicit:
        name = name.parent
    call = name if name.kind == kinds.CALL else name.parent
    return call is not None and call.kind == kinds.CALL and name not in call.arguments


def _body_place(function: Function) -> tuple[int, int]:
    extent = (function.cursor.body or function.cursor).extent
    return extent.file, extent.start


def _is_generic(function: Cursor) -> bool:
    owner: Cursor | None = function
    while owner and owner.kind not in kinds.TEMPLATES:
        owner = owner.owner
    return owner is not None


def _is_lambda_body(function: Cursor) -> bool:
    return function.name == "operator()" and function.owner is not None and "lambda" in function.owner.name


def _hides_work(constructor: Cursor) -> bool:
    """Whether it may run code that its text does not show: that of bases, members and default values."""
    record = constructor.owner
    if record is None:
        return True
    members = types.members(record)
    defaults = [
        operand.bare for member in members if member.kind == kinds.FIELD for operand in member.operands
    ]
    return (
        any(member.kind == kinds.BASE for member in members)
        or not all(clang.isPODType(field.canonical_type) for field in types.fields(record.canonical_type))
        or any(default.constant() is None for default in defaults)
    )
