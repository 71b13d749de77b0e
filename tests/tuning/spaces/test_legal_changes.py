"""A knob can change what the source means, so a change is handed over only if it is offered with that knob too."""

from hotloop.lab.bench import open_bench
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.progress import SILENT
from hotloop.project.loading import load_project
from hotloop.tuning.domain import Choice
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.spaces.legal_changes import SourceChanges
from tests.projects import write_project

PROGRAM = """\
double a[64][64];
int main(void) {
    for (int j = 0; j < 7; j++)
        for (int i = 1; i < 7; i++) a[i][j] += a[i - 1][j + SHIFT];
}
"""


def test_a_knob_can_make_a_change_illegal(tmp_path):
    knobs = {"SHIFT": {"values": [0, 1], "default": 0}}
    write_project(tmp_path, {"a.c": PROGRAM}, build="gcc -DSHIFT={SHIFT} a.c", run="./a.out", knobs=knobs)
    with open_bench(load_project(tmp_path)) as bench:
        changes = SourceChanges(bench, TuneOptions(), Profile(0, 0, (), ()), SILENT, has_one_thread=False)
        swap = (Choice("a.c:3 loops", "interchange to i, j"),)
        assert changes.space.describe(swap)[0].legality == "assumed"
        assert changes.unsupported(swap, {}) == ()
        assert changes.unsupported(swap, {"SHIFT": "1"}) == swap
