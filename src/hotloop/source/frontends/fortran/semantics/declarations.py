"""Collects what specification statements say of each name, as text. `scopes` works out its meaning on demand."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from hotloop.source.frontends.fortran.lexical.keywords import (
    ATTRIBUTES,
    NAME,
    TYPES,
    FortranSyntaxError,
    closing,
    split_list,
)
from hotloop.source.frontends.fortran.lexical.statements import Statement

TYPE_KEYWORDS = frozenset(TYPES.split())
_ATTRIBUTE_KEYWORDS = frozenset(ATTRIBUTES.split())
_NONE: frozenset[str] = frozenset()
_NAME = re.compile(NAME)
_LENGTH = re.compile(r"\*\d+")
_OLD_VALUE = re.compile(r"(?<=[\w)])/[^/()]*(?:\([^/()]*\)[^/()]*)*/(?=,|$)")
_BLOCK_NAME = re.compile(rf",?/({NAME})?/")
_IMPLICIT = re.compile(r"(.+)\(([a-z$_](?:[-,][a-z$_])*)\)")
_USE = re.compile(rf"use(?:(?:,\w+)?::)?({NAME})(?:,(only:)?(.*))?")


class Entity(NamedTuple):
    type: str = ""
    shape: str = ""
    """Between the brackets; empty for a scalar."""
    attributes: frozenset[str] = _NONE
    value: str = ""
    common: str | None = None
    file: str = ""
    line: int = 0

    def merged(self, later: Entity) -> Entity:
        place = later if (later.shape and not self.shape) or not self.line else self
        return Entity(
            self.type or later.type,
            self.shape or later.shape,
            self.attributes | later.attributes,
            self.value or later.value,
            later.common if self.common is None else self.common,
            place.file,
            place.line,
        )


class UseStatement(NamedTuple):
    module: str
    only: bool
    names: dict[str, str]
    """The module's name for each local name."""


@dataclass(eq=False, slots=True)
class Declarations:
    """The specification part of a program unit, a BLOCK, a derived type or an included file."""

    file: str
    entities: dict[str, Entity] = field(default_factory=dict)
    included: list[dict[str, Entity]] = field(default_factory=list)
    """Shared with every other includer, so they are looked through rather than copied."""
    implicit: dict[str, str] = field(default_factory=dict)
    """The type for each first letter; empty text under IMPLICIT NONE."""
    uses: list[UseStatement] = field(default_factory=list)
    types: dict[str, Declarations] = field(default_factory=dict)
    generics: dict[str, list[str]] = field(default_factory=dict)
    """The specific procedures behind each generic name or type-bound procedure."""
    bindings: dict[str, frozenset[str]] = field(default_factory=dict)
    """The attributes of each type-bound procedure that is neither generic nor deferred."""
    blanket: set[str] = field(default_factory=set)
    """`save` and `private` without names; `incomplete` where an included file is missing."""
    extends: str = ""
    commons: dict[str, list[str]] = field(default_factory=dict)
    """The members of each COMMON block, in order."""
    rivals: list[tuple[str, Declarations]] = field(default_factory=list)
    """The place and the declarations of each cpp branch in it that the build skips."""

    def add(self, name: str, entity: Entity) -> None:
        known = self.entities.get(name)
        self.entities[name] = entity if known is None else known.merged(entity)

    def mark(self, names: list[str], attribute: str) -> None:
        marked = Entity(attributes=frozenset({attribute}))
        for name in names:
            self.add(name, marked)

    def entity(self, name: str) -> Entity | None:
        found = self.entities.get(name)
        for entities in self.included:
            if more := entities.get(name):
                found = more if found is None else found.merged(more)
        return found

    def include(self, other: Declarations) -> None:
        self.included += (other.entities, *other.included)
        self.implicit |= other.implicit
        self.uses += other.uses
        self.rivals += other.rivals
        self.types |= other.types
        self.generics |= other.generics
        self.blanket |= other.blanket
        for block, members in other.commons.items():
            self.commons[block] = [*self.commons.get(block, ()), *members]

    def flatten(self) -> None:
        for entities in self.included:
            for name, entity in entities.items():
                self.add(name, entity)
        self.included = []


def type_end(text: str, start: int, keyword: str) -> int:
    """Where the type that starts with this keyword ends."""
    at = start + len(keyword)
    if keyword == "record/":
        return text.find("/", at) + 1 or len(text)
    if keyword[-1] == "(":
        return closing(text, at - 1)
    if length := _LENGTH.match(text, at):
        return length.end()
    at += text.startswith("*", at)
    return closing(text, at) if text.startswith("(", at) else at


