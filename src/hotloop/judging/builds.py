"""Builds the original and the changed program.

Only compiled code passes from a changed build into a timed run. Inputs, scripts and the check's own programs are the
original's on both builds, whatever the change did to them.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.judging.edits import FileEdit, PatchHunk, content_with, hunks_of
from hotloop.judging.patches import Proposal
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.builds.binaries import read_binary
from hotloop.lab.builds.records import Build
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace.trees import Entry, File, Folder, Link
from hotloop.lab.workspace.workspace import Workspace


class JudgedBuilds:
    """Opening it builds the original."""

    def __init__(self, workspace: Workspace, proposal: Proposal, budget: Budget) -> None:
        self._workspace, self._budget = workspace, budget
        self._users = workspace.pristine
        self._edits = list(proposal.edits)
        self.used: set[str] = set()
        """The files of the tree that the original's runs load or read."""
        try:
            self.bench = self._bench_with(())
        except ProgramError:
            if not proposal.untracked:
                raise
            # A build that takes every source in a folder trips over those that the change added.
            self._edits += proposal.untracked
            self.bench = self._bench_with(())
        self._base = workspace.pristine
        self._read = self._read_by(self.bench.original.build)
        self.hunks = [hunk for edit in self._edits for hunk in hunks_of(edit)]

    def _name(self, path: Path) -> str:
        return os.path.normpath(
            f"{self._workspace.top}/{os.path.relpath(path, self._workspace.project.root)}"
        )

    def _can_lay(self, edit: FileEdit) -> bool:
        """Not outside the copy or behind a link, and no binary left by an earlier build."""
        name, tree = self._name(edit.path), self._users.tree
        entries = [tree.get(str(each)) for each in (name, *Path(name).parents)]
        return (
            edit.path.is_relative_to(self._workspace.project.root)
            and name not in self._users.leftovers
            and not isinstance(entries[0], Folder)
            and not any(isinstance(entry, Link) for entry in entries)
        )

    def _bench_with(self, hunks: Sequence[PatchHunk]) -> Bench:
        """A build from scratch, `configure` included, as the user's own would be."""
        tree = dict(self._users.tree)
        for edit in filter(self._can_lay, self._edits):
            name, content = self._name(edit.path), content_with(edit, hunks)
            tree.pop(name, None)
            if content is not None:
                tree |= {str(folder): Folder() for folder in Path(name).parents[:-1]}
                # Newer than anything built from it, yet in the past, so that a later write to it shows.
                tree[name] = self._workspace.store.add(content, edit.mode | 0o200, time.time_ns() - 10**8)
        self._workspace.pristine = replace(self._users, tree=tree)
        return Bench(self._workspace, self._budget)

    def _read_by(self, build: Build) -> frozenset[str]:
        return self.bench.in_tree(build.all_read, self._workspace.sandbox(0))

    def affects_build(self, hunk: PatchHunk) -> bool:
        """Whether any build so far has read its file."""
        return self._can_lay(hunk.edit) and self._name(hunk.edit.path) in self._read

    def build(self, hunks: Sequence[PatchHunk]) -> Build:
        """The program with these hunks. Raises ProgramError if it does not build."""
        try:
            build = self._bench_with(hunks).original.build
        finally:
            self._workspace.pristine = self._base
        self._read |= self._read_by(build)
        return build

    def rebuild(self, hunks: Sequence[PatchHunk]) -> Build:
        """The same, with the original's object files where only its compiled sources change."""
        bench, root = self.bench, self._workspace.project.root
        compiled = bench.in_tree(bench.original.build.read_by_compilers, self._workspace.sandbox(0))
        edits = {hunk.edit for hunk in hunks}
        if bench.project.configure or any(self._name(it.path) not in compiled or not it.new for it in edits):
            return self.build(hunks)
        files = {str(it.path.relative_to(root)): content_with(it, hunks) or b"" for it in edits}
        return bench.build(Recipe(files)).build

    def altered_inputs(self, build: Build) -> list[str]:
        """The files, programs aside, that the original's runs read and that are different in this build."""
        runnable, project = self.runnable(build).build.tree, self._workspace.project

        def digest(entry: Entry | None) -> str | None:
            return entry.digest if isinstance(entry, File) else None

        altered = (name for name in self.used if digest(build.tree.get(name)) != digest(runnable.get(name)))
        return sorted(project.from_folder(os.path.relpath(name, self._workspace.top)) for name in altered)

    def runnable(self, build: Build) -> Variant:
        """The original's files, with the programs of this build."""
        original = self.bench.original.build

        def is_program(name: str, file: File) -> bool:
            if not (binary := read_binary(file.content) if file.is_elf else None):
                return False
            # Nothing shows whether a static program is run.
            return name in self.used or binary.is_static or name not in original.tree

        old, new = (
            {name: file for name, file in each.products.items() if is_program(name, file)}
            for each in (original, build)
        )
        # A new library may come with a folder, and with links under its other names.
        ways = {
            name: entry
            for name, entry in build.tree.items()
            if (isinstance(entry, Folder) and name not in original.tree)
            or (
                isinstance(entry, Link)
                and os.path.normpath(os.path.join(os.path.dirname(name), entry.target)) in new
                and not isinstance(original.tree.get(name), File)
            )
        }
        tree = {name: entry for name, entry in original.tree.items() if name not in old} | ways | new
        products = {name: file for name, file in original.products.items() if name not in old} | new
        return Variant(ORIGINAL, replace(build, tree=tree, products=products))
