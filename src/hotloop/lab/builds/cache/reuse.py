"""Gives the original's build: the kept one if a new one could not differ, or else a new one, which it keeps."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from hotloop.lab.builds.builder import Builder
from hotloop.lab.builds.cache import storage
from hotloop.lab.builds.cache.dependencies import Untraceable, dependencies_of, library
from hotloop.lab.builds.cache.storage import BuildConditions
from hotloop.lab.builds.records import Build
from hotloop.lab.compiler_calls.calls import C_SUFFIXES, FORTRAN_SUFFIXES
from hotloop.lab.recipe import Recipe
from hotloop.lab.system.affinity import usable_processors
from hotloop.lab.system.processor import processor_features
from hotloop.lab.workspace.trees import File
from hotloop.lab.workspace.workspace import Workspace

_OF_THE_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLUMNS|LINES|(COLOR)?TERM|TERM_\w+|TMUX(_PANE)?|STY|WINDOW(ID)?|DISPLAY|GPG_TTY"
    r"|SSH_(CLIENT|CONNECTION|TTY|AUTH_SOCK)|XDG_SESSION_\w+|DBUS_SESSION_BUS_ADDRESS"
    r"|KMP_(DUPLICATE_LIB_OK|INIT_AT_FORK)"  # set by scikit-learn when it is imported
)
"""The only variables that may differ. What a build does with any other cannot be seen."""


@dataclass(frozen=True)
class BuildReuse:
    reused: bool = False
    changed: str | None = None
    """What kept the last build from being used again."""
    not_kept: str | None = None
    """Why this one cannot be used again, in words that follow "the build"."""
    uncompiled: tuple[str, ...] = ()
    """Sources that are new or changed since the last build, and that this one did not read."""


@cache
def _own_code() -> list[tuple[str, int]]:
    lab = Path(__file__).parents[2]
    return sorted(
        (str(path), path.stat().st_mtime_ns) for path in lab.rglob("*") if path.suffix in (".py", ".c", ".h")
    )


def _settings(builder: Builder, workspace: Workspace, recipe: Recipe) -> dict[str, str]:
    """All besides files that a build may depend on, by the name that a user knows it by."""
    project = workspace.project
    command, env = builder.settings_of(recipe)
    variables = {name: value for name, value in os.environ.items() if not _OF_THE_SESSION.fullmatch(name)}
    umask = re.findall(r"Umask:.*", Path("/proc/self/status").read_text(errors="replace"))
    parts = {
        "`configure`": project.configure,
        "`build`": command,
        "`templates`": builder.filled_for(recipe),
        "`writable`": project.writable,
        "the project's place": (workspace.sandbox(0).folder, project.root),
        "the machine": (tuple(os.uname()), processor_features(), usable_processors()),
        "the user": (os.getuid(), os.getgroups(), umask),
        "hotloop": _own_code(),
        # `configure` does not see a knob's other values.
        "`env`": (env, project.env),
        **{f"${name}": value for name, value in variables.items()},
    }
    # A digest, since a variable may hold a password.
    return {name: hashlib.sha256(repr(part).encode()).hexdigest()[:32] for name, part in parts.items()}


def _changes(kept: BuildConditions, settings: Mapping[str, str], workspace: Workspace) -> Iterator[str]:
    yield from sorted(name for name, _ in kept.settings.items() ^ settings.items())
    yield from kept.dependencies.changes(workspace.pristine.tree)


def _uncompiled(changes: Sequence[str], build: Build, workspace: Workspace) -> tuple[str, ...]:
    """A build that lists its sources only when it is configured, as with CMake's `file(GLOB)`, misses new ones."""
    root = workspace.sandbox(0).root
    read = set(map(os.path.realpath, build.all_read))
    return tuple(
        name
        for name in changes
        if os.path.splitext(name)[1] in C_SUFFIXES | FORTRAN_SUFFIXES
        if isinstance(workspace.pristine.tree.get(f"{workspace.top}/{name}"), File)
        if os.path.realpath(root / name) not in read
    )


def original_build(builder: Builder, workspace: Workspace, recipe: Recipe) -> tuple[Build, BuildReuse]:
    """Either way the build then stands in sandbox 0. Raises ProgramError if it fails."""
    if (folder := workspace.kept_builds) is None:
        return builder.build_original(recipe).build, BuildReuse()
    project, sandbox = workspace.pristine.tree, workspace.sandbox(0)
    settings = _settings(builder, workspace, recipe)
    changed: list[str] = []
    for place, kept in storage.kept_builds(folder):
        if kept.recipe != recipe.digest:
            continue
        changes = list(_changes(kept, settings, workspace))
        if not changes and (original := storage.load(place, project, workspace.store)):
            builder.adopt(original)
            return replace(original.build, is_clean=False), BuildReuse(reused=True)
        changed = changed or changes

    began_ns = workspace.scratch().stat().st_ctime_ns  # by the clock that dates files
    with builder.watching(library()) as activities:
        original = builder.build_original(recipe)
    uncompiled = _uncompiled(changed, original.build, workspace)
    reuse = BuildReuse(
        changed=next((it for it in changed if it not in uncompiled), None), uncompiled=uncompiled
    )
    try:
        dependencies = dependencies_of(activities, project, original.trees, sandbox, began_ns)
    except Untraceable as reason:
        return original.build, replace(reuse, not_kept=str(reason))
    refusal = storage.save(folder, BuildConditions(recipe.digest, settings, dependencies), original, project)
    return original.build, replace(reuse, not_kept=refusal)
