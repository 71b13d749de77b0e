"""How `tune` spends its budget: every constant and rule of thumb, as functions that read no clock.

The loop (search_loop.py) does whichever of these promises the most gain per second:

- screen some changes, by one timing each;
- test a change that looks clearly faster, on fresh runs, until it has shown that it pays or cannot;
- profile and read the hot code, to get source changes to screen, and later longer ones on top of those that pay.

It confirms the changes that passed now and then, and always keeps the time to confirm them at the end.
Gains are logarithms of speed-ups. `noise` is the standard deviation of one timed gain.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from hotloop.lab.timing.comparison import FEWEST_PAIRS, MARGIN

# The whole budget
REAL_SEARCH = 20
"""With so many variants timed and none promising, the verdict may be `no-gain` though others are left."""
ROUNDING_PAIRS = 12
_ROUNDING_SHARE = 0.12
MODERNIZING_SHARE = 0.3
FULL_SIZE_RUNS = 40
"""Of `confirm_run`, by which a budget grows that the user did not set."""
_USUAL_TRIALS, _USUAL_TEST_RUNS = 40, 150


def _seconds_a_trial(build: float, run: float) -> float:
    return 0.7 * build + 1.3 * run + 0.05


def usual_budget(build: float, run: float) -> float:
    """In whole minutes, for a user who names neither a budget nor a number of trials."""
    return 60.0 * math.ceil((_USUAL_TRIALS * _seconds_a_trial(build, run) + _USUAL_TEST_RUNS * run + 10) / 60)


def trials_within(seconds: float, build: float, run: float) -> int:
    """For a search that plans ahead, as annealing does."""
    return max(int(0.6 * seconds / _seconds_a_trial(build, run)), 1)


def seconds_for_rounding(build: float, run: float, budget: float) -> float:
    """Kept for one variant that changes last digits. Zero if the budget cannot spare that."""
    least, most = (1.3 * build + 1 + 2 * pairs * run for pairs in (FEWEST_PAIRS, ROUNDING_PAIRS))
    return min(most, _ROUNDING_SHARE * budget) if least <= _ROUNDING_SHARE * budget else 0.0


def seconds_to_report(budget: float) -> float:
    return min(1.0, 0.02 * budget)


# What a change is expected to gain
UNKNOWN_PRIOR_GAIN = 0.05
KEPT_BEFORE_PRIOR_GAIN = 0.3
GROUP_PRIOR_GAIN = 0.015
READING_PRIOR_GAIN = 0.25
"""Of the source changes, before the source has been read."""
_WORTH_EXTENDING = 0.05
EXTENDING_SHARE = 0.1
"""Of the time left, for finding the further steps of one change."""
_RESHAPING_FLAG, _RESHAPING_PATCH = 1.1, 1.04
_SIBLING = 0.6
"""What is left of an option's prior gain for each other option of its dimension that was tried."""
_WRAPPER_PENALTY = 0.02
"""What a change must gain beyond the threshold if the user needs a compiler wrapper to keep it."""


@dataclass(frozen=True)
class Belief:
    mean: float
    error: float

    def given(self, seen: "Belief") -> "Belief":
        weight = self.error**2 / (self.error**2 + seen.error**2)
        return Belief(self.mean + weight * (seen.mean - self.mean), seen.error * math.sqrt(weight))

    def excess_over(self, bar: float) -> float:
        """The expected improvement on `bar`."""
        z, normal = (self.mean - bar) / max(self.error, 1e-9), NormalDist()
        return self.error * (z * normal.cdf(z) + normal.pdf(z))


def prior(prior_gain: float, siblings_tried: int, displaced: float) -> Belief:
    """`prior_gain` is the share of the run that its space expects it to save. Most changes save far less.

    `displaced` is the own gain of the option of its dimension that it would replace.
    """
    size = -math.log1p(-min(max(prior_gain, 0.0), 0.9)) * max(_SIBLING**siblings_tried, 0.2)
    return Belief(0.3 * (size - displaced), 0.015 + size + 0.3 * displaced)


def outdated(seen: Belief, prior_gain: float) -> Belief:
    """What is left of a timing once the code, a knob or the option that it would replace has changed."""
    return Belief(seen.mean, math.hypot(seen.error, prior_gain + 0.3 * abs(seen.mean)))


def reshapes_code(speedup: float, is_source: bool) -> bool:
    """A change that gains this much has so changed the hot code that other settings may now pay."""
    return speedup >= (_RESHAPING_PATCH if is_source else _RESHAPING_FLAG)


def bar(threshold: float, needs_wrapper: bool) -> float:
    """The least gain for which a change is kept."""
    return math.log1p(threshold) + _WRAPPER_PENALTY * needs_wrapper


