"""Cases and journals with known answers."""

import math
import random

from hotloop.lab.outcome import Outcome
from hotloop.results.evidence.cases import Case, ChangeOutcome, ChangeResult, Source, Subject
from hotloop.results.tuning.journal import Trial
from hotloop.results.tuning.search_space import Setting

SETTING = Setting("c", "gcc 12.2.0", "O2", "x86_64 made up")
PRODUCT = {
    "FOP": 2,
    "St": 4,
    "AR": 5,
    "height": 3,
    "reused_references": 3,
    "strided_references": 1,
    "threaded": 0,
}
STREAM = {
    "FOP": 1,
    "St": 2,
    "AR": 3,
    "height": 1,
    "reused_references": 0,
    "strided_references": 0,
    "threaded": 1,
}


def case(number, change, speedup, traits=PRODUCT, kind="loop", setting=SETTING, trials=10, expected=None):
    result = (
        ChangeResult.WRONG
        if speedup is None
        else ChangeResult.CONFIRMED
        if speedup > 1
        else ChangeResult.SLOWER
    )
    finding = ChangeOutcome(change, result, speedup, 0.01, expected)
    source = Source("secret/solver.c", 7, "secret_step", "for (secret_i = 0; ; )")
    subject = Subject(kind, traits, (finding,), 0.9 if kind == "loop" else None, source)
    return Case(f"{number:016x}", setting, (subject,), trials, "2024-01-01", "secret-project")


def trial(choices, speedup, outcome=Outcome.TIMED, binary=None):
    choices = tuple(sorted(choices))
    return Trial("context", choices, "recipe", outcome, "", speedup, 0.01, binary or repr(choices))


def mixed_trials(speedups, count, seed=0):
    """Each makes about half of the choices, whose speed-ups multiply."""
    draw = random.Random(seed)
    points = ([choice for choice in speedups if draw.random() < 0.5] for _ in range(count))
    return [
        trial(it, math.prod(map(speedups.get, it)) * math.exp(draw.gauss(0, 0.01))) for it in points if it
    ]
