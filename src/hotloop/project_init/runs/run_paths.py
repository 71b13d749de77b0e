"""The files that a run command names. They show which build is the right one."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from hotloop.project_init.folder import SourceFolder
from hotloop.project_init.programs import BuiltProgram

_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|[^\s;&|<>()'"])+""")


def named_paths(run: str) -> list[PurePosixPath]:
    """Each word as a path from the project's folder, following `cd`."""
    here, paths, before = "", [], ""
    for word in (re.sub("['\"]", "", word) for word in _WORD.findall(run)):
        paths.append(PurePosixPath(os.path.normpath(os.path.join(here, word))))
        here, before = str(paths[-1]) if before == "cd" else here, word
    return paths


def can_start(folder: SourceFolder, run: str, programs: Sequence[BuiltProgram]) -> bool:
    """A script, or a variable in the command, may lead to any of them."""
    paths = named_paths(run)
    if any(
        path.name == "make" or path.suffix in (".sh", ".py") or folder.text(path)[:2] == "#!"
        for path in paths
    ):
        return True
    names = {path.name for path in paths} if re.search(r"\$|PATH=", run) else set()
    return any(program.path in paths or program.name in names for program in programs)


def tree_named(run: str, tree: PurePosixPath, programs: Sequence[BuiltProgram]) -> PurePosixPath | None:
    """The folder to build in, in place of `tree`, for one of the programs to lie where the run looks for it."""
    inner = [
        program.path.relative_to(tree).parts for program in programs if program.path.is_relative_to(tree)
    ]
    found = (
        path.parts[: -len(end)]
        for path in named_paths(run)
        for end in inner
        if path.parts[-len(end) :] == end
    )
    return next((PurePosixPath(*parts) for parts in found if parts[:1] not in (("..",), ("/",))), None)
