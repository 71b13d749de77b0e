import pytest

from hotloop.errors import ProgramError
from hotloop.lab.check.capture.timer import read_timer
from tests.lab.check.runs import Program


def timed(tmp_path, settings, printed):
    program = Program(tmp_path, lambda _: printed, settings)
    return read_timer(program.project, program.run())


@pytest.mark.parametrize(
    ("settings", "printed", "seconds"),
    [
        (r"time: 'took (\S+)'", "took 9\ntook 1.5D-01 s", 0.15),
        (r"time: 'real\s+(\S+)'", "real 1m2.5s", 62.5),
        (r"rate: 'FOM = (\S+)'", "FOM = 4.0", 0.25),
        (r"time: {match: 't=(\S+)', file: '*.log'}", {"": "t=1", "a.log": "t=2"}, 2),
    ],
)
def test_reads_the_timer(tmp_path, settings, printed, seconds):
    assert timed(tmp_path, settings, printed) == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        (
            "all done",
            "hotloop.yaml:3: 'time' matched nothing in the program's output. Its last lines were:\n  all",
        ),
        ("took 0.00", "too short"),
        ("took ****", "no usable time"),
    ],
)
def test_explains_a_timer_that_cannot_be_read(tmp_path, printed, message):
    with pytest.raises(ProgramError, match=message):
        timed(tmp_path, r"time: 'took (\S+)'", printed)
