"""Reads the user's git repository, which is never written and never made to fetch."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import InputError, MissingToolError

_LOCAL_ONLY = ("-c", "protocol.allow=never", "-c", f"core.hooksPath={os.devnull}")
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"}
# A hook that runs hotloop hands these down, and they would point a private checkout at the user's own.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_PLAIN_FILE, _SUBMODULE = "100", "160"


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    date: str
    subject: str
    edits: tuple[tuple[str, str, str], ...]
    """Each modified file, with its blobs before and after."""


@dataclass(frozen=True)
class Repository:
    folder: Path
    """Any folder of it."""

    def _run(self, *arguments: str | Path, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        try:
            return subprocess.run(
                ["git", "-C", self.folder, *_LOCAL_ONLY, *arguments],
                input=given,
                capture_output=True,
                env=env | _QUIET,
            )
        except FileNotFoundError:
            raise MissingToolError("this needs git, which is not on PATH") from None

    def _ask(self, *arguments: str | Path, given: bytes = b"") -> bytes:
        done = self._run(*arguments, given=given)
        if done.returncode:
            why = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise InputError(f"{self.folder}: git {arguments[0]}: {why}")
        return done.stdout

    def _path(self, *options: str) -> Path:
        return (self.folder / os.fsdecode(self._ask("rev-parse", *options)).removesuffix("\n")).resolve()

    @property
    def top(self) -> Path:
        return self._path("--show-toplevel")

    def commit_of(self, revision: str) -> str | None:
        """None if it names no commit, or this is no repository."""
        # In two steps, since a suffix would become part of the text in `:/text`.
        for suffix in ("", "^{commit}"):
            done = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", revision + suffix)
            if done.returncode:
                return None
            revision = done.stdout.decode().strip()
        return revision if revision.isalnum() else None

    def commits(self, revisions: str, most: int) -> Iterator[Commit]:
        """The newest first, without merges. In a folder of a work tree, only the edits below that folder."""
        listing = self._ask("rev-list", "--no-merges", f"-{most}", "--end-of-options", revisions, "--")
        options = "--stdin", "-r", "-z", "--no-renames", "--diff-filter=M", "--format=%x01%H %P%n%as%n%s"
        below = os.fsdecode(self._ask("rev-parse", "--show-prefix")).removesuffix("\n")
        fields = iter(os.fsdecode(self._ask("diff-tree", *options, given=listing)).split("\0"))
        found: list[tuple[str, list[tuple[str, str, str]]]] = []
        for field in fields:
            if field.startswith("\x01"):
                found.append((field[1:], []))
            elif field.strip():
                _, mode, before, after, _ = field.split()
                if (name := next(fields)).startswith(below) and mode.startswith(_PLAIN_FILE):
                    found[-1][1].append((name, before, after))
        for heading, edits in found:
            ids, date, subject = heading.split("\n", 2)
            commit, _, parent = ids.partition(" ")
            yield Commit(commit, parent, date, subject.strip(), tuple(edits))

    def _entries(self, commit: str, mode: str) -> dict[str, str]:
        listing = os.fsdecode(self._ask("ls-tree", "-r", "-z", "--full-tree", commit)).split("\0")
        entries = (entry.split("\t", 1) for entry in listing if entry.startswith(mode))
        # Git itself would refuse to check out a name that leads elsewhere.
        return {name: about.split()[2] for about, name in entries if {"..", ""}.isdisjoint(name.split("/"))}

    def files(self, commit: str) -> dict[str, str]:
        """The blob of each plain file."""
        return self._entries(commit, _PLAIN_FILE)

    def contents(self, blobs: Sequence[str]) -> Iterator[bytes]:
        """Empty for one that a partial clone lacks."""
        stream, at = self._ask("cat-file", "--batch", given="".join(f"{it}\n" for it in blobs).encode()), 0
        for _ in blobs:
            start = stream.index(b"\n", at) + 1
            size = stream[at:start].split()[-1]
            at = start + int(size) + 1 if size.isdigit() else start
            yield stream[start : at - 1]

    def changed_since(self, commit: str, below: Path) -> dict[Path, bytes | None]:
        """The plain files below a folder that differ from a commit, staged or not, with what they held there."""
        top = Repository(self.top)
        below = max(below, top.folder, key=lambda path: len(path.parts))
        options = "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=untracked"
        names = os.fsdecode(top._ask("diff", *options, commit, "--")).split("\0")
        files, modules = top.files(commit), top._entries(commit, _SUBMODULE)
        changed: dict[Path, bytes | None] = {}
        for name in filter(None, names):
            path = top.folder / name
            if name in modules and (path / ".git").exists():
                changed |= Repository(path).changed_since(modules[name], below)
            elif path.is_relative_to(below) and not path.is_symlink() and not path.is_dir():
                changed[path] = (
                    top._ask("cat-file", "--filters", f"{commit}:{name}") if name in files else None
                )
        return changed

    def untracked(self, below: Path) -> list[Path]:
        """The plain files below a folder that are neither known nor ignored."""
        top = Repository(self.top)
        names = os.fsdecode(top._ask("ls-files", "-z", "--others", "--exclude-standard")).split("\0")
        paths = (top.folder / name for name in names if ".hotloop" not in name.split("/"))
        return [
            path for path in paths if path.is_relative_to(below) and path.is_file() and not path.is_symlink()
        ]

    @classmethod
    def create(cls, folder: Path) -> "Repository":
        """An empty one of hotloop's own, in which patches can be applied."""
        cls(folder.parent)._ask("init", "--quiet", "--template=", "--", folder)
        cls(folder)._ask("config", "core.autocrlf", "false")
        return cls(folder)

    def names_in(self, patch: bytes, options: Sequence[str]) -> list[str]:
        """The files that a patch names. One that it renames has two names."""
        forward = [option for option in options if option != "--reverse"]
        listings = (
            self._ask("apply", "--numstat", "-z", *forward, *way, given=patch) for way in ((), ("-R",))
        )
        rows = os.fsdecode(b"".join(listings)).split("\0")
        return list(dict.fromkeys(row.split("\t", 2)[-1] for row in rows if row))

    def apply(self, patch: bytes, options: Sequence[str]) -> None:
        """Only for one that `create` made."""
        self._ask("apply", "--whitespace=nowarn", *options, given=patch)

    def check_out(self, commit: str, target: Path) -> list[str]:
        """Makes a new folder a checkout, with its submodules. Returns those that the user has not fetched."""
        # `git clone` of a shallow repository, as CI jobs have, would leave out every commit on no local branch.
        home, copy = self._path("--git-common-dir"), Repository(target)
        hashing = self._ask("rev-parse", "--show-object-format").decode().strip()
        self._ask("init", "--quiet", "--template=", f"--object-format={hashing}", "--", target)
        (target / ".git/objects/info/alternates").write_bytes(os.fsencode(home / "objects"))
        if (home / "shallow").exists():
            shutil.copyfile(home / "shallow", target / ".git/shallow")
        tags = self._ask("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
        copy._ask("update-ref", "--stdin", given=tags)  # a build may call `git describe`
        copy._ask("checkout", "--quiet", "--detach", commit)
        missing = []
        for name, its_commit in self._entries(commit, _SUBMODULE).items():
            module = Repository(self.top / name)
            if (module.folder / ".git").exists() and module.commit_of(its_commit):
                missing += [f"{name}/{inner}" for inner in module.check_out(its_commit, target / name)]
            else:
                missing.append(name)
        return missing
