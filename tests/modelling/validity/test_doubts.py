from types import SimpleNamespace

import pytest

from hotloop.lab.calltimes.paths import CallTimes
from hotloop.modelling.measuring.table import Table
from hotloop.modelling.validity.doubts import measuring_doubts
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