def seconds_to_read(build: float, run: float) -> float:
    """The build's time stands in for the size of the code, and for the speed of the machine."""
    return 1.3 * build + 2 * run + 2.5


def has_time_to_read(build: float, run: float, left: float) -> bool:
    """And then to screen one of the changes that it finds."""
    return seconds_to_read(build, run) + build + 2 * run < left


def least_share_to_analyse(spent: float, left: float) -> float:
    """Of the run. The more of its time the analysis has `spent`, the hotter a further place must be."""
    return (spent / max(left, 1e-3) - 0.15) / 4


def is_time_to_extend(gain: float, build: float, run: float, left: float) -> bool:
    """Whether to look for further steps on top of a kept source change with this gain of its own."""
    return gain >= _WORTH_EXTENDING and left > 2 * (seconds_to_read(build, run) + seconds_to_test(run))


# Screening
LOOKED_AT = 8
"""For each place in a round, this many of the likeliest changes have their cost worked out."""
MOST_SCREENINGS = 5
SMALL_DOMAIN = 20
"""With so few variants, all are tried."""
GROUP_SIZES = 3, 6
"""Of the changes that did nothing alone, so many of the likeliest are tried together: one may let a loop vectorise,
and another give it the instructions."""
SEQUENCE_GROUP_SIZE, MOST_SEQUENCE_GROUPS = 6, 40
"""A pipeline's thousands of patches are sampled in groups."""
IN_PLACE_PER_REGION = 6
_WORTH_SCREENING = 0.0002
_FOLLOW_UP_RUNS = 4
_BATCH_SHARE = 0.25
_MANY_JOBS = 16


def is_clear(seen: Belief, least: float) -> bool:
    """Worth a test of its own, or for a group, worth taking apart."""
    return seen.mean > max(least, 2 * seen.error)


def is_sure(seen: Belief) -> bool:
    """So likely to pass that one job may build further changes on it while it is tested."""
    return seen.mean > 3 * seen.error


def is_promising(seen: Belief, least: float) -> bool:
    return seen.mean > max(least, seen.error)


def worth_of_screening(belief: Belief, noise: float, least: float) -> float:
    """What a timing and its repeat are expected to add: the knowledge gradient. Gains below `least` are of no use."""
    shift = belief.error**2 / math.hypot(belief.error, noise / math.sqrt(2))
    return Belief(belief.mean, shift).excess_over(least)


def is_worth_screening_again(gain: float, screenings: int) -> bool:
    return gain > _WORTH_SCREENING and screenings < MOST_SCREENINGS


def screening_rate(gain: float, seconds: float, run: float) -> float:
    """A screening gains nothing until a test has followed it."""
    return gain / (seconds + _FOLLOW_UP_RUNS * run)


def joins_batch(rate: float, siblings: int, best_rate: float, batch_seconds: float, left: float) -> bool:
    """A fuller round shares the reference's run, but puts off what its first changes would show."""
    return rate * _SIBLING**siblings >= best_rate / 3 and batch_seconds <= _BATCH_SHARE * left


def seconds_in_place(build: float, run: float, versions: int) -> float:
    return build * (1 + 0.4 * versions) + 4 * run


def error_in_place(measured: float | None, rounds: int, noise: float) -> float:
    """Of a nest's time. A version also differs by where its code happens to lie, which no repeat shows."""
    return math.hypot(0.01, PLAIN_OVER_RACED * noise / math.sqrt(rounds) if measured is None else measured)


def screening_repeats(jobs: int, trials_left: float) -> int:
    """With many jobs, steps are scarcer than runs, so each change is timed well at once."""
    return 5 if jobs >= _MANY_JOBS and math.isinf(trials_left) else 1


def trials_for_screening(left: float) -> float:
    """Changes that pay need trials of their own to be combined."""
    return left if math.isinf(left) else math.ceil(left / 2)


# Tests
FEWEST_ROUNDS = 3
PLAIN_OVER_RACED = 2.5
"""How much noisier than races plain runs are taken to be, until some have been timed."""
MOST_FREEDOM = 8
"""Earlier timings count for this many degrees of freedom at most, since a machine's noise changes."""
_RISK = 0.05
_ERRORS_TO_PASS = 3.8
_MOST_ROUNDS, _MOST_ROUNDS_UNTIMED = 100, 24
_MOST_REPEATS = 4
_RECHECKING_SHARE = 0.1


def risk(failed_tests: int) -> float:
    """That an idle change passes the next test. A test that passes hands its share on, so all add up to 5%."""
    return _RISK * 3 / ((failed_tests + 3) * (failed_tests + 4))


def testing_rate(seen: Belief, least: float, seconds: float) -> float:
    return max(seen.mean - seen.error - least, 0.1 * seen.mean) / seconds


