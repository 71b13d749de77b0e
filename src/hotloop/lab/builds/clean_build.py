"""A build as the user will make it: from the project's files, at another path, with nothing added or reused."""

import os
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.builds.records import Build
from hotloop.lab.compiler_calls import interceptor
from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.guard.write_sandbox import read_activity
from hotloop.lab.recipe import Recipe
from hotloop.lab.supervisor.process import State, run
from hotloop.lab.workspace.transaction import mode_of_new
from hotloop.lab.workspace.trees import Entry, File, Folder

_PATIENCE = 16


def _start(bench: Bench, files: Mapping[Path, bytes], knobs: Mapping[str, str]) -> dict[str, Entry]:
    workspace = bench.workspace
    stale = workspace.pristine.leftovers.intersection(bench.original.build.products)
    tree = {name: entry for name, entry in workspace.pristine.tree.items() if name not in stale}
    for path, text in files.items():
        name = path.relative_to(bench.root.parent)
        mode = before.mode if isinstance(before := tree.get(str(name)), File) else mode_of_new(text) & ~0o22
        tree = {str(folder): Folder() for folder in name.parents[:-1]} | tree
        tree[str(name)] = workspace.store.add(text, mode, time.time_ns() - 10**8)
    return tree | bench.builder.templates.for_build(tree, knobs)


def clean_build(
    bench: Bench,
    files: Mapping[Path, bytes],
    command: str,
    knobs: Mapping[str, str],
    objection: Callable[[CompilerCall], str | None],
) -> Build:
    """Raises ProgramError if it fails, or at the first call that meets an objection.

    All paths, given and returned, are those of the copy that builds, so that the result compares with other builds.
    """
    sandbox, store, scratch = bench.workspace.sandbox(1), bench.workspace.store, bench.workspace.scratch()
    calls: dict[CompilerCall, frozenset[str]] = {}
    objections: list[str] = []

    def at_home(text: str) -> str:
        return text.replace(str(sandbox.copy.base), os.fsdecode(store.home))

    def watch(call: CompilerCall, execute: interceptor.Execute) -> int:
        seen = CompilerCall(
            call.compiler, tuple(map(at_home, call.arguments)), Path(at_home(str(call.folder)))
        )
        is_work = (call.compiles or call.links) and not call.is_probe
        if is_work and (reason := objection(seen)):
            objections.append(reason)
        if objections:
            return 1
        with tempfile.NamedTemporaryFile(dir=scratch) as log:
            status = execute((call.compiler, *call.arguments), Path(log.name))
            if is_work and status == 0:
                calls[seen] = frozenset(map(at_home, read_activity(Path(log.name)).read))
        return status

    sandbox.copy.lay(_start(bench, files, knobs))
    env = {**bench.builder.steady_env, **dict(bench.builder.settings_of(Recipe(knobs=knobs))[1])}
    with interceptor.intercepting(watch) as address, bench.budget.charging("building"):
        launch = sandbox.launch(command, env | address, [interceptor.library()])
        usage = run(launch, min(_PATIENCE * bench.original.build.seconds + 300, bench.budget.left))
    if objections:
        raise ProgramError(objections[0])
    if usage.state is State.PAUSED:
        bench.budget.check()
    if usage.state is not State.ENDED or usage.status:
        raise ProgramError(f"the build failed. Its last lines were:\n{launch.last_lines(5)}")

    tree = sandbox.copy.capture()
    here = os.fsencode(sandbox.copy.base)
    products = {
        name: replace(
            file, content=store.add(file.content.read_bytes().replace(here, store.home), 0, 0).content
        )
        for name in sandbox.copy.written()
        if isinstance(file := tree[name], File) and file.is_elf and not name.endswith(".o")
    }
    return Build(tree, products, calls, frozenset(), usage.seconds)
