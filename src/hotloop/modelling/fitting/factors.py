"""The factors that formulas are made of: `x^power * log2(x)^logs`, or one choice of an option."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from hotloop.modelling.fitting.terms import Factor
from hotloop.results.modelling.models import Setting

Floats = NDArray[np.float64]

ABSENT = 0
"""The number of the factor 0, which pads a formula that has fewer terms than others in its batch."""
ONE = 1
"""The number of the factor 1: the term does not use this parameter."""
LINEAR = 2

# How surprising each power is, as minus the logarithm of its prior odds. Noise lets an odd power fit five
# points as well as the true one does, and then extrapolate badly, so it has to earn its place.
_SURPRISE = {
    "1": 0.3,
    "2": 1.0,
    "0": 0.5,
    "3 -1": 1.5,
    "1/2 3/2": 2.8,
    "4 -2 -1/2 1/3 2/3 5/2": 3.6,
    "4/3 5/3 -1/3 -2/3 5": 4.2,
    "1/4 3/4 5/4 7/4 7/3 8/3 9/4 11/4 7/2 6 -3 -3/2": 4.8,
}
_SURPRISE_OF_LOGS = (0.0, 1.6, 3.4)
_SURPRISE_OF_CHOICE = -0.4
"""Below 0, so that a coefficient for each choice is preferred to a common one with corrections."""

_FORMS = [
    (Fraction(power), logs, surprise + _SURPRISE_OF_LOGS[logs])
    for powers, surprise in _SURPRISE.items()
    for power in powers.split()
    for logs in range(3 if 0 <= Fraction(power) <= 3 else 2 if power in ("-1", "-1/2", "4") else 1)
    if power != "0" or logs
]
_POWERS = np.array([float(power) for power, _, _ in _FORMS])[:, None]
_LOGS = np.array([logs for _, logs, _ in _FORMS])[:, None]
IS_WHOLE_POWER = np.array([power.denominator == 1 and not logs for power, logs, _ in _FORMS])


@dataclass(frozen=True)
class ParameterAxis:
    """A parameter, with the factors that it offers. They are numbered from `LINEAR` on."""

    name: str
    choices: tuple[str, ...] = ()
    """Empty for a number."""

    def surprises(self) -> Floats:
        own = [_SURPRISE_OF_CHOICE] * len(self.choices) or [surprise for _, _, surprise in _FORMS]
        return np.array([0.0, 0.0, *own])

    def table(self, settings: Sequence[Setting]) -> Floats:
        """Each factor's value at each setting; not finite where it has none."""
        if self.choices:
            own = np.array([[value == choice for value in settings] for choice in self.choices], dtype=float)
        else:
            x = np.array(settings, dtype=float)
            with np.errstate(all="ignore"):
                own = x**_POWERS * np.log2(x) ** _LOGS
        return np.concatenate([np.zeros((1, len(settings))), np.ones((1, len(settings))), own])

    def factor(self, number: int) -> Factor:
        if self.choices:
            return Factor(self.name, choice=self.choices[number - LINEAR])
        return Factor(self.name, *_FORMS[number - LINEAR][:2])
