"""Models in the terminal, and the wording that the HTML report shares."""

from collections.abc import Sequence
from itertools import groupby

from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.modelling.models import Model, Models, describe

_ROWS = 15
_LONGEST = 50
_MOST_WARNINGS = 12
_LEAST_GROWTH = 0.01


def amount(value: float) -> str:
    """To three digits, without an exponent where that stays short."""
    return f"{float(f'{value:.3g}'):,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def predicted(model: Model) -> tuple[str, str]:
    """The value and its interval."""
    found = model.prediction
    return (amount(found.value), f"{amount(found.low)} to {amount(found.high)}") if found else ("", "")


def brief(region: str) -> str:
    """A long call path by its last two calls."""
    calls = region.split("->")
    return "->".join(["...", *calls[-2:]]) if len(region) > _LONGEST and len(calls) > 3 else region


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def by_metric(models: Models) -> list[tuple[str, list[Model]]]:
    return [(metric, list(group)) for metric, group in groupby(models.models, lambda model: model.metric)]


def headline(models: Models) -> list[str]:
    """The answer: what the target will cost, and where."""
    metric, group = by_metric(models)[0]
    parts = [model for model in group if not model.is_whole]
    whole = group[0] if group[0].is_whole or len(group) == 1 else None
    lines = []
    if whole and whole.prediction:
        value, interval = predicted(whole)
        lines.append(f"At {describe(models.at)}: {metric} {value} (95% interval {interval}).")
    if len(parts) > 1 and parts[0].prediction and parts[0].share:
        where = "there" if lines else f"at {describe(models.at)}"
        lines.append(
            f"The bottleneck {where} is {brief(parts[0].region)}, with {parts[0].share:.0%} of the {metric}."
        )
    return lines


def growing(models: Sequence[Model]) -> list[Model]:
    """Those whose share grows from the measured range to the target, the most first."""

    def growth(model: Model) -> float:
        return (
            0.0 if model.share is None or model.measured_share is None else model.share - model.measured_share
        )

    return sorted((model for model in models if growth(model) >= _LEAST_GROWTH), key=growth, reverse=True)[:5]


def cautions(models: Models) -> list[str]:
    """Each warning once, after the regions that it is about."""
    several = len(by_metric(models)) > 1
    regions: dict[str, list[str]] = {}
    for model in models.models:
        for warning in model.warnings:
            regions.setdefault(warning, []).append(
                brief(model.region) + (f" ({model.metric})" if several else "")
            )
    lines = list(models.warnings)
    for warning, names in regions.items():
        who = ", ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more"
        lines.append(warning if len(names) == len(models.models) else f"{who}: {warning}")
    return lines


def print_models(models: Models, answer: Sequence[str] | None = None) -> None:
    """`answer` stands in for the headline."""
    out = console()
    answer = headline(models) if answer is None else answer
    for line in answer:
        out.print(line, style="bold")
    for number, (metric, group) in enumerate(by_metric(models)):
        if number or answer:
            out.print()
        _print_metric(metric, group, models)
    lines = cautions(models)
    if lines or models.notes or models.report:
        out.print()
    for line in lines[:_MOST_WARNINGS]:
        out.print(f"Warning: {line}", style="yellow")
    if len(lines) > _MOST_WARNINGS:
        out.print(f"{len(lines) - _MOST_WARNINGS} more warnings are in --json and the report.")
    for line in (*models.notes, *([f"Report: {models.report}"] if models.report else [])):
        out.print(line)


def _print_metric(metric: str, group: list[Model], models: Models) -> None:
    out = console()
    numbers = [*([metric, "95% interval"] if models.at else []), *(["share"] if len(group) > 1 else [])]
    rows = [
        (
            *(predicted(model) if models.at else ()),
            *([percent(model.share)] if len(group) > 1 else []),
            brief(model.region),
            model.formula + "".join(f"  ({note})" for note in model.notes),
        )
        for model in group[:_ROWS]
    ]
    print_table(
        out, (*numbers, "region", "formula" if models.at else f"formula for {metric}"), rows, len(numbers)
    )
    if len(group) > _ROWS:
        out.print(f"{len(group) - _ROWS} cheaper regions are in --json and the report.")
    if rising := growing(group):
        out.print(f"\nShares that grow fastest from {describe(models.nearest)}:")
        for model in rising:
            out.print(
                f"  {percent(model.measured_share):>6} to {percent(model.share):>6}  {brief(model.region)}"
            )