def chain_length(jobs: int) -> int:
    """Changes that are tested at once, each on top of those before it, so that they share builds and runs."""
    return max(3, jobs // 6)


def repeats(wanted: Sequence[int], jobs: int) -> int:
    """Of a round that is sent to a job, when tests want so many rounds each.

    Another job must build the variants first, so it gets a few at once. Many jobs share them out.
    """
    if jobs < _MANY_JOBS:
        return 1 if jobs == 1 else _MOST_REPEATS
    enough = (it for it in range(1, _MOST_REPEATS) if sum(math.ceil(each / it) for each in wanted) <= jobs)
    return next(enough, _MOST_REPEATS)


def rounds_to_ask_for(gain: float, least: float, noise: float) -> int:
    """At once. A change was picked for looking good, so it may well gain only half as much."""
    return rounds_needed(max(gain / 2, least), noise)


def seconds_to_test(run: float) -> float:
    """The least."""
    return 2 * FEWEST_ROUNDS * run


def rounds_needed(gain: float, noise: float) -> int:
    return max(FEWEST_ROUNDS, math.ceil(1 + (_ERRORS_TO_PASS * noise / max(gain, 1e-3)) ** 2))


def most_rounds(left: float, run: float, jobs: int) -> int:
    """That one test may take."""
    if math.isinf(left):
        return _MOST_ROUNDS_UNTIMED * min(jobs, 4)
    return int(min(max(0.4 * left * jobs / run, FEWEST_ROUNDS), _MOST_ROUNDS))


def provable(noise: float, rounds: int) -> float:
    """The smallest gain that a test of this length could show."""
    return _ERRORS_TO_PASS * noise / math.sqrt(rounds)


def is_hopeless(seen: Belief, least: float) -> bool:
    return seen.mean + 1.3 * seen.error < least


def is_too_small(seen: Belief, margin: float, least: float) -> bool:
    """The test is by now sharp enough to show the least gain worth keeping, and has seen less."""
    return seen.mean <= least and margin < least


def has_stopped_paying(seen: Belief, least: float, earlier: float) -> bool:
    """A change that passed once is given up only on evidence."""
    return seen.mean < least and seen.mean + 2 * seen.error < max(least, earlier / 2)


def is_time_to_recheck(left: float, budget: float) -> bool:
    """Whether the changes that were kept still pay beside later ones. It is also asked when nothing else is left."""
    return left < _RECHECKING_SHARE * budget


# Confirming
MOST_PAIRS = 48
_CHEAP_FULL_SIZE = 3
_CONFIRMING_SHARE = 0.3
_FIRST_GAIN, _UNTESTED_GAIN = 0.15, 0.25
BUILD_WITH_NEW_FLAGS = 1.5
"""Times as long as without them, until it has been measured."""


def next_gain(has_unconfirmed: bool) -> float:
    """Time is kept to confirm the changes in hand, or with none, a new one of this size."""
    return 0.0 if has_unconfirmed else 0.2


def pairs_needed(gain: float, noise: float) -> int:
    room = max(gain - math.log(MARGIN), 1e-3)
    return min(max(FEWEST_PAIRS, math.ceil(2 + (3 * noise / room) ** 2)), MOST_PAIRS)


def seconds_to_prove_build_edits(build: float) -> float:
    """One clean build, which the result's flags may slow down, and one with its objects reused."""
    return 2 * build + 1


def seconds_to_confirm(build: float, pair: float, pairs: int, budget: float) -> float:
    return 1.15 * (build + max(min(pairs * pair, _CONFIRMING_SHARE * budget), FEWEST_PAIRS * pair))


def is_time_to_confirm(seconds: float, waited: float, left: float) -> bool:
    """Between the first gain and the end, confirming takes a fifth of the time at most."""
    return waited >= 4 * seconds and left > 3 * seconds


def is_first_gain(gain: float, noise: float) -> bool:
    """Large enough to be confirmed at once, since plain runs will show it in a few pairs."""
    return gain >= _FIRST_GAIN and pairs_needed(gain, noise) <= 2 * FEWEST_PAIRS


def needs_no_test(gain: float, noise: float) -> bool:
    """A first change that looked this good in its screening goes straight to its confirmation."""
    return gain >= _UNTESTED_GAIN and is_first_gain(gain, noise)


def is_affordable(full_run: float, budget: float) -> bool:
    """Whether time is kept for the fewest pairs of `confirm_run`. If not, it gets what happens to be left."""
    return 2 * FEWEST_PAIRS * full_run < budget / 2


def is_cheap(full_run: float, run: float) -> bool:
    """A `confirm_run` that is not is run only for the first gain and at the end."""
    return full_run <= _CHEAP_FULL_SIZE * run
