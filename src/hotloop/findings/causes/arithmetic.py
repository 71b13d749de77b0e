"""Slow instructions: divisions, square roots, checked complex products and emulated precision."""

from dataclasses import replace

from hotloop.findings.attribution import Attribution, Clues, percent
from hotloop.findings.costs import Costs
from hotloop.findings.library import LibraryWork
from hotloop.findings.loops import HotLoop
from hotloop.lab.profiling.instructions import Opcode
from hotloop.results.profiling.findings import Cause

_COMPLEX_ADVICE = (
    "Write the product out in real arithmetic, or compile with `-fcx-fortran-rules`. Finite results stay the "
    "same; an infinite one may become NaN."
)
_PRECISION_ADVICE = "Use double precision, with compensated summation where the digits are needed."
EMULATED = (
    LibraryWork(
        Cause.ARITHMETIC,
        r"__(mul|div)[sdx]c3",
        "in complex products and quotients that check for infinities",
        f"Multiply by a reciprocal that is computed once. {_COMPLEX_ADVICE}",
    ),
    LibraryWork(
        Cause.ARITHMETIC,
        r"__\w+(tf[23]|tc3|tfdf2)|(sqrt|exp|log|sin|cos|pow)q",
        "emulating quadruple precision",
        _PRECISION_ADVICE,
    ),
    LibraryWork(
        Cause.ARITHMETIC,
        r"__u?(div|mod)ti3",
        "dividing 128-bit integers",
        "Use 64-bit integers, or a modulus that is a power of two.",
    ),
)
_MUCH = 0.3


def _attribution(
    clues: Clues, kind: str, costs: Costs, doing: str, advice: str, evidence: str
) -> Attribution:
    place = clues.hottest_line(costs)
    message = f"`{place.function}` spends its time {doing}."
    return Attribution(Cause.ARITHMETIC, kind, place, costs, message, advice, (evidence,))


def _sampled_at(costs: Costs, loop: HotLoop) -> str:
    return f"{percent(sum(costs.values()) / loop.share)} of the time of the {loop.name} was sampled at"


def integer_division(clues: Clues, loop: HotLoop) -> Attribution | None:
    costs = clues.held_up_by(loop.costs, lambda instruction: instruction.opcode is Opcode.INTEGER_DIVIDE)
    if sum(costs.values()) < _MUCH * loop.share:
        return None
    found = _attribution(
        clues,
        "integer division",
        costs,
        "in integer division and modulo",
        "Drop a wrap that cannot happen, or write it as a comparison and a subtraction. Step indices along in "
        "place of dividing a flat one. A divisor that the compiler knows is also cheap.",
        f"{_sampled_at(costs, loop)} its integer divisions.",
    )
    # They hold up all that comes after them.
    return replace(found, costs=loop.costs, remedies=found.remedies | {"peel"})


def floating_division(clues: Clues, loop: HotLoop) -> Attribution | None:
    costs = clues.held_up_by(loop.costs, lambda it: it.opcode in (Opcode.DIVIDE, Opcode.ROOT))
    if sum(costs.values()) < _MUCH * loop.share:
        return None
    found = _attribution(
        clues,
        "division",
        costs,
        "dividing and taking square roots",
        "Move those that do not change out of the loop, and compare squares in place of roots. If the last bit "
        "may change, divide once and multiply by the reciprocal.",
        f"{_sampled_at(costs, loop)} its divisions and square roots.",
    )
    return replace(found, remedies=frozenset({"hoist", "remember", "unit-divisors", "reciprocal"}))


def checked_products(clues: Clues, loop: HotLoop) -> Attribution | None:
    """The test for NaN after a complex product jumps to a call of `__muldc3`, elsewhere in the function."""
    tests = {
        point: count for point, count in loop.executed.items() if point.instruction.mnemonic in ("jp", "jnp")
    }
    arithmetic = sum(count for instruction, count in loop.instructions if instruction.lanes)
    if not tests or 30 * sum(tests.values()) < arithmetic:
        return None
    address = max(tests, key=tests.__getitem__).address
    if not any("__mul" in (it.callee or "") for it in clues.disassembly.around(address, 400, 400)):
        return None
    every = loop.executed.total() / sum(tests.values())
    found = _attribution(
        clues,
        "complex",
        loop.costs,
        "in complex products, each of which is checked for NaN",
        _COMPLEX_ADVICE,
        f"One in {every:.0f} traced instructions of the {loop.name} is such a check, and a check rules out vectors.",
    )
    return replace(found, remedies=frozenset({"complex"}))


def extended_precision(clues: Clues, loop: HotLoop) -> Attribution | None:
    arithmetic = [(it.mnemonic.startswith("f"), count) for it, count in loop.instructions if it.lanes]
    extended = sum(count for is_x87, count in arithmetic if is_x87)
    if extended < max(0.5 * sum(count for _, count in arithmetic), 0.1 * loop.executed.total(), 1):
        return None
    evidence = f"{extended:,} of {loop.executed.total():,} traced instructions are x87 arithmetic."
    return _attribution(clues, "x87", loop.costs, "in `long double` arithmetic", _PRECISION_ADVICE, evidence)
