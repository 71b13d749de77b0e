"""Collects what a run printed and wrote."""

import os

from hotloop.lab.bench import ProgramRun
from hotloop.lab.builds.binaries import is_elf
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.supervisor.process import State


def output_of(done: ProgramRun) -> RunOutput:
    """A job script's copy of the program is no result, and differs in every variant."""
    sandbox = done.sandbox
    files = {
        os.path.relpath(path, sandbox.folder): path
        for path in map(sandbox.copy.base.joinpath, sandbox.copy.written())
    }
    results = {name: path for name, path in {**files, **done.outside}.items() if not is_elf(path)}
    streams = done.launch.stdout.read_bytes(), done.launch.stderr.read_bytes()
    status = done.usage.status if done.usage.state is State.ENDED else -1
    return RunOutput(status, *streams, results, sandbox.root, done.activity.pids, done.usage.seconds)
