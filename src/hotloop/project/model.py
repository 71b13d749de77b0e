"""A project: how to build, run, time and check one program."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType

from hotloop.project.constraints import Constraint
from hotloop.project.slurm import Slurm

_NOTHING: Mapping[str, str] = MappingProxyType({})
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")


@dataclass(frozen=True)
class Pattern:
    """A regular expression, searched for in the program's output or in the written files that fit `file`."""

    match: str
    file: str | None = None
    place: str = field(default="hotloop.yaml", compare=False, repr=False)

    @property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.match, re.MULTILINE)


@dataclass(frozen=True)
class Timer:
    """The program's own timer. Its last match counts, or its first as FAROS has it."""

    pattern: Pattern
    is_rate: bool = False
    takes_first: bool = False


@dataclass(frozen=True)
class Value:
    """Numbers that may differ from the original's by `atol + rtol × |original|`."""

    pattern: Pattern
    rtol: float = 0.0
    atol: float = 0.0


@dataclass(frozen=True)
class Check:
    expect: tuple[Pattern, ...] = ()
    values: tuple[Value, ...] = ()
    files: tuple[str, ...] = ()
    command: str | None = None
    ignore: tuple[str, ...] = ()
    ignore_files: tuple[str, ...] = ()
    accept_spread: bool = field(default=False, repr=False)
    rtol: float = 0.0
    """For every floating-point number of the output."""

    @property
    def says_what_is_right(self) -> bool:
        """Some programs end with STOP 1 when all is well, and only such a check can show it."""
        return bool(self.expect or self.values or self.files or self.command)

    @property
    def states_tolerance(self) -> bool:
        """Whether the user has admitted changes that alter rounding."""
        return self.rtol > 0 or any(value.rtol > 0 or value.atol > 0 for value in self.values)


@dataclass(frozen=True)
class Choices:
    """The values of a knob or a parameter, as the user wrote them."""

    values: tuple[str, ...]
    default: str


@dataclass(frozen=True)
class Project:
    folder: Path
    root: Path
    build: str
    run: str
    env: Mapping[str, str] = field(default_factory=dict)
    timer: Timer | None = None
    timeout: float | None = None
    check: Check = Check()
    also_check: tuple[str, ...] = ()
    confirm_run: str | None = None
    link: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    parameters: Mapping[str, Choices] = field(default_factory=dict)
    knobs: Mapping[str, Choices] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    workdir: str | None = None
    """Where private copies go. It is expanded on the node that makes them, which may have its own $TMPDIR."""
    slurm: Slurm = field(default_factory=Slurm)
    configure: str | None = None
    templates: tuple[Path, ...] | None = None
    """The files in which `{name}` is filled in, if the user has listed them."""
    confirm_values: Mapping[str, str] = field(default_factory=dict)
    """The parameters' values in `confirm_run`, where they are not the defaults."""
    places: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def whole_build(self) -> str:
        """All that builds the program in a fresh copy."""
        return f"({self.configure}) && {self.build}" if self.configure else self.build

    def _setting(self, values: Mapping[str, str]) -> dict[str, str]:
        declared = {**self.parameters, **self.knobs}
        return {name: values.get(name, choices.default) for name, choices in declared.items()}

    def fill(self, text: str, values: Mapping[str, str] = _NOTHING) -> str:
        """`text` with each declared `{name}` replaced by its value in `values`, or by its default."""
        setting = self._setting(values)
        return _PLACEHOLDER.sub(lambda found: setting.get(found[1], found[0]), text)

    def allows(self, values: Mapping[str, str]) -> bool:
        settings = self._setting(values), self._setting({**self.confirm_values, **values})
        return all(constraint.holds(setting) for constraint in self.constraints for setting in settings)

    def values_in(self, command: str, knobs: Mapping[str, str]) -> Mapping[str, str]:
        """What differs from the defaults when `command` runs."""
        return {**self.confirm_values, **knobs} if command == self.confirm_run else knobs

    def from_folder(self, file: str) -> str:
        """A path from the root, as the user in `folder` would write it."""
        return os.path.relpath(self.root / file, self.folder)

    def where(self, key: str) -> str:
        """Where a key such as `run` or `check.files.0` was given: `hotloop.yaml:4`, or `--run`."""
        while key and key not in self.places:
            key = key.rpartition(".")[0]
        return self.places.get(key, "hotloop.yaml")
