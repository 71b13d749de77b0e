"""A survey's short cut for statements outside loops, of which it needs only the calls.

It accepts what is plainly well formed and plainly resolved. All else goes to the parser, errors included.
"""

import re

from hotloop.source.frontends.fortran.lexical.keywords import NAME
from hotloop.source.frontends.fortran.lowering.constructors import new_call
from hotloop.source.frontends.fortran.semantics.datatypes import CHARACTER, UNKNOWN
from hotloop.source.frontends.fortran.semantics.intrinsics import RESULT
from hotloop.source.frontends.fortran.semantics.scopes import Scope
from hotloop.source.frontends.fortran.semantics.symbols import Procedure
from hotloop.source.ir.expressions import Expression, Opaque, Operation

_VALUE = rf"{NAME}|(?:\d+(?:\.(?![a-z]+\.)\d*)?|\.\d+)(?:[ed][-+]?\d+)?(?:_\w+)?|(?:'')+|\.true\.|\.false\."
_OPERAND = rf"(?:{NAME}\(|[-+(]|\.not\.)*+(?:{_VALUE}|(?<=[(,])\*|(?<=[(,:])(?=[:)])|(?<=:)(?=,))\)*+"
_OPERATOR = r"[-+,:]|\*\*?|/[/=]?|[<>=]=?|\.(?:eq|ne|lt|le|gt|ge|and|or)\."
_PLAIN = re.compile(rf"{_OPERAND}(?:(?:{_OPERATOR}){_OPERAND})*+")
_SUBSCRIPTED = re.compile(rf"(?<![\w$])({NAME})\(")
NO_CALL = Opaque("", UNKNOWN, None, ())


def scan_calls(text: str, scope: Scope) -> Expression | None:
    """Stands for a list of expressions by the calls in it. None if it has to be parsed."""
    if not _PLAIN.fullmatch(text) or text.count("(") != text.count(")"):
        return None
    calls = []
    for name in _SUBSCRIPTED.findall(text):
        symbol = scope.lookup(name)
        if isinstance(symbol, Procedure):
            calls.append(new_call(name, (), symbols=symbol.symbols))
        elif symbol.rank or (name in RESULT and not symbol.dummy):
            continue
        elif symbol.dummy or not symbol.sure or symbol.type is CHARACTER or ":" in text:
            return None
        else:
            calls.append(new_call(name, ()))
    return Operation("list", tuple(calls)) if calls else NO_CALL
