"""Runs one benchmark and writes its result file, or writes the page of figures from those files."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.tables import RESULTS
from hotloop.errors import HotloopError

NAMES = (
    "tune",
    "loop",
    "noise",
    "in-place",
    "findings",
    "predictions",
    "fitting",
    "taint",
    "survey",
    "kernels",
    "topics",
    "page",
)
"""Each is a module with `add_arguments` and `run`."""


def main(arguments: list[str]) -> int:
    top = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    top.add_argument("name", choices=NAMES, help="`NAME --help` describes one")
    name = top.parse_args(arguments[:1]).name
    module = import_module(f"benchmarks.{name.replace('-', '_')}")
    parser = argparse.ArgumentParser(
        f"{top.prog} {name}", description=module.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--results", type=Path, default=RESULTS, metavar="DIR", help="of the result files")
    module.add_arguments(parser)
    try:
        module.run(parser.parse_args(arguments[1:]))
    except HotloopError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
