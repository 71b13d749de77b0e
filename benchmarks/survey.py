"""Times whole surveys of Fortran, with their peak memory, and fparser2's parse of a sample of the same files.

python benchmarks/survey.py [FOLDER...] [--lines 1e6,1e7] [--fparser PYTHON [--every 100]]

Only a folder's Fortran is copied and surveyed. With no folder, a generated program stands in. With --lines,
each folder is cut or repeated to about that size; copies are parsed like any other file.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from hotloop.source.ir.loops import Language
from hotloop.surveying.discovery import find_trees, language_of

_SMALL_INCLUDE = 100_000
_ROUTINE = """
  subroutine sweep{number}(u, v, n)
    integer, intent(in) :: n
    real(dp), intent(inout) :: u(n, n), v(n, n)
    integer :: i, j
    ! One step of a weighted Jacobi iteration.
    do j = 2, n - 1
      do i = 2, n - 1
        v(i, j) = {number}.5_dp * u(i, j) + 0.125_dp * (u(i - 1, j) + u(i + 1, j) &
                + u(i, j - 1) + u(i, j + 1))
      end do
    end do
    if (n > {number}) call sweep{callee}(v, u, n - 1)
  end subroutine
"""
_FPARSER = """
import json, logging, sys, time
from fparser.common.readfortran import FortranFileReader
from fparser.two.parser import ParserFactory
logging.disable()
parsed, start = 0, time.process_time()
for file in sys.argv[1:]:
    try:
        ParserFactory().create(std="f2008")(FortranFileReader(file, include_dirs=[]))
        parsed += 1
    except (Exception, SystemExit):
        pass
print(json.dumps([parsed, time.process_time() - start]))
"""


def generate(folder: Path) -> Path:
    folder.mkdir()
    for module in range(100):
        routines = "".join(_ROUTINE.format(number=number, callee=number // 2) for number in range(70))
        head = f"module grid{module}\n  implicit none\n  integer, parameter :: dp = kind(1d0)\ncontains"
        (folder / f"grid{module}.f90").write_text(f"{head}{routines}end module\n")
    return folder


def fortran_of(folder: Path) -> tuple[dict[str, int], list[str]]:
    """Its Fortran files with their lengths, and the files without a suffix, which they may include."""
    (tree,) = find_trees([folder])
    contents = ((file, (folder / file).read_bytes()) for file in tree.candidates)
    lengths = {
        file: content.count(b"\n")
        for file, content in contents
        if language_of(file, content, named=False) is Language.FORTRAN
    }
    bare = (file for file in tree.others if not Path(file).suffix)
    return lengths, [file for file in bare if (folder / file).stat().st_size < _SMALL_INCLUDE]


def assemble(folders: list[Path], target: Path, lines: int | None) -> None:
    """Copy the folders' Fortran once, or as often as it takes; a last part is spread over all the files."""
    sources = [(folder, *fortran_of(folder)) for folder in folders]
    wanted = lines / sum(sum(lengths.values()) for _, lengths, _ in sources) if lines else 1
    copy = 0
    while (part := min(1, wanted - copy)) > 0:
        for folder, lengths, included in sources:
            chosen = [file for at, file in enumerate(lengths) if int((at + 1) * part) > int(at * part)]
            for file in chosen + included:
                path = target / str(copy) / folder.name / file
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(folder / file, path)
        copy += 1


def run_survey(folder: Path, scratch: Path) -> tuple[int, float, float]:
    """Lines, seconds from start to exit, and the most megabytes that all its processes held at once."""
    command = [sys.executable, "-m", "hotloop", "survey", "--json", "--jobs", "2", str(folder)]
    environment = {**os.environ, "XDG_CACHE_HOME": str(scratch / "cache")}
    peak = 0
    with (scratch / "survey.json").open("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=environment)
        parent = psutil.Process(process.pid)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
                peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children())))
                process.wait(0.25)
        seconds = time.perf_counter() - start
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed")
        output.seek(0)
        project = next(line for line in output if line.startswith(" {"))
    return json.loads(project.rstrip("],\n"))["lines"], seconds, peak / 1e6


def report(name: str, folders: list[Path], lines: int | None, again: bool) -> None:
    with tempfile.TemporaryDirectory() as made:
        scratch = Path(made)
        assemble(folders, scratch / "source", lines)
        before = sum(os.times()[2:4])
        count, seconds, megabytes = run_survey(scratch / "source", scratch)
        busy = sum(os.times()[2:4]) - before
        cached = f"; {run_survey(scratch / 'source', scratch)[1]:.1f} s from the cache" if again else ""
    print(
        f"{name}: {count:,} lines, {seconds:.1f} s ({busy:.1f} s of processor), "
        f"{count / seconds:,.0f} a second, {megabytes:.0f} MB{cached}"
    )


def compare_with_fparser(folder: Path, python: str, every: int) -> None:
    lengths = fortran_of(folder)[0]
    sample = [file for file in lengths if Path(file).suffix.lower().startswith(".f")][::every]
    paths = [str(folder / file) for file in sample]
    done = subprocess.run([python, "-c", _FPARSER, *paths], capture_output=True, check=True, text=True)
    parsed, seconds = json.loads(done.stdout.splitlines()[-1])
    before = sum(os.times()[2:4])
    command = [sys.executable, "-m", "hotloop", "survey", "--json", "--jobs", "1", "--no-cache", *paths]
    subprocess.run(command, capture_output=True, check=True)
    ours = sum(os.times()[2:4]) - before
    lines = sum(lengths[file] for file in sample)
    print(
        f"{folder.name}, {len(sample)} files, {lines:,} lines, in processor time: fparser2 {seconds:.1f} s "
        f"({parsed} files parsed); the whole survey, start-up included, {ours:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--lines", help="survey all the folders together at each of these sizes")
    parser.add_argument("--again", action="store_true", help="also time a second survey, from the cache")
    parser.add_argument("--fparser", metavar="PYTHON", help="an interpreter that has fparser installed")
    parser.add_argument("--every", type=int, default=100, help="give fparser2 one file in so many")
    arguments = parser.parse_args()
    os.environ["XDG_DATA_HOME"] = os.devnull  # none of the user's evidence
    with tempfile.TemporaryDirectory() as scratch:
        folders = [folder.resolve() for folder in arguments.folders] or [
            generate(Path(scratch) / "generated")
        ]
        if arguments.lines:
            for lines in arguments.lines.split(","):
                report("together", folders, int(float(lines)), arguments.again)
            return
        for folder in folders:
            if arguments.fparser:
                compare_with_fparser(folder, arguments.fparser, arguments.every)
            else:
                report(folder.name, [folder], None, arguments.again)


if __name__ == "__main__":
    main()
