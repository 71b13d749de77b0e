"""Sentences that the terminal and the HTML report share."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping

from hotloop.lab.check.report.summary import CheckSummary
from hotloop.lab.timing.statistics import Speedup
from hotloop.results.survey.records import Suggestion
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.delivery import Delivery
from hotloop.results.tuning.result import Applied, Rounding, TrialCounts, Tuning


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def near(path: str) -> str:
    return min(path, os.path.relpath(path), key=len)


def interval(speedup: Speedup) -> str:
    return f"{speedup.estimate:.3f}× (95% interval {speedup.low:.3f} to {speedup.high:.3f})"


def brief_interval(speedup: Speedup) -> str:
    return f"{speedup.estimate:.2f}× ({speedup.low:.2f} to {speedup.high:.2f})"


def own_gain(change: Change) -> str:
    if change.gain:
        return brief_interval(change.gain) + (", raced" if change.method == "race" else "")
    if not change.speedup:
        return "not timed"
    return f"{change.speedup:.2f}×" + (
        f" with {counted(change.shares_with, 'other')}" if change.shares_with else ""
    )


def rounding(found: Rounding) -> str:
    return (
        f"With --rtol {found.rtol:g}, `tune` could reach about {brief_interval(found.speedup)}: "
        f"{' '.join(found.flags)} changes last digits, so it is left out."
    )


def best_so_far(tuning: Tuning) -> str:
    if not tuning.changes or not tuning.report:
        return "The result so far did not hold up, and is withdrawn."
    labels, folder = "; ".join(change.label for change in tuning.changes), os.path.dirname(tuning.report)
    return (
        f"Confirmed so far: {brief_interval(tuning.speedup)}, from {labels}. It is saved in {near(folder)}."
    )


def grounds(change: Change) -> str:
    """Why it helps, how far it is known to be right, and what comes with it."""
    is_said = any(caveat.startswith("assumes ") for caveat in change.caveats) and change.legality == "assumed"
    notes = "; ".join(filter(None, ("" if is_said else change.legality, *change.caveats)))
    return f"{change.reason} ({notes})" if notes else change.reason


def counts(trials: TrialCounts) -> str:
    outcomes = ", ".join(f"{count} {outcome.replace('-', ' ')}" for outcome, count in trials.outcomes.items())
    reused = f", {trials.reused} of them from the journal" if trials.reused else ""
    total = counted(trials.new + trials.reused, "trial")
    together = ", several to a trial" if trials.distinct > trials.outcomes.get("timed", 0) else ""
    return f"{total}{reused}: {outcomes}; {counted(trials.distinct, 'distinct variant')} timed{together}."


def compared(check: CheckSummary) -> str:
    files = f" and {', '.join(check.files[:5])}" if check.files else ""
    numbers, lines = counted(check.numbers, "number"), counted(check.lines, "line")
    sentences = [f"The check compared {numbers} in {lines} of output{files}."]
    if check.rtol:
        sentences.append(f"Floating-point numbers may differ by a relative {check.rtol:g}.")
        if (largest := check.largest_difference) is not None:
            where = ", in digits that are not printed and that rounding alone moves further" * (
                largest > check.rtol
            )
            sentences.append(f"The largest difference seen was {largest:.1e}{where}.")
    elif check.spread:
        sentences.append(
            f"Digits that the original does not print vary between its runs, by a relative {check.spread:.1e} at "
            "most, so they were compared within that spread."
        )
    elif check.full_values:
        sentences.append(
            f"It held {counted(check.full_values, 'floating-point value')} to every bit, printed or not."
        )
    elif check.digits:
        rest = "" if check.tolerance else " For the rest it relies on the object code."
        sentences.append(f"It saw only the printed digits, {check.digits} at most.{rest}")
    return " ".join(sentences)


def precedents(suggestion: Suggestion) -> str:
    """It gives no factor, since none was measured on this loop."""
    parts = (
        f"faster in {suggestion.helped} of {counted(suggestion.tried, 'tuning')}" if suggestion.tried else "",
        f"made in {counted(suggestion.commits, 'commit')}" if suggestion.commits else "",
    )
    return "; ".join(filter(None, parts))


def _assignments(values: Mapping[str, str]) -> str:
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())


def _delivered(delivery: Delivery, *, is_done: bool) -> Iterator[str]:
    shown = dict.fromkeys(re.sub(r"^([^/]+/[^/]+/).*", r"\1", name) for name in delivery.added)
    added = ", ".join(name for name in shown if not name.endswith(".gitignore"))
    edits, adds = ("Edited", "Added") if is_done else ("`hotloop apply` edits", "`hotloop apply` adds")
    if delivery.edited:
        yield f"{edits} {', '.join(delivery.edited)}." + (
            "" if is_done else f" See {near(delivery.patch or '')}."
        )
    if added:
        yield f"{adds} {added}."
    if delivery.build:
        yield f"No build file could take the settings. Build with {delivery.build} instead. {delivery.proof}"
    elif delivery.proof:
        yield f"Build as usual, with `{delivery.command.strip()}`. {delivery.proof}"
    if delivery.changed:
        more = f" and {len(delivery.changed) - 1} more" if delivery.changed[1:] else ""
        yield (
            f"But {delivery.changed[0]}{more} changed after the tuning. The edit was proven with the files as they "
            "are now, and the gain was measured with the old ones."
        )
    if delivery.native:
        yield f"One marked line of {delivery.native} ties the program to the processor that builds it."
    if delivery.train:
        yield f"When the sources change, {delivery.train} trains the profile again."
    if delivery.failure:
        yield f"No edit of the build could be proven, so the gain needs one by hand: {delivery.failure}"


def settings_to_keep(result: Tuning | Applied) -> list[str]:
    """What the gain needs beyond the source patch."""
    delivery, is_done = result.delivery or Delivery(), isinstance(result, Applied)
    lines = list(_delivered(delivery, is_done=is_done))
    if result.instructions and not (result.delivery or is_done):
        lines.append("`hotloop apply` puts the compiler settings into your build files. To do that by hand:")
    if not delivery.proof:
        lines += result.instructions
    elif result.flags:
        lines.insert(0, f"Flags: {shlex.join(result.flags)}")
    if delivery.env_file:
        lines.append(f"Before each run: . {delivery.env_file}  (it sets {_assignments(result.env)})")
    elif result.env:
        lines.append(f"Run with: export {_assignments(result.env)}")
    return [*lines, *([f"Set your knobs to: {_assignments(result.knobs)}"] if result.knobs else [])]
