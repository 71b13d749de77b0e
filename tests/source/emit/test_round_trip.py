"""Equal copies of all statements change no byte, and statements that are printed anew give the same program."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TRAPS = ROOT / "tests" / "source" / "rewrites"


def reprint(*arguments):
    command = [sys.executable, Path(__file__).with_name("reprint.py"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_untouched_text_comes_back():
    assert reprint(TRAPS / "traps") == "4 files\n"
    assert "changed" not in reprint(ROOT / "tests" / "cases" / "fortran")


@pytest.mark.parametrize(
    ("name", "compiler"), [("macro_subscript.c", "gcc"), ("dotted_operator.f90", "gfortran")]
)
def test_printed_anew(tmp_path, name, compiler):
    path = Path(shutil.copy(TRAPS / "wrong" / name, tmp_path))
    run = ["bash", "-c", f"{compiler} {name} && ./a.out"]
    before, expected = path.read_text(), subprocess.check_output(run, cwd=tmp_path)
    reprint("--force", tmp_path)
    assert path.read_text() != before
    assert subprocess.check_output(run, cwd=tmp_path) == expected
