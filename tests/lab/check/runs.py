"""Stand-ins for runs of a program, on a simulated clock."""

import itertools
import random
from dataclasses import dataclass, field
from pathlib import Path

from hotloop.lab.check.learning import learn
from hotloop.lab.check.output import Output
from hotloop.project.loading import load_project


@dataclass(frozen=True)
class Moment:
    """What one run sees. `time` repeats under the jumping clock, and `luck` never does."""

    number: int
    jumping: bool
    time: float
    other_time: float
    luck: random.Random
    pid: int
    root: Path


@dataclass
class Program:
    """`prints(moment)` gives standard output, or a mapping of file names to contents with "" for it."""

    folder: Path
    prints: object
    settings: str = ""
    runs: list = field(default_factory=list)
    _numbers: object = field(default_factory=itertools.count)

    @property
    def project(self):
        (self.folder / "hotloop.yaml").write_text(f"build: make\nrun: ./app\n{self.settings}")
        return load_project(self.folder)

    def run(self, jumping=False, prints=None, status=0):
        number = next(self._numbers)
        luck, root = random.Random(number), self.folder / f"copy{number:04}"
        times = (31.4375, 44.015625) if jumping else (luck.uniform(0.2, 0.4), luck.uniform(0.1, 0.2))
        written = (prints or self.prints)(Moment(number, jumping, *times, luck, 4000 + number, root))
        contents = written if isinstance(written, dict) else {"": written}
        contents = {name: text.encode() if isinstance(text, str) else text for name, text in contents.items()}
        stdout = contents.pop("", b"")
        root.mkdir()
        for name, content in contents.items():
            (root / name).write_bytes(content)
        self.runs.append(jumping)
        files = {name: root / name for name in contents}
        return Output(status, stdout, b"", files, root, frozenset([4000 + number]), 0.7)

    def printing(self, text):
        return self.run(prints=lambda _: text)

    def learn(self, **options):
        return learn(self.project, self.run, **options)
