"""One guess at how a project is built."""

import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from hotloop.lab.system.affinity import usable_processors

GIVEN = "--build"
"""The system of a build that the user gave, which is used as it is."""
_MOST_JOBS = 4
_COMPILERS = {
    "c": ("gcc", "cc", "clang", "icx"),
    "c++": ("g++", "c++", "clang++", "icpx"),
    "fortran": ("gfortran", "flang", "flang-new", "ifx", "ifort"),
}
_MPI_COMPILERS = {"c": ("mpicc",), "c++": ("mpicxx", "mpic++"), "fortran": ("mpifort", "mpif90")}


def usable_cores() -> int:
    """Few enough for a login node that others share."""
    return min(usable_processors(), _MOST_JOBS)


def compiler_for(language: str, *, mpi: bool = False) -> str:
    """An installed compiler, or else the usual one, so that the build's own error names it."""
    names = (_MPI_COMPILERS if mpi else _COMPILERS)[language]
    return next(filter(shutil.which, names), names[0])


def within(folder: PurePosixPath, command: str) -> str:
    return f"cd {shlex.quote(str(folder))} && {command}" if folder.parts else command


@dataclass(frozen=True)
class BuildPlan:
    system: str
    """Make, CMake, Autotools, Meson, fpm, a script, or source files."""
    folder: PurePosixPath
    """Where its commands run."""
    build: str
    configure: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    """Given to `configure` if there is one, and otherwise to `build`."""
    jobs: int = 1
    target: str = ""
    above: int = 0
    """How many folders above the project's the build reaches."""
    notes: tuple[str, ...] = ()
    tree: str | None = None
    """The folder that it builds in, where that is free to choose. It stands for `{tree}` in the commands."""

    def setting(self, variables: Mapping[str, str], note: str) -> "BuildPlan":
        notes = tuple(dict.fromkeys((*self.notes, note)))
        return replace(self, variables={**self.variables, **variables}, notes=notes)

    @property
    def _assignments(self) -> str:
        prefix = "-D" if self.system == "CMake" else ""
        return "".join(f" {prefix}{name}={shlex.quote(value)}" for name, value in self.variables.items())

    def _filled(self, command: str) -> str:
        return command if self.tree is None else command.replace("{tree}", shlex.quote(self.tree))

    @property
    def configure_command(self) -> str | None:
        return self.configure and within(self.folder, self._filled(self.configure) + self._assignments)

    @property
    def whole_command(self) -> str:
        configure = self.configure_command
        first = f"({configure})" if configure and configure.startswith("cd ") else configure
        return " && ".join(filter(None, (first, self.build_command)))

    @property
    def build_command(self) -> str:
        words = [self._filled(self.build), f"-j{self.jobs}" if self.jobs > 1 else ""]
        if self.target:
            words += ["--target" if self.system == "CMake" else "", shlex.quote(self.target)]
        return within(
            self.folder, " ".join(filter(None, words)) + ("" if self.configure else self._assignments)
        )
