from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from hotloop.lab.calltimes.paths import CallTimes
from hotloop.modelling.measurement.table import Table
from hotloop.modelling.validity.caveats import doubted, measuring_doubts
from hotloop.results.modelling.forecast import HeldOut
from hotloop.results.modelling.models import Prediction
from hotloop.results.modelling.run_journal import Order, RunRecord


@pytest.mark.parametrize(
    ("wall", "queued", "is_busy"), [(1, 0.4, True), (1, 0.05, False), (0.01, 0.003, False)]
)
def test_runs_that_waited_for_a_processor_are_reported(wall, queued, is_busy):
    experiment = SimpleNamespace(loop=None, probes=None, taint=None, settings=dict)
    table = Table(
        experiment, [RunRecord(Order(()), wall, wall, calls=CallTimes(queued=queued))], at={"n": "1"}
    )
    assert table.rows[0].wall == pytest.approx(wall - queued)
    assert any("machine was busy" in doubt for doubt in measuring_doubts(table)) == is_busy


@dataclass(frozen=True)
class Total:
    prediction: Prediction
    warnings: tuple = ()


@pytest.mark.parametrize(("seconds", "high", "warnings"), [(1.4, 110, 0), (1.8, 180, 1)])
def test_only_a_test_run_outside_its_own_interval_widens_that_at_the_target(seconds, high, warnings):
    held_out = HeldOut({"n": 1}, seconds, Prediction(1, 0.7, 1.5), 1 / seconds - 1)
    found = doubted(Total(Prediction(100, 90, 110)), held_out)
    assert (found.prediction.high, len(found.warnings)) == (pytest.approx(high), warnings)
