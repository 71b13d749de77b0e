"""Tunes any folders that hold a hotloop.yaml, re-measures each result, and compares with other tuners.

    python benchmarks/tune.py --out results FOLDER...
    python benchmarks/tune.py --out results --existing FOLDER...
    python benchmarks/tune.py --out results --budgets 30s,5m --tools hotloop,opentuner,random \\
        --opentuner /path/to/venv/bin/python FOLDER...
    python benchmarks/tune.py --out passes --budgets 3m --seeds 8 \\
        --tune-options='--space passes --search genetic' examples/subset-sum

Each finished step is a file under --out, so the same command goes on where it stopped. With no folder it
only prints the tables.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import peers
from remeasure import Measured, recipe_handed_over, remeasure, summarise

from hotloop.errors import HotloopError, InputError
from hotloop.lab.bench import open_bench
from hotloop.project.durations import parse_duration
from hotloop.project.loading import load_project
from hotloop.results.storage import documents
from hotloop.results.tuning.result import Tuning, load_tuning, stored_tunings

TOOLS = ("hotloop", "opentuner", "random")


@dataclass(frozen=True)
class Entry:
    program: str
    tool: str
    budget: float
    seed: int
    trials: int
    changes: tuple[str, ...]
    tuning: Tuning | None = None
    measured: Measured | None = None

    @property
    def is_confirmed(self) -> bool:
        return self.tuning is not None and self.tuning.verdict == "faster"

    @property
    def is_contradicted(self) -> bool:
        """The plain runs' interval lies wholly below that of a confirmed gain."""
        return self.is_confirmed and self.measured.high < self.tuning.speedup.low


@dataclass(frozen=True)
class PeerSearch:
    steps: list[peers.Step]


def _path(out: Path, program: str, tool: str, budget: float, seed: int) -> Path:
    return out / f"{program}.{tool}.{budget:g}s.{seed}.entry.json"


def _load(path: Path) -> Entry:
    return documents.load(path, "benchmark-entry", 1, Entry)


def _save(path: Path, entry: Entry) -> None:
    documents.save(path, "benchmark-entry", 1, entry)


