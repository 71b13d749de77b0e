"""cpp for Fortran: expands macros, and either takes a build's branches or keeps them all.

The result has one line for each line of the input, so that places carry over.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from hotloop.source.frontends.fortran.lexical.conditions import evaluate
from hotloop.source.frontends.fortran.lexical.macros import MacroEdit, Macros, define, expand

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)", re.DOTALL)
_C_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_HEADER = re.compile(r"""["<]([^">]+)[">]""")


class Lines(NamedTuple):
    """Of cpp's own lines only `#if`, `#if0`, `#else`, `#endif` and `#include NAME` are left."""

    lines: list[str]
    edits: dict[int, list[MacroEdit]]
    """The expansions on each line that has any."""


@dataclass(slots=True)
class _Conditional:
    reading: bool
    """This branch is read."""
    settled: bool
    """No later branch is."""
    marked: bool = False
    """Its branches are all kept, between markers."""


@dataclass
class Preprocessor:
    macros: Macros
    choose: bool
    """Take the branch that `macros` select, unless that depends on a macro that only the compiler knows."""
    header: Callable[[str, Macros], None]
    """Reads an `#include`d file and adds its macros."""
    skipped: dict[int, list[str]] = field(default_factory=dict)
    """The statements and includes of each branch that is not read, by the line of its directive."""
    _open: list[_Conditional] = field(default_factory=list)

    def run(self, lines: list[str], fixed: bool) -> Lines:
        result = Lines(list(lines), {})
        output = result.lines
        number = branch = 0
        while number < len(lines):
            line, first = lines[number], number
            number += 1
            if not (self.macros or self.choose or "#" in line or "/*" in line):
                continue
            start = line.lstrip()[:2]
            if start[:1] == "#" and not (fixed and line.startswith("     #")):
                while line.rstrip().endswith("\\") and number < len(lines):
                    line = line.rstrip()[:-1] + " " + lines[number]
                    output[number] = ""
                    number += 1
                if line.count("/*") > line.count("*/") and '"' not in line:
                    line = line[: line.rindex("/*")]
                    number = _drop_comment(output, first)
                if not self._is_skipping():
                    branch = first + 1
                elif "include" in line:
                    self.skipped.setdefault(branch, []).append(line)
                output[first] = self._directive(_C_COMMENT.sub(" ", line))
            elif self._is_skipping():
                self.skipped.setdefault(branch, []).append(line)
                output[first] = ""
            elif start == "/*" and "*/" not in line and not (fixed and line.startswith("     /")):
                number = _drop_comment(output, first)
            elif start and start[0] != "!" and not (fixed and line[0] in "cC*"):
                if "/*" in line:
                    output[first] = line = _C_COMMENT.sub(lambda found: " " * len(found[0]), line)
                if self.macros:
                    output[first], edits = expand(line, self.macros)
                    if edits:
                        result.edits[number] = edits
        return result

    def _is_skipping(self) -> bool:
        return bool(self._open) and not self._open[-1].reading

    def _directive(self, line: str) -> str:
        found = _DIRECTIVE.match(line)
        assert found
        word, rest = found[1].lower(), found[2].strip()
        reading = not self._is_skipping()
        if word in ("if", "ifdef", "ifndef"):
            self._open.append(_Conditional(reading=False, settled=not reading))
            return self._branch(word, rest)
        if word in ("elif", "else", "elifdef", "elifndef") and self._open:
            return self._branch(word.removeprefix("el"), rest)
        if word == "endif" and self._open:
            return "#endif" if self._open.pop().marked else ""
        if reading and word == "define":
            define(self.macros, rest)
        elif reading and word == "undef":
            self.macros.pop(rest, None)
        elif reading and word == "include":
            name = _HEADER.match(rest) or _HEADER.match(expand(rest, self.macros)[0])
            if name:
                self.header(name[1], self.macros)
                return f"#include {name[1]}"
        return ""

    def _branch(self, word: str, condition: str) -> str:
        current = self._open[-1]
        if current.marked:
            return "#else"
        if current.settled:
            current.reading = False
            return ""
        test = {"ifdef": f"defined {condition}", "ifndef": f"!defined {condition}", "se": "1"}
        taken = evaluate(test.get(word, condition), self.macros) if self.choose else None
        if taken is None:
            current.reading = current.marked = True
            return "#if0" if condition == "0" else "#if"
        current.reading = current.settled = taken
        return ""


def _drop_comment(lines: list[str], first: int) -> int:
    """Blank a C comment of several lines, and return the index of the line after it."""
    last = next((at for at in range(first + 1, len(lines)) if "*/" in lines[at]), first)
    lines[first : last + 1] = [""] * (last + 1 - first)
    return last + 1
