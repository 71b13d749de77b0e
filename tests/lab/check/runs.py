"""Stand-ins for runs of a program, on a simulated machine."""

import itertools
import random
import struct
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from hotloop.lab.check.calibration.conditions import FAKE_HOST, PLAIN, STRETCH, Conditions
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.output_check import OutputCheck
from hotloop.project.loading import load_project


@dataclass
class Moment:
    """What one run sees. `luck` differs in every run."""

    number: int
    conditions: Conditions
    luck: random.Random
    root: Path
    printed: list = field(default_factory=list)

    def __post_init__(self):
        self.stretch = STRETCH if self.conditions.paused else 1
        self.is_slow = self.conditions.is_slow
        self.pid = 4000 + 50 * self.number
        self.time, self.other_time = self.duration(0), self.duration(1)

    def duration(self, timer):
        """By a clock that the fake one replaces."""
        clock = self.conditions.clock
        if clock is None:
            return self.hidden_duration()
        jump = random.Random(f"{clock.pattern} {timer}").randrange(96, 193)
        return jump * clock.scale * (0.25 if clock.step is None else clock.step / 144)

    def hidden_duration(self):
        return self.luck.uniform(0.2, 0.4) * self.stretch

    def date(self, form):
        clock = self.conditions.clock
        shift = (
            timedelta(days=400 + 33 * clock.number, seconds=3661)
            if clock
            else timedelta(seconds=-self.number)
        )
        return (datetime.now() + shift).strftime(form)

    @property
    def host(self):
        return FAKE_HOST if self.conditions.elsewhere else f"node-{'abc'[self.number % 3]}{self.number}"

    @property
    def core(self):
        return self.conditions.clock.core if self.conditions.elsewhere else self.luck.randrange(2)

    @property
    def kilobytes(self):
        ballast = self.conditions.clock.ballast if self.conditions.elsewhere else 0
        return self.luck.randrange(9000, 9300) + 1024 * ballast

    def show(self, value, form=".6f"):
        """Prints a number so that its full value is taken."""
        self.printed.append(value)
        return format(value, form)

    def rounded(self, value, error):
        """A value that rounding up or down moves by so much."""
        return value + error * {"up": 1, "down": -0.7, None: 0}[self.conditions.rounding]


@dataclass
class Program:
    """`prints(moment)` gives standard output, or a mapping of file names to contents with "" for it."""

    folder: Path
    prints: object
    settings: str = ""
    seed: int = 0
    has_threads: bool = False
    runs: list = field(default_factory=list)
    _numbers: object = field(default_factory=itertools.count)

    @property
    def project(self):
        (self.folder / "hotloop.yaml").write_text(f"build: make\nrun: ./app\n{self.settings}")
        return load_project(self.folder)

    def run(self, conditions=PLAIN, prints=None, status=0):
        number = next(self._numbers)
        root = self.folder / f"copy{number:04}"
        moment = Moment(number, conditions, random.Random(f"{self.seed} {number}"), root)
        written = (prints or self.prints)(moment)
        contents = written if isinstance(written, dict) else {"": written}
        contents = {name: text.encode() if isinstance(text, str) else text for name, text in contents.items()}
        stdout = contents.pop("", b"")
        for name, content in contents.items():
            root.mkdir(exist_ok=True)
            (root / name).write_bytes(content)
        self.runs.append(conditions)
        files = {name: root / name for name in contents}
        printed = struct.pack(f"{len(moment.printed)}d", *moment.printed)
        return RunOutput(
            status,
            stdout,
            b"",
            files,
            root,
            frozenset([moment.pid]),
            0.7 * moment.stretch,
            printed,
            2,
            1,
            self.has_threads,
        )

    def printing(self, text):
        return self.run(prints=lambda _: text)

    def learn(self, **options):
        return OutputCheck(self.project, self.run, **options)
