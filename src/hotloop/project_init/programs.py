"""The programs among what a build made, likeliest first."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from hotloop.lab.bench import Bench
from hotloop.lab.builds.binaries import read_binary
from hotloop.project_init.folder import SourceFolder

_BY_PRODUCTS = re.compile(r"/(CMakeFiles|meson-private|_deps)/|\.(o|so[.\d]*)$|/conftest$")
_MINOR = re.compile(r"test|example|demo|tool|util|conv|gen|setparams|_(db|dbg|debug)$", re.IGNORECASE)


@dataclass(frozen=True)
class BuiltProgram:
    path: PurePosixPath
    """From the project's folder."""
    uses_mpi: bool
    name_in_tree: str

    @property
    def name(self) -> str:
        return self.path.name


def programs_of(bench: Bench, folder: SourceFolder) -> list[BuiltProgram]:
    """Those that the documents name most and that bear the project's name come first, and helpers last."""
    build, sandbox = bench.original.build, bench.workspace.sandbox(0)
    linked = {call.output.name for call in build.calls if call.links and call.output}
    documents = "\n".join(map(folder.text, folder.documents[:10]))
    project = re.sub(r"[\W_]", "", folder.path.name).lower()
    ranked = []
    for name, file in build.products.items():
        if (
            not (file.is_elf and file.mode & 0o100)
            or _BY_PRODUCTS.search(name)
            or not read_binary(file.content)
        ):
            continue
        # libtool keeps the real program in .libs, behind a script that finds its libraries.
        path = PurePosixPath(
            os.path.relpath(sandbox.copy.base / name.replace("/.libs/", "/"), sandbox.folder)
        )
        stem = re.sub(r"[\W_]", "", path.stem).lower()
        mentions = len(re.findall(rf"(?<![\w-]){re.escape(path.name)}(?![\w-])", documents))
        content = file.content.read_bytes()
        rank = (
            path.name not in linked,
            stem != project,
            bool(_MINOR.search(str(path))),
            project not in stem and stem not in project,
            not re.search(rf"\./(\S*/)?{re.escape(path.name)}\s", documents),
            -mentions,
            len(re.findall("[-_.]", path.name)),
            -len(content),
        )
        ranked.append((rank, str(path), BuiltProgram(path, b"libmpi" in content, name)))
    return list({program.path: program for *_, program in sorted(ranked, key=lambda it: it[:2])}.values())