def declare(into: Declarations, keyword: str, statement: Statement) -> None:
    """Take in one specification statement. Those that say nothing of types or storage are passed over."""
    text = statement.text
    if keyword in TYPE_KEYWORDS:
        end = type_end(text, 0, keyword)
        _typed(into, text[end:], text[:end], statement.line)
        return
    rest, place = text[len(keyword) :], Entity(file=into.file, line=statement.line)
    if keyword == "pointer" and rest.startswith("("):
        for pair in split_list(rest):
            address, _, pointee = pair[1:-1].partition(",")
            into.add(address, place._replace(type="integer*8"))
            _entities(into, pointee, place._replace(attributes=frozenset({"cray"})))
    elif keyword in _ATTRIBUTE_KEYWORDS:
        _attribute(into, keyword, text, place)
    elif keyword == "parameter":
        for definition in split_list(rest[1:-1]):
            name, _, value = definition.partition("=")
            into.add(name, Entity("", "", frozenset({"parameter"}), value, None, into.file, statement.line))
    elif keyword == "enumerator":
        _entities(into, rest.removeprefix("::"), Entity("integer", "", frozenset({"parameter"})))
    elif keyword == "common":
        parts = ["", *_split_blocks(rest)]
        for block, names in zip(parts[::2], parts[1::2], strict=True):
            if names:
                _entities(into, names.rstrip(","), place._replace(common=block))
                into.commons.setdefault(block, []).extend(map(_first_name, split_list(names.rstrip(","))))
    elif keyword == "equivalence":
        for group in split_list(rest):
            into.mark([_first_name(item) for item in split_list(group[1:-1])], "equivalence")
        into.blanket.add("equivalence")
    elif keyword == "data":
        into.mark([name for names in rest.split("/")[::2] for name in _data_names(names)], "data")
    elif keyword == "namelist":
        into.mark([name for names in rest.split("/")[::2] for name in names.split(",") if name], "namelist")
    elif keyword in ("union", "final"):
        into.blanket.add(keyword)
    elif keyword == "implicit":
        _implicit(into, rest)
    elif keyword == "use":
        _use(into, text)
    elif keyword == "procedure":
        names = rest.partition("::")[2] or rest[closing(rest, 0) if rest.startswith("(") else 0 :]
        into.mark([_first_name(item) for item in split_list(names)], "external")


def declare_with_macro(into: Declarations, macro: str, statement: Statement) -> None:
    """A declaration whose type is a macro that only the build, or the file's includer, defines."""
    _typed(into, statement.text[len(macro.replace(" ", "")) :], "macro", statement.line)


def _split_blocks(text: str) -> list[str]:
    """The names in blank COMMON, then each block's name and its names. A slash in brackets divides."""
    parts, start = [], 0
    at = 0
    while found := _BLOCK_NAME.search(text, at):
        before = text[start : found.start()]
        at = found.start() + 1
        if before.count("(") == before.count(")"):
            parts += [before, found[1] or ""]
            start = at = found.end()
    return [*parts, text[start:]]


def _data_names(text: str) -> list[str]:
    return re.findall(rf"(?:^|,)\(*({NAME})(?!=)", re.sub(r"(?<=\w)\([^()]*\)", "", text))


def _first_name(text: str) -> str:
    if found := _NAME.match(text):
        return found[0]
    raise FortranSyntaxError("a name is missing in this declaration")


def _typed(into: Declarations, rest: str, kind: str, line: int) -> None:
    attributes, shape = _NONE, ""
    if rest.startswith("::"):
        rest = rest[2:]
    elif rest.startswith(","):
        listed, separator, names = rest[1:].partition("::")
        rest = names if separator else listed
        for attribute in split_list(listed) if separator else ():
            word, _, argument = attribute.partition("(")
            attributes |= {attribute if word == "intent" else word}
            if word == "dimension":
                shape = argument[:-1]
    elif "/" in rest:
        rest = _OLD_VALUE.sub("=''", rest)
    _entities(into, rest, Entity(kind, shape, attributes, "", None, into.file, line))


def _entities(into: Declarations, text: str, shared: Entity) -> None:
    for item in split_list(text):
        if item.isidentifier():
            into.add(item, shared)
            continue
        name = _first_name(item)
        kind, shape, at = shared.type, shared.shape, len(name)
        while at < len(item) and item[at] not in "=/":
            if length := _LENGTH.match(item, at):
                kind, at = kind.partition("*")[0].partition("(")[0] + length[0], length.end()
            elif item[at] in "([" or item.startswith("*(", at):
                end = closing(item, at + (item[at] == "*"))
                shape = item[at + 1 : end - 1] if item[at] == "(" else shape
                at = end
            else:
                raise FortranSyntaxError(f"the declaration of '{name}' cannot be read")
        into.add(name, Entity(kind, shape, shared.attributes, item[at + 1 :], *shared[4:]))


def _attribute(into: Declarations, keyword: str, text: str, place: Entity) -> None:
    end = closing(text, len(keyword) - 1) if keyword[-1] == "(" else len(keyword)
    names = text[end:].removeprefix("::")
    if not names:
        into.blanket.add(keyword)
    elif keyword in ("public", "private", "save", "bind("):
        into.mark([name for name in split_list(names) if name.isidentifier()], keyword)
    else:
        _entities(
            into,
            names,
            place._replace(attributes=frozenset({text[:end] if keyword == "intent(" else keyword})),
        )


def _implicit(into: Declarations, text: str) -> None:
    if text.startswith(("none", "undefined")):
        if text != "none(external)":
            into.implicit = dict.fromkeys("abcdefghijklmnopqrstuvwxyz_$", "")
        return
    for rule in split_list(text):
        found = _IMPLICIT.fullmatch(rule)
        if not found:
            raise FortranSyntaxError("this IMPLICIT rule cannot be read")
        for letters in found[2].split(","):
            into.implicit |= dict.fromkeys(map(chr, range(ord(letters[0]), ord(letters[-1]) + 1)), found[1])


def _use(into: Declarations, text: str) -> None:
    found = _USE.fullmatch(text)
    if not found:
        raise FortranSyntaxError("this USE statement cannot be read")
    pairs = (item.partition("=>") for item in (found[3] or "").split(",") if item)
    into.uses.append(
        UseStatement(found[1], bool(found[2]), {local: remote or local for local, _, remote in pairs})
    )
