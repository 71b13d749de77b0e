"""Screens measurements that already exist."""

from dataclasses import replace

from hotloop.errors import InputError
from hotloop.modelling.fitting.measurements import Measurements, Series
from hotloop.modelling.screening.features import Timed
from hotloop.modelling.screening.relevance import LEAST_RUNS, judge
from hotloop.modelling.screening.screener import GOOD_ENOUGH
from hotloop.results.modelling.models import TOTAL
from hotloop.results.modelling.screening import Screening


def screen_past(name: str, measured: Measurements) -> Screening:
    series = max(measured.series, key=_prominence)
    values = [(sample.point, value) for sample in series.samples for value in sample.values]
    runs = [Timed(point, value) for point, value in values if value > 0]
    if len(runs) < LEAST_RUNS:
        raise InputError(
            f"{name}: {len(runs)} runs with a value above 0 are too few; {LEAST_RUNS} are needed"
        )
    found = judge(runs)
    warnings = [*measured.warnings, *series.warnings]
    if len(runs) < len(values):
        warnings.append(f"{len(values) - len(runs)} runs with a value of 0 or less were left out")
    if found.irrelevant and found.resolution > GOOD_ENOUGH:
        warnings.append(f"with these runs an effect below {found.resolution:.0%} may have been missed")
    which = [f"Screened on {series.metric} of {series.region}."] if len(measured.series) > 1 else []
    return replace(found, warnings=tuple(warnings), notes=(*measured.notes, *which))


def _prominence(series: Series) -> tuple[bool, bool, float]:
    """Time before other metrics, and the whole run before its costliest part."""
    is_time = "time" in series.metric.lower()
    return is_time, series.region == TOTAL, is_time * sum(sum(sample.values) for sample in series.samples)
