"""Small projects for tests that build and run."""

import json
import shutil
import time
from pathlib import Path

import psutil

CASES = Path(__file__).parent / "cases" / "tuning"
EXAMPLES = Path(__file__).parents[1] / "examples"

# WORK scales a loop of about a tenth of a second. The answer does not depend on it.
SPIN = """
#include <stdio.h>
#include <stdlib.h>
static void spin(long work) {
    for (volatile long i = 0; i < work * 1000000; i++) {}
}
"""


def write_project(folder, files=None, **settings):
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "hotloop.yaml").write_text(json.dumps(settings, indent=1))
    return folder


def copy_case(name, parent):
    return Path(shutil.copytree(CASES / name, parent / name, symlinks=True))


def contents(folder):
    """All that a user would notice of a folder, outside `.hotloop`."""
    return {
        str(path.relative_to(folder)): (
            path.readlink()
            if path.is_symlink()
            else path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
        )
        for path in folder.rglob("*")
        if ".hotloop" not in path.relative_to(folder).parts
    }


def processes_in(folder):
    """Live processes whose working directory is below a folder."""
    return [
        process
        for process in psutil.process_iter(["cwd", "status"])
        if (process.info["cwd"] or "").startswith(str(folder))
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result
