"""The programs of tests/cases/rounding. Each prints six digits, and with an argument every bit."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from hotloop.lab.bench import open_bench
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import Recipe
from hotloop.project.loading import load_project
from tests.projects import write_project

CASES = Path(__file__).parents[2] / "cases" / "rounding"


@contextmanager
def bench_of(folder, command, **settings):
    """`command` ends with the source's name."""
    shutil.copy(CASES / command.split()[-1], folder)
    project = write_project(folder, build=f"{command} -o app -lm", run="./app", **settings)
    with open_bench(load_project(project)) as bench:
        yield bench


def with_flags(flags):
    return Recipe(compiler=CompilerSettings(flags=tuple(flags.split())))


def keeps_every_bit(bench, variant):
    original, other = (
        bench.run(each, "./app all").launch.stdout.read_bytes() for each in (bench.original, variant)
    )
    assert original.count(b"\n") > 100
    return original == other
