"""Result files. Each is one table with its method, and each row says where and when it was measured."""

import datetime
import os
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from hotloop.results.storage import documents

RESULTS = Path(__file__).with_name("results")
VERSION = 1


@dataclass(frozen=True)
class Ratio:
    """A speed-up, with its 95% interval if it has one."""

    estimate: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        interval = f" ({self.low:.2f} to {self.high:.2f})" if self.low else ""
        return f"{self.estimate:.2f}{interval}"


Cells = dict[str, str | Ratio | None]


@dataclass(frozen=True)
class Origin:
    commit: str
    date: str
    machine: str
    load: float | None = None
    """The machine's load average, the benchmark included."""


@dataclass(frozen=True)
class Row:
    cells: Cells
    measured: Origin
    details: dict[str, object] = field(default_factory=dict)
    """Kept in the file, and not shown on the page."""
    remark: str = ""
    """What a reader must know of this measurement. It is written by hand, and goes when the row is replaced."""


@dataclass(frozen=True)
class Table:
    section: str
    title: str
    method: str
    command: str
    key: tuple[str, ...]
    """The columns that tell one row from another."""
    means_by: tuple[str, ...] | None = None
    """If given, rows that agree in these columns get a geometric mean of each speed-up."""
    headline: str = ""
    """If given, the README repeats the gains of its first set of searches under these words."""
    rows: tuple[Row, ...] = ()

    def key_of(self, cells: Cells) -> tuple[object, ...]:
        return tuple(cells[column] for column in self.key)


def load(path: Path) -> Table:
    return documents.load(path, "benchmark", VERSION, Table)


def save(path: Path, table: Table) -> None:
    documents.save(path, "benchmark", VERSION, table)


@dataclass(frozen=True)
class ResultFile:
    """Rows are saved one by one, so a benchmark that is stopped loses only the row at hand."""

    path: Path
    table: Table

    def _rows(self) -> Sequence[Row]:
        return load(self.path).rows if self.path.exists() else ()

    def has(self, cells: Cells) -> bool:
        return any(self.table.key_of(row.cells) == self.table.key_of(cells) for row in self._rows())

    def add(self, cells: Cells, origin: Origin | None = None, **details: object) -> None:
        """It replaces the row with the same key."""
        rows = [*self._rows(), Row(cells, origin or here_and_now(), details)]
        save(
            self.path, replace(self.table, rows=tuple({self.table.key_of(r.cells): r for r in rows}.values()))
        )
        print(" | ".join(str(cell) for cell in cells.values() if cell), flush=True)


def _printed(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@cache
def commit_of(python: str = sys.executable) -> str:
    """Of the hotloop that this Python imports. One that is installed from a wheel gives its release."""
    asked = "import hotloop, importlib.metadata as m; print(m.version('hotloop'), hotloop.__path__[0])"
    release, package = _printed(python, "-c", asked).split(maxsplit=1)
    git = "git", "-C", package
    if not _printed(*git, "ls-files", "__init__.py"):
        return f"release {release}"
    is_edited = bool(_printed(*git, "status", "--porcelain", "."))
    return _printed(*git, "rev-parse", "--short", "HEAD") + " with uncommitted edits" * is_edited


@cache
def _machine() -> str:
    about = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", about)
    vectors = " with AVX-512" if " avx512f" in about else " with AVX2" if " avx2" in about else ""
    kind = "virtual cores" if " hypervisor" in about else "cores"
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    compiler = f"gcc {_printed('gcc', '-dumpfullversion')}"
    return f"{os.cpu_count()} {kind} of {model[1] if model else platform.machine()}{vectors}, {system}, {compiler}"


def here_and_now() -> Origin:
    return Origin(commit_of(), datetime.date.today().isoformat(), _machine(), round(os.getloadavg()[0], 1))
