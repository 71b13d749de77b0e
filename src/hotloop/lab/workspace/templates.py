"""Input files in which a knob's or a parameter's `{name}` is filled in, in the private copy only."""

import os
from collections.abc import Mapping
from pathlib import PurePath

from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.workspace.trees import ContentStore, File, Tree
from hotloop.project.model import Project

_LARGEST = 64 << 20
# Languages in which braces around a name have a meaning of their own.
_CODE = frozenset(
    ".ac .am .awk .bash .cl .cmake .csh .cu .cuh .hip .i .ii .ipynb .j2 .jl .js .ksh .lua .m .m4 .make .md .mk "  # noqa: SIM905
    ".ninja .pl .pm .py .r .rb .rst .sh .smk .tcl .tex .zsh".split()
)
_CODE_NAMES = ("makefile", "gnumakefile", "cmakelists.", "snakefile", "sconstruct", "hotloop.y", "readme")


def _as_text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


class Templates:
    def __init__(self, project: Project, store: ContentStore, top: str) -> None:
        """`top` is the root's name in a tree."""
        self._project = project
        self._store = store
        self._listed = None
        if project.templates is not None:
            self._listed = {f"{top}/{path.relative_to(project.root)}" for path in project.templates}
        self._marks = [b"{%s}" % name.encode() for name in (*project.parameters, *project.knobs)]
        self._known: dict[tuple[str, str], bool] = {}

    def _is_template(self, name: str, file: File) -> bool:
        if self._listed is not None:
            return name in self._listed
        path = PurePath(name.lower())
        if file.is_elf or is_source_text(name) or path.suffix in _CODE or path.name.startswith(_CODE_NAMES):
            return False
        if (name, file.digest) not in self._known:
            content = file.content.read_bytes() if os.path.getsize(file.content) <= _LARGEST else b""
            self._known[name, file.digest] = (
                any(mark in content for mark in self._marks)
                and b"\0" not in content
                and not content.startswith(b"#!")
            )
        return self._known[name, file.digest]

    def _found(self, tree: Tree) -> dict[str, File]:
        files = ((name, entry) for name, entry in tree.items() if isinstance(entry, File) and self._marks)
        return {name: file for name, file in files if self._is_template(name, file)}

    def for_run(self, tree: Tree, values: Mapping[str, str]) -> dict[str, File]:
        """The files of a tree that change when they are filled in. A copy that the build made is among them."""
        filled = {}
        for name, file in self._found(tree).items():
            text = self._project.fill(_as_text(file.content.read_bytes()), values)
            made = self._store.add(text.encode(errors="surrogateescape"), file.mode, file.mtime_ns)
            if made.digest != file.digest:
                filled[name] = made
        return filled

    def for_build(self, tree: Tree, values: Mapping[str, str]) -> dict[str, File]:
        """Only the files that the user has listed, since each new value in one of them costs a build."""
        return self.for_run(tree, values) if self._listed else {}
