"""Plants hotloop's own rewrites of any source files in a git history, and counts those that `mine` recognises.

    python -m benchmarks.mining path/to/kernel.c path/to/solver.f90

Each commit is one legal change, and the next takes it back. Headers beside a file are committed with it.
"""

import argparse
import random
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from hotloop.lab.progress import SILENT
from hotloop.lab.system.git import Repository
from hotloop.learning.changes import steps_of
from hotloop.learning.mining.history import mine
from hotloop.source.emit.files import rewritten
from hotloop.source.ir.program import Program, Reading
from hotloop.source.mutations import Mutation, find_mutations
from hotloop.source.unbuilt import is_source, read_unbuilt


def _commit(folder: Path, subject: str) -> None:
    git = "git", "-C", folder, "-c", "user.name=mining", "-c", "user.email=mining@example.invalid"
    subprocess.run([*git, "add", "--all"], check=True)
    subprocess.run([*git, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "-m", subject], check=True)


def _sample(mutations: Sequence[Mutation], draw: random.Random) -> Iterator[Mutation]:
    """One of each kind."""
    by_kind = defaultdict(list)
    for mutation in mutations:
        by_kind[mutation.kind].append(mutation)
    return (draw.choice(alike) for alike in by_kind.values())


def plant(files: Sequence[Path], folder: Path, seed: int) -> list[Mutation]:
    """A commit's subject is its mutation's place in the list."""
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    planted, draw = [], random.Random(seed)
    for number, file in enumerate(files):
        (home := folder / str(number)).mkdir()
        for other in filter(is_source, file.parent.iterdir()):
            shutil.copyfile(other, home / other.name)
        _commit(folder, "add")
        path = home / file.name
        (source,) = read_unbuilt([path])
        for mutation in _sample(find_mutations(Program((Reading(source),)), source.file).mutations, draw):
            path.write_bytes(rewritten(source, mutation.edits))
            _commit(folder, str(len(planted)))
            planted.append(mutation)
            path.write_bytes(source.text)
            _commit(folder, "take back")
    return planted


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        planted = plant(options.files, Path(scratch), options.seed)
        mined, _ = mine(Repository(Path(scratch)), "HEAD", 10**6, 1, SILENT)
    named = {
        commit.subject: {step for it in commit.kernels for change in it.changes for step in steps_of(change)}
        for commit in mined.commits
    }
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for number, mutation in enumerate(planted):
        found, steps = named.get(str(number), set()), set(steps_of(mutation.title))
        for row in (mutation.kind, "all"):
            counts[row].update(planted=1, recognised=int(mutation.kind in found), exact=int(found == steps))
        if found != steps:
            print(f"{Path(mutation.file).name}:{mutation.line}: {mutation.title}: found {sorted(found)}")
    print(
        "\n| kind | planted | its kind was recognised | all its steps, and no other |\n| --- | --- | --- | --- |"
    )
    for kind, count in sorted(counts.items(), key=lambda item: (item[0] == "all", item[0])):
        print(f"| {kind} | {count['planted']} | {count['recognised']} | {count['exact']} |")


if __name__ == "__main__":
    main()
