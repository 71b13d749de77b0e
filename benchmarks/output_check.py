"""Times the output check on about 15 MB of output: `python benchmarks/output_check.py`."""

import time
from pathlib import Path

from hotloop.lab.check.calibration.conditions import SCALE
from hotloop.lab.check.capture.output import Output
from hotloop.lab.check.output_check import OutputCheck
from hotloop.project.model import Project

LINES = 200_000


def output(rows: bytes, seconds: float) -> Output:
    text = rows.replace(b"TIME", b"%.4f" % seconds) + b"total time %.4f s\n" % seconds
    return Output(0, text, b"", {}, Path("/copy"), frozenset(), 1.0)


def measure(name: str, ending: bytes) -> None:
    row = b"step %8d energy %.15e mass %.9e %s\n"
    rows = b"".join(row % (step, step / 7, step / 3, ending) for step in range(LINES))
    by_scale = {None: output(rows, 0.5), 1: output(rows, 31.25), SCALE: output(rows, 31.25 * SCALE)}
    later = output(rows, 0.25)
    start = time.process_time()
    check = OutputCheck(
        Project(Path(), Path(), "", ""), lambda asked: by_scale[asked.clock and asked.clock.scale]
    )
    learned = time.process_time()
    verdict = check.judge(later).complaint or "right"
    judged = time.process_time()
    print(
        f"{name}, {len(rows) / 1e6:.0f} MB: learn {learned - start:.1f} s, judge {judged - learned:.1f} s, {verdict}"
    )


if __name__ == "__main__":
    measure("one timing", b"settled")
    measure("a timing on every line", b"took TIME s")
