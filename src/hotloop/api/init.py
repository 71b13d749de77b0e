"""`init`: write a project's hotloop.yaml."""

import json
import os
from dataclasses import replace
from itertools import count
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.system.atomic_write import write_whole
from hotloop.lab.workspace.workspace import state_folder
from hotloop.project.editors import json_schema
from hotloop.project.loading import load_project, project_file
from hotloop.project_init.draft import SCHEMA, ProjectDraft, as_yaml
from hotloop.project_init.questions import Questions
from hotloop.project_init.steps import InitOptions, draft_for


def init(
    folder: str | Path = ".",
    *,
    configure: str | None = None,
    build: str | None = None,
    run: str | None = None,
    accept_spread: bool = False,
    force: bool = False,
    ask: Questions | None = None,
    progress: Progress = SILENT,
) -> ProjectDraft:
    """Builds and runs a private copy. Once the build and the run are settled, the file is written, even if a
    `problem` remains. Where one is open and there is nobody to `ask`, a ProgramError lists the choices."""
    if not os.path.isdir(folder):
        raise InputError(f"{folder}: no such folder")
    for key, command in (("configure", configure), ("build", build), ("run", run)):
        if command is not None and not command.strip():
            raise InputError(f"--{key} is empty")
    path = Path(folder).resolve()
    if path == Path(os.path.expanduser("~")).resolve() and not build:
        raise InputError(
            "this is your home, where init would try any build that it finds. Name a project's folder."
        )
    if (present := project_file(path)) and not force:
        raise InputError(f"{present} exists. Edit it, or give --force to write it anew.")

    draft = draft_for(
        path, InitOptions(str(folder), configure, build, run, accept_spread, force), ask, progress
    )
    file = project_file(path) or path / "hotloop.yaml"
    if file.exists():
        if not force:
            raise InputError(f"{file} has appeared meanwhile. Give --force to write it anew.")
        write_whole(kept := _unused(state_folder(path), file.name), file.read_bytes())
        progress.note(f"The file that was there is kept as {kept}.")
    write_whole(path / SCHEMA, json.dumps(json_schema(), indent=1).encode())
    write_whole(file, as_yaml(draft).encode(errors="replace"))
    try:
        load_project(file)
    except InputError as error:
        draft = replace(draft, problem=str(error))
    return replace(draft, file=str(file))


def _unused(state: Path, name: str) -> Path:
    """The file that an earlier --force replaced may be the only one that the user wrote."""
    paths = (state / f"replaced-{f'{number}-' * (number > 1)}{name}" for number in count(1))
    return next(path for path in paths if not path.exists())
