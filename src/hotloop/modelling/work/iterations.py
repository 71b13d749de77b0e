"""How many iterations a main loop makes, where no one parameter says so."""

from hotloop.modelling.fitting.fitter import ANY, Fit
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.measurement.table import Table
from hotloop.modelling.work.calibration import COUNTS, CalibrationPoint, calibrated
from hotloop.modelling.work.counts import CLOSE, fit_counts
from hotloop.modelling.work.power_laws import logarithm, power_law
from hotloop.results.modelling.models import TOTAL

ITERATIONS = "main-loop iterations"
_ROUNDING = 0.5
"""Iterations. A last, shorter time step counts as a whole one."""


def iterations_model(table: Table) -> Fit | None:
    """From every run that reached its end, timed or counted."""
    made = {
        tuple(row.point.items()): Sample(row.point, (float(laps.iterations),))
        for row in (*table.counted, *table.rows)
        if (laps := row.readings[0].calls.laps)
    }
    if not made:
        return None
    series = Series(TOTAL, ITERATIONS, tuple(made.values()))
    basis = fit_counts(series, ANY, {})
    if (slow := logarithm(basis)) and power_law(basis).constant:
        basis = slow
    elif not basis.predictor or basis.misfit > CLOSE:
        basis = power_law(basis)
    measured = [
        CalibrationPoint(each.point, each.values, _ROUNDING / max(each.values[0], 1))
        for each in series.samples
    ]
    return calibrated(basis, series, measured, table.target, COUNTS)
