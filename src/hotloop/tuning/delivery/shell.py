"""Finds the simple commands in shell text, a makefile's recipes included."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_BETWEEN = re.compile(r"(?:[ \t\r]|\\\r?\n)+|#[^\n]*")
_OPERATOR = re.compile(r"(?P<redirection>\d*(?:&?>>?|<<?)&?)|[;&|()\n]")
_PIECE = re.compile(r"""\\[^\r\n]|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$[<|]|[^\s;&|()<>\\]""", re.S)
_OPENS = re.compile(r"\$+[({]")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|if|then|else|elif|do|time|env|exec|nice|[!{]|", re.S)
_PREPROCESSES = frozenset({"-E", "-M", "-MM", "--version"})


@dataclass(frozen=True)
class ShellWord:
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def _word_end(text: str, at: int) -> int:
    while True:
        if opened := _OPENS.match(text, at):
            pair, depth, at = "()" if opened[0][-1] == "(" else "{}", 1, opened.end()
            while depth and at < len(text):
                depth += (text[at] == pair[0]) - (text[at] == pair[1])
                at += 1
        elif piece := _PIECE.match(text, at):
            at = piece.end()
        else:
            return at


def simple_commands(text: str) -> Iterator[list[ShellWord]]:
    """The words of each, from the program's name on, without redirections and make's `@`, `-` and `+`."""
    words: list[ShellWord] = []
    at, is_redirected = 0, False
    while at < len(text):
        if gap := _BETWEEN.match(text, at):
            at = gap.end()
        elif operator := _OPERATOR.match(text, at):
            at, is_redirected = operator.end(), bool(operator["redirection"])
            if words and not is_redirected:
                yield words
                words = []
        else:
            start, at = at, max(_word_end(text, at), at + 1)
            word = text[start:at] if words else text[start:at].lstrip("@-+")
            if not is_redirected and (words or not _BEFORE_PROGRAM.fullmatch(word)):
                words.append(ShellWord(at - len(word), word))
            is_redirected = False
    if words:
        yield words


def calls_compiler(words: list[ShellWord], compiler: re.Pattern[str]) -> bool:
    """Whether the command compiles or links, maybe behind a launcher such as ccache."""
    is_launched = re.search(r"(ccache|distcc|compiler-wrapper\)?'?)$", words[0].text)
    return (
        len(words) > 1
        and bool(is_launched or compiler.search(words[0].text))
        and _PREPROCESSES.isdisjoint(word.text for word in words)
    )
