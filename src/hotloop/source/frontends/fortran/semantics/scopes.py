"""Resolves names: own declarations, included files, USE with renames, the host, then implicit typing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from hotloop.source.frontends.fortran.lowering.constructors import new_variable
from hotloop.source.frontends.fortran.lowering.expressions import constant_value
from hotloop.source.frontends.fortran.semantics.data_objects import UNDECLARED, DataObjects
from hotloop.source.frontends.fortran.semantics.datatypes import (
    CHARACTER,
    INTEGER,
    KIND_CONSTANTS,
    UNKNOWN,
    WHOLE_ARRAY,
    DefaultKinds,
    is_derived,
    numeric,
)
from hotloop.source.frontends.fortran.semantics.declarations import Declarations, Entity, UseStatement
from hotloop.source.frontends.fortran.semantics.inactive_declarations import conflicts
from hotloop.source.frontends.fortran.semantics.pure_interfaces import contract
from hotloop.source.frontends.fortran.semantics.symbols import Data, Procedure, Symbol
from hotloop.source.frontends.fortran.structure.units import Unit
from hotloop.source.ir.expressions import (
    Doubt,
    Expression,
    Field,
    Index,
    Kind,
    Type,
)

_TYPE = re.compile(r"(integer|real|complex|logical)(?:\*(\d+)|\((?:kind=)?(.*)\))?")
_INTRINSIC_IN_TYPE = re.compile(
    r"type\(((?:integer|real|complex|logical|character|doubleprecision)(?:[*(].*)?)\)"
)
_DERIVED = re.compile(r"(?:type\(|class\(|record/)([\w$]*)")
_KIND_MODULES = ("iso_fortran_env", "iso_c_binding")
_DATALESS_MODULES = (
    "omp_lib",
    "omp_lib_kinds",
    "ieee_arithmetic",
    "ieee_exceptions",
    "openacc",
    *_KIND_MODULES,
)
_ACCESS = frozenset({"public", "private"})


@dataclass(frozen=True, slots=True)
class Surroundings:
    module: Callable[[str], Scope | None]
    defaults: DefaultKinds
    exact: bool
    """For rewriting: every expression has its span, and whatever is in doubt has unknown effects."""
    saves_all: bool = False


class Scope:
    def __init__(
        self, declarations: Declarations, host: Scope | None, around: Surroundings, unit: Unit | None = None
    ) -> None:
        self.declarations, self.host, self.around, self.unit = declarations, host, around, unit
        self.defaults = around.defaults
        self.scalars: dict[str, Expression] = {}
        self.subscripts: dict[tuple[str, ...], tuple[Index, ...]] = {}
        self.symbols: dict[str, Symbol] = {}
        self.hosted: set[str] = set()
        """The keys of the variables that only its internal procedures can also reach."""
        self._found: dict[str, Symbol | None] = {}
        self.data_objects = DataObjects(self)
        self._types: dict[str, tuple[Type, Scope | None]] = {}
        self._blocks: dict[str, str] = {} if unit or not host else host._blocks
        self._uses = [(use, around.module(use.module)) for use in declarations.uses]
        self.incomplete: bool = (
            "incomplete" in declarations.blanket
            or any(not use.only and (not found or found.incomplete) for use, found in self._data_uses())
            or (host.incomplete if host else bool(unit and (unit.kind == "fragment" or unit.ancestors)))
        )
        """A name that is not found may still be declared, somewhere out of sight."""
        self.prefix: str = host.prefix if host else ""
        """Qualifies the names of its variables and procedures."""
        if unit and unit.kind != "fragment":
            self.prefix = f"{unit.ancestors[0]}::" if unit.ancestors else f"{self.prefix}{unit.name}::"

    def _data_uses(self) -> Iterator[tuple[UseStatement, Scope | None]]:
        return (pair for pair in self._uses if pair[1] or pair[0].module not in _DATALESS_MODULES)

    def nested(self, declarations: Declarations, line: int) -> Scope:
        """The scope of a construct, whose variables are not those of the same name outside."""
        scope = Scope(declarations, self, self.around)
        scope.prefix = f"{self.prefix}{line}::"
        return scope

    def define(self, name: str, symbol: Symbol) -> None:
        self.symbols[name] = self._found[name] = symbol
        self.scalars.pop(name, None)

    def named_type(self, name: str) -> tuple[Type, Scope | None]:
        """As TYPE IS spells it."""
        return self.type_of(f"type({name})")

    def lookup(self, name: str) -> Symbol:
        if name in self.symbols:
            return self.symbols[name]
        symbol = self.find(name)
        if symbol is None:
            symbol = self._routine_scope().data_objects.declare(name, UNDECLARED)
            symbol.declared, symbol.sure = False, not self.incomplete and symbol.type is not UNKNOWN
            symbol.rival = self._rival(name, symbol)
        elif type(symbol) is Data and symbol.common:
            # Two scopes may each give their own names to one COMMON block.
            block, owner = symbol.common
            if self._blocks.setdefault(block, owner) != owner:
                symbol = replace(symbol, sure=False)
        self.symbols[name] = symbol
        return symbol

    def might_be_array(self, name: str) -> bool:
        """Whether an undeclared name is more likely an array from a missing file than a function."""
        scope = self._routine_scope()
        fragment = scope.unit is not None and scope.unit.kind == "fragment"
        return fragment or self.implicit_type(name) == "" or self.imports(name)

    def assume_array(self, name: str, rank: int) -> Data:
        known = self.lookup(name)
        element = known.type
        variable = new_variable(name, self.prefix + name, WHOLE_ARRAY)
        array = Data(variable, element, rank, sure=False)
        self.define(name, array)
        return array

    def imports(self, name: str) -> bool:
        """Whether a USE statement lists this name."""
        return any(name in use.names for use, _ in self._uses) or bool(self.host and self.host.imports(name))

    def _routine_scope(self) -> Scope:
        return self if self.unit or not self.host else self.host._routine_scope()

    def find(self, name: str) -> Symbol | None:
        """What a name is declared as, here or in a host."""
        if name not in self._found:
            self._found[name] = None  # A declaration that leads back to itself ends here.
            symbol = self._own(name) or self._used(name) or (self.host.find(name) if self.host else None)
            if isinstance(symbol, Data) and (rival := self._rival(name, symbol)):
                symbol = replace(symbol, rival=rival)
            self._found[name] = symbol
        return self._found[name]

    def meaning(self, name: str) -> str:
        symbol = self.find(name)
        return symbol.variable.key if isinstance(symbol, Data) else " ".join(symbol.symbols if symbol else ())

    def _rival(self, name: str, data: Data) -> str:
        """The place of a skipped cpp branch that would give the name other storage, or another kind of type."""
        rivals = self._routine_scope().declarations.rivals
        own = self.declarations.entity(name) if rivals else None
        if not rivals or data.variable.constant or not (own or self.unit or not data.declared):
            return ""
        for place, declarations in rivals:
            entity = declarations.entity(name)
            if entity and conflicts(entity, own or Entity(self.implicit_type(name))):
                return place
            other = Scope(Declarations(declarations.file, uses=declarations.uses), None, self.around)._used(
                name
            )
            if isinstance(other, Data) and other.variable.key != data.variable.key:
                return place
        return ""

    def _own(self, name: str) -> Symbol | None:
        declarations, unit = self.declarations, self.unit
        entity = declarations.entity(name)
        if entity and "result" in entity.attributes:
            return self.data_objects.declare(name, entity)
        if name in declarations.generics:
            specifics = [self._specific(specific) for specific in declarations.generics[name]]
            if isinstance(extended := self._used(name), Procedure):
                specifics.append(extended)
            symbols = tuple(symbol for specific in specifics for symbol in specific.symbols)
            scalar = next(
                (answer for answer in (False, None) if answer in [it.scalar for it in specifics]), True
            )
            doubt = next(filter(None, (it.doubt for it in specifics)), None)
            return Procedure(symbols, specifics[0].type, scalar, doubt=doubt)
        if unit and (name in unit.contained or name in unit.interfaces):
            return self._specific(name)
        if name in declarations.types:
            return Procedure(
                (self.prefix + name,), Type(Kind.RECORD, None, f"type({name})"), is_constructor=True
            )
        if entity is None:
            return None
        if not (entity.type or entity.shape or entity.common is not None or "dummy" in entity.attributes):
            # A statement such as PUBLIC or VOLATILE may name what another scope declares.
            elsewhere = self._used(name) or (self.host.find(name) if self.host else None)
            if isinstance(elsewhere, Data) and not entity.attributes <= _ACCESS:
                return replace(elsewhere, sure=False)
            if elsewhere or (entity.attributes <= _ACCESS and self.implicit_type(name) == ""):
                return elsewhere
        if "external" in entity.attributes:
            symbols = (self.prefix + name,) if entity.attributes & {"dummy", "pointer"} else (name,)
            return Procedure(
                symbols, self.type_of(entity.type or self.implicit_type(name))[0], bool(entity.type)
            )
        return self.data_objects.declare(name, entity)

    def _specific(self, name: str) -> Procedure:
        unit = self.unit
        if unit and name in unit.contained:
            body, symbol = unit.contained[name][0], self.prefix + name
        elif unit and name in unit.interfaces:
            body = unit.interfaces[name]
            symbol = self.prefix + name if body.separate or name in unit.arguments else name
        else:
            found = self._used(name) or (self.host.find(name) if self.host else None)
            return found if isinstance(found, Procedure) else Procedure((name,))
        procedure = Procedure((symbol,))
        if not (body.result or self.around.exact):
            return procedure
        inner = Scope(body.declarations, self, self.around, body)
        if body.result:
            result = inner.lookup(body.result)
            procedure.type, procedure.scalar = result.type, isinstance(result, Data) and not result.rank
        if self.around.exact:
            procedure.scalar = None if "elemental" in body.prefixes else procedure.scalar
            if "bind(" in body.construct.opening.statement.text and name in unit.interfaces:
                procedure.doubt, procedure.label = Doubt("it is bound to a name in C"), body.label
            is_external = name in unit.interfaces or unit.kind == "module"
            if is_external and body.kind != "procedure" and body.may_be_pure:
                procedure.summary = contract(body, [inner.lookup(it) for it in body.arguments])
        return procedure

    def _imports(self, name: str) -> Iterator[tuple[Scope | None, str, str]]:
        """Each module that may supply this name, what it calls it, and the module's own name."""
        for use, module in self._uses:
            remote = use.names.get(name)
            if remote is None and not use.only and name not in use.names.values():
                remote = name
            if remote is not None and (module is None or module._exports(remote)):
                yield module, remote, use.module

    def _used(self, name: str) -> Symbol | None:
        if not self._uses:
            return None
        for module, remote, module_name in self._imports(name):
            if module and (symbol := module.find(remote)):
                return symbol
            if module_name in _KIND_MODULES and remote in KIND_CONSTANTS:
                return Data(
                    new_variable(name, remote, INTEGER, constant=True), INTEGER, value=KIND_CONSTANTS[remote]
                )
        if any(name in use.names for use, _ in self._uses):
            return Data(new_variable(name, name), UNKNOWN, declared=False, sure=False)
        return None

    def _exports(self, name: str) -> bool:
        attributes = (self.declarations.entity(name) or UNDECLARED).attributes
        if "private" in self.declarations.blanket and name not in self.declarations.types:
            return "public" in attributes
        return "private" not in attributes

    def implicit_type(self, name: str) -> str:
        rule = self.declarations.implicit.get(name[0])
        if rule is not None:
            return rule
        return self.host.implicit_type(name) if self.host else "integer" if "i" <= name[0] <= "n" else "real"

    def type_of(self, text: str) -> tuple[Type, Scope | None]:
        if text not in self._types:
            self._types[text] = UNKNOWN, None
            self._types[text] = self._read_type(text)
        return self._types[text]

    def _read_type(self, text: str) -> tuple[Type, Scope | None]:
        if intrinsic := _INTRINSIC_IN_TYPE.fullmatch(text):
            text = intrinsic[1]
        if found := _TYPE.fullmatch(text):
            base, size, kind = found.groups()
            if size:
                return numeric(base, int(size) // (2 if base == "complex" else 1)), None
            default = self.defaults.real if base in ("real", "complex") else self.defaults.integer
            return numeric(base, constant_value(kind, self) if kind else default), None
        if text.startswith("double"):
            return numeric("complex" if "complex" in text else "real", self.defaults.double), None
        if derived := _DERIVED.match(text):
            return Type(Kind.RECORD, None, f"type({derived[1]})", copyable=False), self._record(
                derived[1], set()
            )
        return numeric("integer", 1) if text == "byte" else CHARACTER if text.startswith(
            "character"
        ) else UNKNOWN, None

    def _record(self, name: str, seen: set[tuple[int, str]]) -> Scope | None:
        if name in self.declarations.types:
            return _Record(self.declarations.types[name], self, self.around)
        if (id(self), name) in seen:
            return None
        seen.add((id(self), name))
        for module, remote, _ in self._imports(name):
            if module and (record := module._record(remote, seen)):
                return record
        return self.host._record(name, seen) if self.host else None

    def member(self, name: str) -> Symbol | None:
        return None

    def is_plain(self) -> bool:
        """Of a derived type: an assignment only copies its bytes, and nothing happens when one of it ends."""
        declarations = self.declarations
        if (
            declarations.extends
            or "final" in declarations.blanket
            or "assignment(=)" in declarations.generics
        ):
            return False
        for name, entity in declarations.entities.items():
            member = self.member(name)
            if "allocatable" in entity.attributes or not isinstance(member, Data):
                return False
            nested = is_derived(member.type) and "pointer" not in entity.attributes
            if nested and not (member.record and member.record.is_plain()):
                return False
        return True


class _Record(Scope):
    """A derived type: its components and the procedures bound to it."""

    def member(self, name: str) -> Symbol | None:
        if name not in self.symbols:
            symbol = self._member(name)
            if symbol is None:
                return None
            self.symbols[name] = symbol
        return self.symbols[name]

    def _member(self, name: str) -> Symbol | None:
        assert self.host
        declarations = self.declarations
        if entity := declarations.entity(name):
            component = self.data_objects.declare(name, entity)
            step = Field(name, "union" in declarations.blanket, entity.type, component.variable.home)
            component.rival = self._rival(name, component)
            component.path = (step, *component.path)
            return component
        if name in declarations.generics:
            bound = [
                self.host._specific(specific)
                for binding in declarations.generics[name]
                for specific in declarations.generics.get(binding, [binding])
            ]
            doubt = Doubt(
                "it is bound to a type, whose extensions may override it",
                "call it by its own name",
                dispatches=True,
            )
            symbols = tuple(symbol for each in bound for symbol in each.symbols)
            procedure = Procedure(symbols, bound[0].type, False, doubt=doubt)
            attributes = declarations.bindings.get(name)
            if attributes is not None and len(bound) == 1 and not any("(" in it for it in attributes):
                procedure.own, procedure.binding = bound[0], attributes
            return procedure
        element, parent = self.host.type_of(f"type({declarations.extends})")
        if name == declarations.extends:
            return Data(new_variable(name, name), element, record=parent)
        return parent.member(name) if parent and parent.declarations is not declarations else None
