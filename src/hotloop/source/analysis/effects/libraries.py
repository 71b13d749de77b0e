"""What is known of the routines that programs call but do not define."""

import re
from dataclasses import replace

from hotloop.source.analysis.effects.references import ADDRESS, OFFSET, UNKNOWN_SUBSCRIPT, ZERO, addressed
from hotloop.source.analysis.effects.summaries import Summary, with_effects
from hotloop.source.ir.expressions import (
    Access,
    Call,
    Doubt,
    Expression,
    Follow,
    Index,
    Kind,
    Literal,
    Operation,
    Reference,
    Storage,
    Variable,
)

INPUT_OR_OUTPUT = Doubt("it does input or output", "move that out of the loop", certain=True)
_DOUBTS = {
    r"v?[fd]?(printf|scanf)|f?(put|get)([sc]|char)|f(open|close|read|write|flush|seek)|perror|open|close|read|write"
    r"|flush|std::.*(operator<<|operator>>|flush|write|read)|(nc|ncmpi|nf|nf90)_\w+|h5\w+": INPUT_OR_OUTPUT,
    r"(std::)?([mc]alloc|realloc|free|aligned_alloc)|posix_memalign": Doubt(
        "it allocates or frees memory", "do that outside the loop"
    ),
    r"p?mpi_\w+": Doubt("it communicates through MPI", certain=True),
    r"(std::)?(s?rand(om)?|[dlms]rand48)|random_(number|seed)": Doubt(
        "each random number depends on the one before", "draw them before the loop", certain=True
    ),
    r"time|clock(_gettime)?|gettimeofday|omp_get_wtime|cpu_time|system_clock|date_and_time": Doubt(
        "it reads a clock", certain=True
    ),
}
_POINTERS = {
    **dict.fromkeys(("memcpy", "memmove"), "WR-"),
    "memset": "W--",
    **{name + suffix: "-w" for name in ("frexp", "modf") for suffix in ("", "f", "l")},
    **{"sincos" + suffix: "-ww" for suffix in ("", "f", "l")},
}
"""What each does behind each argument: it writes or reads one element, or in capitals any number of them."""


def library_doubt(name: str) -> Doubt:
    for pattern, doubt in _DOUBTS.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return doubt
    return Doubt(
        "its source is not among the files that were read",
        "call it outside the loop, or compile it with the project",
    )


def library_call(call: Call) -> Call:
    """A call of one of the system's C functions, with its effects or the reason why they are not known."""
    uses = _POINTERS.get(call.name.removeprefix("std::"), "")
    if not uses or len(uses) != len(call.arguments):
        return replace(call, doubt=library_doubt(call.name))
    arguments = list(map(_uncast, call.arguments))
    types = [(addressed(it) or Literal(0)).type for it in arguments]
    parameters = tuple(
        Variable(f"argument {n}", f"argument {n}", OFFSET if use == "-" else ADDRESS, Storage.ARGUMENT)
        for n, use in enumerate(uses, 1)
    )
    effects = (
        Access(
            Reference(it, (Follow(), Index(UNKNOWN_SUBSCRIPT if use.isupper() else ZERO)), type_), use in "wW"
        )
        for it, use, type_ in zip(parameters, uses, types, strict=True)
        if use != "-"
    )
    return with_effects(Summary(parameters, tuple(effects)), call, arguments)


def _uncast(value: Expression) -> Expression:
    if isinstance(value, Operation) and value.operator == "cast" and value.type.kind is Kind.POINTER:
        return _uncast(value.operands[0])
    return value
