"""Tells a program that prints its knob's value from one whose result has changed by as much."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hotloop.lab.check.capture.pattern_sources import encoded
from hotloop.lab.check.capture.tokens import number, spoken
from hotloop.project.model import Project

_SETTING = re.compile(
    r"(?<![a-z])(?:block|blk|tile|tiling|chunk|unroll|stride|thread|rank|lane|mode|method|variant|version|algo"
    r"|schedule|option|param|knob|using|kernel|solver|strategy|config|setting|flag|command"
    r"|tasks?\b|n?procs?\b|process(?:es|ors?)\b|workers?\b|n?pes?\b)"
)
_RESULT = re.compile(
    r"(?<![a-z])(?:(?:check)?sum|resid(?:ual)?|err(?:ors?)?|energy|norm|result|answer|hash)(?![a-z])"
)
_VERDICT = re.compile(
    rb"[-+.\d]+|[tf]|true|false|yes|no|on|off|ok|pass(ed)?|fail(ed)?|nan|inf", re.IGNORECASE
)
_WORD = re.compile(rb"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Echo:
    default: bytes
    value: bytes
    names: frozenset[str]
    """What a program might call the knob: its name, the parts of that, and the option that passes it."""

    def _is_named_by(self, words: str) -> bool:
        for word in re.findall(r"[a-z]+", words)[-3:]:
            abbreviation = re.compile(".*".join(word))
            if any(word == name or (len(word) > 1 and abbreviation.match(name)) for name in self.names):
                return True
            if any(len(name) > 3 and name in word for name in self.names):
                return True
        return bool(_SETTING.search(words))

    def is_at(self, line: bytes, start: int, end: int) -> bool:
        """Whether the words beside this part of a line say that it is the knob."""
        if not _VERDICT.fullmatch(self.default):
            return True
        # `24x24` and `24, 24` share one label.
        ahead = re.sub(rb"(" + re.escape(self.default) + rb" ?[x,] ?)+$", b"", line[:start])
        before = spoken(re.split(rb"[,;|]|(?<![A-Za-z])\d[\d.]*", ahead)[-1])
        after = re.match(rb"[ -]([A-Za-z]+)(?![A-Za-z]| *[:=]| +[-\d])", line[end:])
        words = (
            before if before.rstrip().endswith((":", "=")) or not after else f"{before} {spoken(after[1])}"
        )
        last = " ".join(re.findall(r"[a-z]+", words)[-2:])
        if _RESULT.search(last) and not self.names & set(last.split()[-1:]):
            return False
        return self._is_named_by(" ".join(re.findall(r"[a-z]+", words)[-3:]))


def find_echoes(project: Project, values: Mapping[str, str]) -> list[Echo]:
    commands = " ".join([project.build, project.run, *(f"{key}={text}" for key, text in project.env.items())])
    echoes = []
    for default, value in values.items():
        names = set()
        for knob, choices in project.knobs.items():
            if choices.default == default:
                for name in (
                    knob,
                    *re.findall(rf"(?:-D|-+|\b)(\w+)(?:=|(?<=-\w) )[\"']?\{{{knob}\}}", commands),
                ):
                    parts = re.findall(r"[a-z]+", spoken(name.encode()))
                    names |= {"".join(parts), *parts}
        if default and default != value:
            echoes.append(Echo(encoded(default), encoded(value), frozenset(names)))
    return echoes


def _places(echo: Echo, line: bytes) -> list[tuple[int, int]]:
    if _WORD.fullmatch(echo.default):
        return [found.span() for found in _WORD.finditer(line) if number(found[0]) == number(echo.default)]
    pattern = rb"(?<![A-Za-z0-9])" + re.escape(echo.default) + rb"(?![A-Za-z0-9])"
    return [found.span() for found in re.finditer(pattern, line)]


def echoed(line: bytes, echoes: list[Echo], is_name: bool = False) -> list[bytes]:
    """What the original's line could look like with the variant's knobs. A file's name needs no label."""
    places = sorted(
        (
            (span, echo)
            for echo in echoes
            for span in _places(echo, line)
            if is_name or echo.is_at(line, *span)
        ),
        key=lambda place: place[0],
        reverse=True,
    )
    forms = [line]
    for (start, end), echo in places[:8]:
        forms += [form[:start] + _like(line[start:end], echo) + form[end:] for form in forms]
    return forms[:0:-1]


def _like(printed: bytes, echo: Echo) -> bytes:
    """The variant's value in the format in which the default was printed, such as `%f` or `%03d`."""
    if printed == echo.default or not _WORD.fullmatch(echo.value):
        return echo.value
    if printed.isdigit():
        return echo.value.zfill(len(printed)) if printed.startswith(b"0") else echo.value
    decimals = len(re.split(rb"[eE]", printed)[0].partition(b".")[2])
    style = "e" if b"e" in printed else "E" if b"E" in printed else "f"
    return f"{number(echo.value):.{decimals}{style}}".encode()
