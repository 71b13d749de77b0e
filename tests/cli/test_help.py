import subprocess
import sys

import hotloop
from hotloop.cli import COMMANDS


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hotloop", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint({"numpy", "pydantic", "rich", "clang", "islpy", "hotloop.api"})
    assert {name for name in loaded if name.startswith("hotloop.lab.") and name.count(".") > 2} == {
        "hotloop.lab.system.affinity",
        "hotloop.lab.timing.budget",
    }


def test_every_command_is_a_public_function():
    assert all(name in hotloop.__all__ and callable(getattr(hotloop, name)) for name in COMMANDS)