def _tune(folder: Path, budget: float, seed: int, options: str, python: str) -> Tuning:
    command = [python, "-m", "hotloop", "tune", str(folder), "--json", "--fresh", "--no-evidence"]
    command += ["--budget", f"{budget:g}s", "--seed", str(seed), *shlex.split(options)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise InputError(
            json.loads(done.stdout)["error"]["message"] if done.stdout else "hotloop tune failed"
        )
    return _latest(folder)


def _latest(folder: Path) -> Tuning:
    if not (stored := stored_tunings(folder)):
        raise InputError("there is no result to re-measure: run `hotloop tune` there first")
    return load_tuning(stored[-1])


def with_hotloop(folder: Path, budget: float, seed: int, given: argparse.Namespace) -> None:
    existing = _latest(folder) if given.existing else None
    budget = round(existing.seconds.budget or existing.seconds.total) if existing else budget
    path = _path(given.out, folder.name, "hotloop", budget, seed)
    if not path.exists() or (existing and _load(path).tuning != existing):
        tuning = existing or _tune(folder, budget, seed, given.tune_options, given.python)
        changes = tuple(change.title for change in tuning.changes)
        _save(path, Entry(folder.name, "hotloop", budget, seed, tuning.trials.new, changes, tuning))
    entry = _load(path)
    if entry.measured or given.no_remeasure:
        return
    measured = Measured()
    if entry.is_confirmed:
        with open_bench(load_project(folder)) as bench:
            measured = remeasure(bench, recipe_handed_over(bench, entry.tuning), given.precision, given.limit)
    _save(path, replace(entry, measured=measured))


def with_peer(folder: Path, tool: str, seed: int, given: argparse.Namespace) -> None:
    """One search for the longest budget. Its best so far stands for each shorter one."""
    paths = {budget: _path(given.out, folder.name, tool, budget, seed) for budget in given.budgets}
    if all(path.exists() for path in paths.values()):
        return
    longest = max(given.budgets)
    log = given.out / f"{folder.name}.{tool}.{longest:g}s.{seed}.steps.json"
    with open_bench(load_project(folder)) as bench:
        union = peers.peer_space(bench)
        if not log.exists():
            steps = peers.search(bench, union, tool, longest, seed, given.opentuner)
            documents.save(log, "benchmark-steps", 1, PeerSearch(steps))
        steps = documents.load(log, "benchmark-steps", 1, PeerSearch).steps
        known: dict[peers.Point, Measured] = {}
        for budget, path in paths.items():
            if not path.exists():
                best = peers.best_after(steps, budget)
                if best not in known:
                    known[best] = remeasure(bench, union.realise(best), given.precision, given.limit)
                trials = sum(0 < step.at <= budget for step in steps)
                changes = tuple(choice.option for choice in best)
                _save(path, Entry(folder.name, tool, budget, seed, trials, changes, None, known[best]))


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (head, ["---"] * len(head), *rows)
    return "\n".join(
        f"| {' | '.join(str(cell).replace('|', chr(92) + '|') for cell in line)} |" for line in lines
    )


def _interval(speedup: Measured) -> str:
    return f"{speedup.estimate:.3f} ({speedup.low:.3f} to {speedup.high:.3f})"


def _remark(entry: Entry, precision: float) -> str:
    if not entry.measured or not entry.measured.pairs:
        return "" if entry.measured else "not yet"
    wide = "" if entry.measured.is_within(precision) else f", not within {precision:.0%}"
    contradicted = ", CONTRADICTS the verdict" if entry.is_contradicted else ""
    return f"{_interval(entry.measured)}, {entry.measured.pairs} pairs{wide}{contradicted}"


def tables(entries: Sequence[Entry], precision: float) -> str:
    own = [entry for entry in entries if entry.tuning]
    head = ("program", "budget", "seed", "trials", "verdict", "by tune", "by plain runs", "changes")
    rows = [
        (
            *(entry.program, f"{entry.budget:g} s", entry.seed, entry.trials, entry.tuning.verdict),
            *(_interval(entry.tuning.speedup), _remark(entry, precision), "; ".join(entry.changes)),
        )
        for entry in own
    ]
    parts = ["## hotloop's verdicts", _table(head, rows)]
    for budget in sorted({entry.budget for entry in own}):
        runs = [entry for entry in own if entry.budget == budget]
        mean = statistics.geometric_mean(e.tuning.speedup.estimate if e.is_confirmed else 1.0 for e in runs)
        parts.append(
            f"In {budget:g} s: {sum(e.is_confirmed for e in runs)} of {len(runs)} confirmed, "
            f"{sum(e.is_contradicted for e in runs if e.measured)} contradicted; "
            f"geometric mean by tune {mean:.3f}; median of {statistics.median(len(e.changes) for e in runs):g} changes."
        )
    return "\n\n".join((*parts, "## Gain against time spent, by plain runs", _gain_against_time(entries)))


def _gain_against_time(entries: Sequence[Entry]) -> str:
    """Over several seeds, the interval is that of their mean. No confirmed gain counts as 1."""
    cells: dict[tuple[str, float], dict[str, list[float]]] = {}
    for entry in entries:
        if entry.measured:
            column = cells.setdefault((entry.tool, entry.budget), {})
            column.setdefault(entry.program, []).append(entry.measured.estimate)
    columns = sorted(cells)
    programs = sorted({program for column in cells.values() for program in column})

    def cell(gains: list[float]) -> str:
        return _interval(summarise(gains)) if gains[1:] else f"{gains[0]:.3f}" if gains else ""

    def mean(column: dict[str, list[float]]) -> str:
        part = f" (of {len(column)})" if len(column) < len(programs) else ""
        return f"{statistics.geometric_mean(map(statistics.geometric_mean, column.values())):.3f}{part}"

    rows = [(program, *(cell(cells[key].get(program, [])) for key in columns)) for program in programs]
    rows.append(("geometric mean", *(mean(cells[key]) for key in columns)))
    return _table(("program", *(f"{tool}, {budget:g} s" for tool, budget in columns)), rows)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folders", nargs="*", type=lambda text: Path(text).resolve())
    add("--out", type=Path, required=True, help="a folder for one experiment's results")
    add("--budgets", default="5m", help="one or more, with commas (default: 5m)")
    add("--tools", default="hotloop", type=lambda text: text.split(","), help=f"of {', '.join(TOOLS)}")
    add("--seeds", type=int, default=1, help="how many searches of each program")
    add("--tune-options", default="", help="passed to hotloop tune")
    add("--python", default=sys.executable, help="a Python with another version of hotloop, to tune with")
    add("--existing", action="store_true", help="take each folder's latest result instead of tuning")
    add("--no-remeasure", action="store_true", help="leave re-measuring hotloop's results to a later call")
    add("--opentuner", default=sys.executable, help="the absolute path of a Python that has OpenTuner")
    add("--precision", type=float, default=0.05, help="the half-width that the interval must reach")
    add("--limit", default="5m", help="the longest that one re-measurement may take (default: 5m)")
    given = parser.parse_args()
    if not set(given.tools) <= set(TOOLS):
        parser.error(f"--tools takes {', '.join(TOOLS)}")
    if len({folder.name for folder in given.folders}) < len(given.folders):
        parser.error("results are stored by folder name, so no two folders may share one")
    try:
        given.budgets = sorted(map(parse_duration, given.budgets.split(",")))
        given.limit = parse_duration(given.limit)
    except HotloopError as error:
        parser.error(str(error))
    return given


def main() -> int:
    given = _arguments()
    failures = 0
    for folder in given.folders:
        try:
            for seed in range(given.seeds):
                for tool in given.tools:
                    print(f"{folder.name}: {tool}, seed {seed}", file=sys.stderr, flush=True)
                    if tool != "hotloop":
                        with_peer(folder, tool, seed, given)
                        continue
                    for budget in given.budgets:
                        with_hotloop(folder, budget, seed, given)
        except HotloopError as error:
            print(f"{folder}: {error}", file=sys.stderr)
            failures += 1
    print(tables([_load(path) for path in sorted(given.out.glob("*.entry.json"))], given.precision))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
