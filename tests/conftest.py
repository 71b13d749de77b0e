import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _no_real_evidence(tmp_path_factory):
    """For fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _mpich(tmp_path_factory):
    """The plain names mean MPICH, whichever MPI is the system's default. Tests of Open MPI name it."""
    folder = tmp_path_factory.mktemp("mpich")
    for name in ("mpicc", "mpicxx", "mpif90", "mpifort", "mpiexec", "mpirun", "hydra_pmi_proxy"):
        if found := shutil.which(f"{name}.mpich") or shutil.which(name):
            (folder / name).symlink_to(found)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def _own_evidence(tmp_path_factory, monkeypatch):
    """No test learns from another."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / f"data-{os.urandom(8).hex()}"))


@pytest.fixture
def hotloop_command():
    """Runs the command line as a user would."""

    def run(*arguments, cwd=None, env=None):
        return subprocess.run(
            [sys.executable, "-m", "hotloop", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
        )

    return run
