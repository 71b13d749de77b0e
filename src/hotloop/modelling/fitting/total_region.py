"""Finds the region that stands for the whole run, and so must not be added to the others."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from hotloop.modelling.fitting.measurements import Series
from hotloop.results.modelling.models import TOTAL

_WHOLE = {"total", "tot", "overall", "whole", "all", "gesamt", "wall", "elapsed"}
_OUTERMOST = {"main", "program"}
_SLACK = 0.1


def whole_regions(every: Sequence[Series]) -> dict[str, str]:
    """For each metric that has one."""
    by_metric = defaultdict(list)
    for series in every:
        by_metric[series.metric].append(series)
    found = {metric: _whole(group) for metric, group in by_metric.items()}
    return {metric: region for metric, region in found.items() if region}


def _whole(group: Sequence[Series]) -> str | None:
    """A name is not enough: `total_force` may be one function, and `main` may be without its callees."""
    if any(series.region == TOTAL for series in group):
        return TOTAL
    for series in group:
        words = set(re.findall(r"[a-z]+", series.region.lower()))
        if words & (_WHOLE | _OUTERMOST) and "->" not in series.region:
            parts = _others_over(series, group)
            least = 0.0 if words & _WHOLE else 1 - 2 * _SLACK
            if parts and all(least < part <= 1 + _SLACK for part in parts):
                return series.region
    return None


def _others_over(series: Series, group: Sequence[Series]) -> list[float]:
    """At each of its points, the sum of the other regions as a share of it."""
    sums: dict[tuple[object, ...], float] = defaultdict(float)
    for sample in (sample for other in group if other is not series for sample in other.samples):
        sums[tuple(sample.point.values())] += fmean(sample.values)
    return [sums[tuple(s.point.values())] / mean for s in series.samples if (mean := fmean(s.values))]
