"""The tokens of one statement, with the place that has been reached among them."""

import re
from itertools import accumulate

from hotloop.source.frontends.fortran.lexical.keywords import NAME, FortranSyntaxError
from hotloop.source.frontends.fortran.lexical.statements import Statement, Text
from hotloop.source.ir.expressions import Span

_TOKEN = re.compile(
    rf"{NAME}|,|\(/?|\)|(?:\d+(?:\.(?![a-z]+\.)\d*)?|(?<![a-z])\.\d+)(?:[edq][-+]?\d+)?(?:_\w*)?(?:'')*|(?:'')+"
    r"|\.(?:eq|ne|lt|le|gt|ge|and|or|not|eqv|neqv|xor|(?:true|false|t|f)(?=\.(?![a-z]+[^.a-z]|[a-z]+$)))\.(?:_\w+)?"
    r"|\*\*|/[/=)]|[<>=]=|=>|<>|."
)

Place = tuple[Text, Statement]


def is_name(token: str) -> bool:
    return "a" <= token < "{" or token.startswith(("_", "$"))


class Tokens:
    """Two empty tokens follow the last, so that looking ahead needs no check."""

    def __init__(self, text: str, start: int, place: Place | None, exact: bool) -> None:
        """With a `place`, array references and calls get spans; if `exact`, everything does."""
        self.tokens: list[str] = _TOKEN.findall(text, start)
        self.tokens += ("", "")
        self.at = 0
        self._start, self._place, self._exact = start, place, exact
        self._offsets: list[int] | None = None

    def span(self, first: int) -> Span | None:
        """From that token to the last one read."""
        if self._place is None:
            return None
        text, statement = self._place
        if self._offsets is None:
            self._offsets = list(accumulate(map(len, self.tokens), initial=self._start))
            self._places = statement.places()
        start, last = self._places[self._offsets[first]], self._places[self._offsets[self.at] - 1]
        return text.between(start >> 20, start & 0xFFFFF, last >> 20, (last & 0xFFFFF) + 1)

    def _detail(self, first: int) -> Span | None:
        return self.span(first) if self._exact else None

    def take(self, token: str) -> bool:
        if self.tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def expect(self, token: str) -> None:
        """The empty token is the end of the statement."""
        if self.tokens[self.at] != token:
            raise self._unexpected(f"'{token}'" if token else "the end of the statement")
        self.at += 1

    def _unexpected(self, wanted: str) -> FortranSyntaxError:
        found = self.tokens[self.at]
        shown = (
            "a string" if found.startswith("''") else ascii(found) if found else "the end of the statement"
        )
        return FortranSyntaxError(f"expected {wanted} but found {shown}")

    def _name(self) -> str:
        token = self.tokens[self.at]
        if not is_name(token):
            raise self._unexpected("a name")
        self.at += 1
        return token

    def _skip_type(self) -> None:
        tokens, at, depth = self.tokens, self.at, 0
        while tokens[at] and (depth or at == self.at or tokens[at] == "("):
            depth += (tokens[at] == "(") - (tokens[at] == ")")
            at += 1
        if tokens[at] == ":" == tokens[at + 1]:
            self.at = at + 2

    def _has_colon(self) -> bool:
        """Whether the brackets that come next hold a range, or lead to a component or a substring: no call does."""
        tokens, depth = self.tokens, 0
        for at in range(self.at, len(tokens)):
            token = tokens[at]
            if token in ("(", "(/", "["):
                depth += 1
            elif token in (")", "/)", "]"):
                depth -= 1
                if not depth:
                    return tokens[at + 1] in ("%", "(")
            elif token == ":" and depth == 1:
                return True
        return False
