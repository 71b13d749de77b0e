"""Sorts a file's statements into units, constructs and declarations."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from hotloop.source.frontends.fortran.lexical.keywords import (
    ACTIONS,
    ATTRIBUTES,
    NAME,
    SPECIFICATIONS,
    FortranSyntaxError,
    classify,
)
from hotloop.source.frontends.fortran.lexical.statements import Statement, Text
from hotloop.source.frontends.fortran.semantics.declarations import (
    TYPE_KEYWORDS,
    Declarations,
    declare,
    declare_with_macro,
)
from hotloop.source.frontends.fortran.structure.nesting import Frame, Nesting, construct_of
from hotloop.source.frontends.fortran.structure.units import (
    PREFIX_KEYWORDS,
    Action,
    Construct,
    Heading,
    Item,
    Unit,
    after_brackets,
    procedure_heading,
)

_PLAIN = frozenset({"=", "=>", *ACTIONS.split()})
_SPECIFYING = TYPE_KEYWORDS | frozenset(f"{ATTRIBUTES} {SPECIFICATIONS}".split())
_NESTING = frozenset({"do", "enddo", "if(", "else", "elseif(", "endif"})
_OPENS = {
    "selectcase(": "select",
    "selecttype(": "select",
    "selectrank(": "select",
    "associate(": "associate",
    "block": "block",
    "critical": "critical",
    "changeteam(": "team",
}
_CONTINUES = {"elseif(": "if", "else": "if", "elsewhere": "where"} | dict.fromkeys(
    ("case", "typeis(", "classis(", "classdefault", "rank(", "rankdefault"), "select"
)
_UNITS = ("program", "module", "submodule", "subroutine", "function", "procedure", "blockdata", "fragment")
_DO = re.compile(rf"do(\d*),?(?:$|{NAME}=|while\(|concurrent\()")
_TYPE = re.compile(rf"type(?:(,.*)?::)?({NAME})(?:\([\w,]*\))?")
_JUMP = re.compile(
    r"goto\D*([\d,]+)|[(,](?:err|end|eor)=(\d+)[,)]|[(,][*&](\d+)|^if\(.*\)(\d+,[\d,]+)$|assign(\d+)to"
)
_MAY_JUMP = re.compile(r"to|[rd]=|[*&)]\d")
_MACRO_CALL = re.compile(r"[A-Z_][A-Z_\d]*\s*(?:\(.*)?|\w+\s*\(.*\)")
_MACRO_TYPE = re.compile(r"(?!TYPE\b)\w+(?:\([\w=* ]*\))?(?= *(?:,.*)?::)|[A-Z\d]*_[A-Z_\d]*(?= +[A-Za-z])")
_BIND = re.compile(r"""\bbind[\s&]*\(\s*c\s*(?:,\s*name\s*=\s*(["'])\s*(\w*)\s*\1\s*)?\)""", re.IGNORECASE)
_QUOTED = re.compile(r"""["']([^"']*)["']""")


@dataclass(frozen=True, slots=True)
class Included:
    """What an included file gives its includer."""

    declarations: Declarations
    executable: bool = False
    assignments: tuple[Statement, ...] = ()
    """Its executable statements, if they all may be statement functions."""


class Outline(Nesting):
    def __init__(self, file: str, text: Text, include: Callable[[str], Included | None]) -> None:
        super().__init__()
        self.file, self.text, self._include = file, text, include
        self.units: list[Unit] = []
        self.rivals: list[tuple[str, Declarations]] = []
        """As for declarations, outside every unit."""
        self.excused |= text.conditional
        for statement in text.statements:
            try:
                self._take(statement)
            except FortranSyntaxError as error:
                self.problems.append((statement.line, str(error)))
            if statement.text[0] != "#":
                self._previous = statement
        self._unwind(0)

    def _take(self, statement: Statement) -> None:
        text = statement.text
        if text[0] in "#!":
            self._take_marker(statement)
            return
        if text.startswith("@process"):  # XL Fortran's compiler options
            return
        keyword, start = classify(text)
        action = Action(keyword, start, statement)
        top = self._stack[-1] if self._stack else None
        if keyword == "=" and top:
            construct_of(top).body.append(action)
        elif keyword in _PLAIN and not (top and top.kind == "type"):
            self._add(action)
        elif top and keyword in _NESTING:
            self._nest(action)
        elif not self._start_unit(action, top):
            if keyword in _SPECIFYING or keyword == "=>":
                self._specify(action)
            else:
                self._nest(action)
        if statement.label:
            self._end_labelled_loops(statement)

    def _take_marker(self, statement: Statement) -> None:
        text = statement.text
        if text.startswith("#include"):
            self._take_included(text[9:], statement)
        elif text.startswith("#if"):
            self._start_conditional(statement)
        elif text[0] == "#" and self._conditionals:
            self._end_branch(statement)
        elif text.lower().startswith("!omp threadprivate") and self._stack:
            self._declarations().mark(re.findall(rf"/?{NAME}", text.lower()[18:]), "threadprivate")
            return
        if self._stack and not text.startswith("#include"):
            self._body().append(Action(text[0], 0, statement))

    def _unit(self, statement: Statement | None = None) -> Unit:
        for frame in reversed(self._stack):
            if isinstance(frame, Unit):
                return frame
        return self._open_unit(Heading("fragment", self.file), Action("", 0, statement or self._previous))

    def _add(self, action: Action) -> None:
        statement = action.statement
        if not self._stack:
            self._unit(statement)
        self._body().append(action)
        if action.keyword not in ("=", "continue", "return") and _MAY_JUMP.search(statement.text):
            for found in _JUMP.findall(statement.text):
                labels = (int(it) for it in "".join(found).split(",") if it)
                self._unit().jump_targets.update(filter(None, labels))  # 0 stands for no label.

    def _start_unit(self, action: Action, top: Frame | None) -> bool:
        keyword, text = action.keyword, action.statement.text
        if (
            type(top) is Unit
            and top.kind in ("module", "submodule")
            and keyword in PREFIX_KEYWORDS - {"attributes("}
        ):
            top.past_contains = True  # Its CONTAINS may stand in an included file.
        expected = (
            top is None or top.kind in ("interface", "fragment") or (type(top) is Unit and top.past_contains)
        )
        heading = None
        if keyword == "module" and (top is None or top.kind == "fragment") and "(" not in text:
            heading = Heading("module", text[6:])
        elif text.startswith("moduleprocedure") and expected:
            heading = None if top and top.kind == "interface" else Heading("procedure", text[15:])
        elif keyword in PREFIX_KEYWORDS or (expected and "function" in text and self._may_open(action, top)):
            heading = procedure_heading(text)
            if not heading and keyword in ("subroutine", "function"):
                self.problems.append(
                    (action.statement.line, f"this {keyword.upper()} statement cannot be read")
                )
                heading = Heading(keyword, re.split(r"\W", text[len(keyword) :])[0])
            elif not heading and keyword == "module":
                heading = Heading("module", text[6:])
        elif keyword == "program" or (keyword == "blockdata" and expected):
            heading = Heading(keyword, text[len(keyword) :].partition("(")[0])
        elif keyword == "submodule(":
            heading = Heading("submodule", text[after_brackets(action) :])
        if heading is None:
            return False
        if heading.kind not in ("subroutine", "function", "procedure"):
            self._unwind(0)
        elif not expected or (top and top.kind == "fragment"):
            hosts = [
                at for at, frame in enumerate(self._stack) if type(frame) is Unit and frame.past_contains
            ]
            self._unwind(hosts[-1] + 1 if hosts else 0)
        unit = self._open_unit(heading, action)
        if keyword == "submodule(":
            unit.ancestors = tuple(text[10 : after_brackets(action) - 1].split(":"))
        return True

    def _may_open(self, action: Action, top: Frame | None) -> bool:
        """Without its blanks, `real functional(n)` in an included file would open a function."""
        if action.keyword not in TYPE_KEYWORDS:
            return False
        blanks_count = not self.text.form.fixed or (top is not None and top.kind == "fragment")
        return not blanks_count or bool(re.search(r"(?i)function\s", self.text.written(action.statement)))

    def _open_unit(self, heading: Heading, action: Action) -> Unit:
        body: list[Item] = []
        construct = Construct(heading.kind, [(action, body)], action.statement, body)
        unit = Unit(heading.kind, heading.name, Declarations(self.file), construct, heading.arguments)
        unit.result = heading.result
        if "bind(" in action.statement.text and (bound := _BIND.search(self.text.written(action.statement))):
            unit.label = heading.name if bound[2] is None else bound[2]
        unit.separate = heading.kind == "procedure" or "module" in heading.prefixes
        heading.declare(unit.declarations, action.statement.line)
        if not self._stack:
            self.units.append(unit)
        elif (top := self._stack[-1]).kind == "interface":
            self._unit().interfaces[unit.name] = unit
            self._add_specifics(top.name, [unit.name])
        else:
            self._unit().contained.setdefault(unit.name, []).append(unit)
        self._stack.append(unit)
        return unit

    def _add_specifics(self, generic: str, names: list[str]) -> None:
        if generic:
            self._declarations().generics.setdefault(generic, []).extend(names)

    def _specify(self, action: Action) -> None:
        keyword, statement = action.keyword, action.statement
        unit, text = self._unit(statement), statement.text
        top = self._stack[-1]
        if keyword == "include":
            name = _QUOTED.search(self.text.written(statement))
            self._take_included(name[1].strip() if name else "", statement)
        elif keyword == "entry":
            heading = procedure_heading(f"{'function' if unit.result else 'subroutine'}{text[5:]}")
            if heading:
                heading.declare(unit.declarations, statement.line)
                unit.entries.append(heading.name)
            self._body().append(action)
        elif top.kind == "interface":
            self._add_specifics(top.name, text.partition("procedure")[2].removeprefix("::").split(","))
        elif top.kind == "type" and keyword in ("procedure", "generic", "=>"):
            names = text.partition("::")[2] or text.removeprefix("procedure").rpartition(")")[2]
            for binding in [names] if keyword == "generic" else names.split(","):
                bound, _, specifics = binding.partition("=>")
                self._add_specifics(bound, (specifics or bound).split(","))
                if keyword == "procedure" and not text.startswith("procedure("):
                    attributes = text.partition("::")[0].split(",")[1:] if "::" in text else []
                    self._declarations().bindings[bound] = frozenset(attributes)
        elif text.startswith("_", len(keyword)) and (
            macro := _MACRO_TYPE.match(self.text.written(statement))
        ):
            declare_with_macro(self._declarations(), macro[0], statement)
        else:
            declare(declarations := self._declarations(), keyword, statement)
            if written := self.text.unexpanded(statement):
                own = (
                    (name, it)
                    for name, it in declarations.entities.items()
                    if it.shape and f"({it.shape})" in text
                )
                declarations.mark(
                    [name for name, it in own if f"({it.shape})" not in written], "macro bounds"
                )

    def _take_included(self, name: str, statement: Statement) -> None:
        included = self._include(name)
        if not self._stack and not (included and included.declarations.entities):
            return
        self._unit(statement)
        if included is None:
            self._declarations().blanket.add("incomplete")
            return
        self._declarations().include(included.declarations)
        if included.executable:
            self._body().append(
                Action(
                    "include",
                    0,
                    Statement(included.declarations.file, 0, statement.pieces),
                    included.assignments,
                )
            )

    def _nest(self, action: Action) -> None:
        keyword, start, statement = action.keyword, action.start, action.statement
        text = statement.text
        if not self._stack:
            self._unit(statement)
        if keyword == "if(":
            if text.endswith(")then"):
                self._open("if", action)
            else:
                self._add(action)
        elif keyword == "do" and (found := _DO.match(text, start)):
            self._open("do", action).end_label = int(found[1] or 0)
            self._unit().has_loops = True
        elif keyword.startswith("end"):
            self._end(keyword[3:], statement)
        elif keyword in _CONTINUES:
            construct = construct_of(self._innermost((_CONTINUES[keyword],), keyword.rstrip("(")))
            construct.body = []
            construct.parts.append((action, construct.body))
        elif keyword in ("where(", "forall("):
            if after_brackets(action) == len(text):
                self._open(keyword[:-1], action)
            else:
                self._add(action)
        elif keyword in _OPENS or keyword == "blockdata":
            construct = self._open(_OPENS.get(keyword, "block"), action)
            construct.declarations = Declarations(self.file) if keyword == "block" else None
        elif keyword in ("interface", "abstractinterface"):
            self._open("interface", action, listed=False).name = text.partition("interface")[2]
        elif keyword == "structure" or (keyword == "type" and _TYPE.fullmatch(text)):
            self._open_type(action)
        elif keyword == "contains":
            if isinstance(top := self._stack[-1], Unit):
                top.past_contains = True
        elif keyword == "module" and self._stack[-1].kind == "interface":
            self._specify(action)
        elif macro := _MACRO_TYPE.match(self.text.written(statement)):
            declare_with_macro(self._declarations(), macro[0], statement)
        elif keyword == "type" or (
            self.text.preprocessed and _MACRO_CALL.fullmatch(self.text.written(statement))
        ):
            self._add(Action("unknown", 0, statement))
        else:
            self._add(Action("unknown", 0, statement))
            raise FortranSyntaxError("this is not a Fortran statement")

    def _open(self, kind: str, action: Action, listed: bool = True) -> Construct:
        body: list[Item] = []
        name = action.statement.text[: action.start - 1] if action.start else ""
        construct = Construct(kind, [(action, body)], action.statement, body, name=name)
        if listed:
            self._body().append(construct)
        self._stack.append(construct)
        return construct

    def _open_type(self, action: Action) -> None:
        text, fields = action.statement.text, Declarations(self.file)
        if found := _TYPE.fullmatch(text):
            name = found[2]
            fields.extends = (found[1] or "").partition("extends(")[2].partition(")")[0]
        else:
            name = text.partition("/")[2].partition("/")[0]
        self._declarations().types[name] = fields
        self._open("type", action, listed=False).declarations = fields

    def _end(self, kind: str, statement: Statement) -> None:
        if kind == "" and statement.text != "end":
            raise FortranSyntaxError("this is not a Fortran statement")
        if kind == "blockdata" and self._stack[-1].kind == "block":
            kind = "block"
        kind = "type" if kind == "structure" else kind
        frame = self._innermost(_UNITS if kind in ("", *_UNITS) else (kind,), f"end {kind}")
        if statement.label:
            self._body().append(Action("label", 0, statement))
        if isinstance(frame, Unit) and frame.kind == "fragment" and not frame.past_contains:
            frame.kind, frame.name = "program", "main"
        self._close(statement)
