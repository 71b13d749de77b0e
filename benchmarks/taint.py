"""Checks the LLVM method of `hotloop taint` against the count method, on any folders that hold a hotloop.yaml.

    python benchmarks/taint.py --out results FOLDER...
    python benchmarks/taint.py --out results --again llvm --differences FOLDER...

A pair is a loop and a parameter that decides its trips. The true pairs are those that the count method finds. Loops
are matched by file and line, and those that only one method saw run are counted apart. Results are kept under --out.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import hotloop
from hotloop.results.modelling.taint import VERSION, Taint
from hotloop.results.storage import documents

METHODS = ("counts", "llvm")
Place = tuple[str, int]
Pair = tuple[Place, str]


@dataclass(frozen=True)
class Analysed:
    taint: Taint
    seconds: float


@dataclass(frozen=True)
class Agreement:
    found: set[Pair]
    missed: set[Pair]
    extra: set[Pair]
    unmatched: set[Place]
    """Loops with a parameter, which the other method does not have as run."""

    def cells(self) -> list[str]:
        true = len(self.found) + len(self.missed)
        shares = (f"{len(pairs)} ({len(pairs) / max(true, 1):.1%})" for pairs in (self.found, self.extra))
        return [str(true), *shares, str(len(self.unmatched))]


def parameters_by_place(taint: Taint) -> dict[Place, set[str]]:
    places = defaultdict(set)
    for loop in taint.loops:
        if loop.parameters is not None:
            places[loop.file, loop.line].update(loop.parameters)
    return dict(places)


def agreement(oracle: Taint, tested: Taint) -> Agreement:
    """Parameters that the oracle could not vary, such as an undeclared number of ranks, are left out."""
    known = oracle.parameters.keys() - set(oracle.lost)
    ours, theirs = parameters_by_place(oracle), parameters_by_place(tested)
    true, said = (
        {(place, name) for place in ours.keys() & theirs.keys() for name in side[place] & known}
        for side in (ours, theirs)
    )
    unmatched = {place for place in ours.keys() ^ theirs.keys() if (ours | theirs)[place] & known}
    return Agreement(true & said, true - said, said - true, unmatched)


def analysed(folder: Path, method: str, out: Path, again: bool) -> Analysed:
    path = out / f"{folder.resolve().name}.{method}.json"
    if again or not path.exists():
        began = time.monotonic()
        taint = hotloop.taint(folder, method=method)
        documents.save(path, "taint-benchmark", VERSION, Analysed(taint, time.monotonic() - began))
    return documents.load(path, "taint-benchmark", VERSION, Analysed)


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    print(
        "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)), end="\n\n"
    )


def print_parameters(name: str, results: dict[str, Analysed]) -> None:
    """As in the Perf-Taint paper: functions / loops."""
    names = list(results["counts"].taint.parameters)
    rows = []
    for method, result in results.items():
        taint = result.taint
        constant = sum(not (each.own or each.unknown) for each in taint.functions.values())
        rows.append(
            [
                method,
                f"{len(taint.functions)} / {len(taint.loops)}",
                *(f"{taint.parameters[each].functions} / {taint.parameters[each].loops}" for each in names),
                f"{constant / max(len(taint.functions), 1):.1%}",
                f"{result.seconds:.0f}",
            ]
        )
    print_table([name, "all", *names, "constant functions", "seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument(
        "--again", action="append", default=[], choices=METHODS, help="do not reuse its results"
    )
    parser.add_argument("--differences", action="store_true", help="list each pair and loop that differs")
    arguments = parser.parse_args()
    rows = []
    for folder in arguments.folders:
        name = folder.resolve().name
        try:
            results = {
                each: analysed(folder, each, arguments.out, each in arguments.again) for each in METHODS
            }
        except hotloop.HotloopError as error:
            print(f"{name}: {error}\n")
            continue
        print_parameters(name, results)
        agreed = agreement(results["counts"].taint, results["llvm"].taint)
        rows.append([name, *agreed.cells()])
        if arguments.differences:
            for label, pairs in (("missed", agreed.missed), ("extra", agreed.extra)):
                print(
                    "".join(f"{label} {file}:{line} {each}\n" for (file, line), each in sorted(pairs)), end=""
                )
            print("".join(f"unmatched {file}:{line}\n" for file, line in sorted(agreed.unmatched)))
    print_table(["program", "true pairs", "found", "extra", "loops not matched"], rows)


if __name__ == "__main__":
    main()
