"""Tells the runtime which bytes of the commands, variables and input files are which parameter."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import InputError
from hotloop.project.model import Project

_SPARE_LABELS = 4
"""For the rank count, and for names that only `register_variable` gives."""
_CLOCK_TICK_NS = 20_000_000
"""A file's time can lag the clock by this much."""
_PLACEHOLDER = re.compile(r"((?<!\$)\{\w+\})")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?")
_OPERATOR = re.compile(r"[|;&>]+|(?<!<)(?=<)")
_WRITES = re.compile(r"^<<|\b(echo|printf|sed|awk)\b")
_ARGUMENTS, _VARIABLE, _FILE_TEXT = range(3)
"""`enum Medium` of runtime.h."""
_LAUNCH = re.compile(
    r"\b(?:mpirun|mpiexec|srun|aprun|jsrun|orterun|ibrun|prun)\b[^|;&\n]*?\s(?:--?np?|--ntasks)[\s=]*['\"]?(\{\w+\}|\d+)"
)


def label_bytes(parameter_count: int) -> int:
    if parameter_count >= 64:
        raise InputError(
            f"one run can follow 63 parameters, and there are {parameter_count}. Use `--method counts`."
        )
    return next((size for size in (2, 4) if parameter_count + _SPARE_LABELS <= 8 * size), 8)


def ranks_parameter(project: Project) -> str | None:
    """The parameter that the run gives its MPI launcher as the number of ranks."""
    found = _LAUNCH.search(project.run)
    return name if found and (name := found[1].strip("{}")) in project.parameters else None


def threads_parameter(project: Project) -> str | None:
    variables = f"OMP_NUM_THREADS={project.env.get('OMP_NUM_THREADS')} {project.run}"
    names = re.findall(r"\bOMP_NUM_THREADS=['\"]?\{(\w+)\}", variables)
    return next((name for name in names if name in project.parameters), None)


@dataclass(frozen=True)
class ParameterLabels:
    """The n-th name has the label 1 << n."""

    project: Project
    values: Mapping[str, str]
    ranks: str
    """A declared parameter, or a name made up for the number of ranks."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.values, self.ranks]))

    def _label(self, name: str | None) -> int:
        return 1 << self.names.index(name) if name is not None and name in self.names else 0

    def _choices(self, name: str) -> str:
        """Empty for a number."""
        if _NUMBER.fullmatch(self.values.get(name, "0")):
            return ""
        return "".join(f"\n{value}" for value in (self.values[name], *self.project.parameters[name].values))

    def _template(self, file: str, text: str) -> Iterator[object]:
        filled, places = b"", []
        for position, piece in enumerate(_PLACEHOLDER.split(text)):
            value = os.fsencode(self.project.fill(piece, self.values) if position % 2 else piece)
            if position % 2 and piece[1:-1] in self.values and value:
                places.append((len(filled), len(filled) + len(value), self._label(piece[1:-1])))
            filled += value
        yield from (file, os.fsdecode(filled), len(places))
        for start, end, label in places:  # the program sees {n}000 as one number
            while filled[start - 1 : start].isdigit() and filled[start : start + 1].isdigit():
                start -= 1
            while filled[end - 1 : end].isdigit() and filled[end : end + 1].isdigit():
                end += 1
            yield from (start, end - start, label)

    def write(self, path: Path, reports: Path, mpi_models: Path | None, files: Mapping[str, str]) -> None:
        """`files` are the input files before they are filled in, by their paths from the root."""
        templates = [
            *(
                (_FILE_TEXT if _WRITES.search(part) else _ARGUMENTS, "", part)
                for part in _OPERATOR.split(self.project.run)
            ),
            *((_VARIABLE, "", f"{name}={value}") for name, value in self.project.env.items()),
            *((_FILE_TEXT, file, text) for file, text in files.items()),
        ]
        words = [
            reports,
            mpi_models or "",
            time.time_ns() - _CLOCK_TICK_NS,
            self._label(self.ranks),
            self._label(threads_parameter(self.project)),
            len(self.names),
            *(word for name in self.names for word in (name, self._choices(name))),
            len(templates),
            *(word for medium, file, text in templates for word in (medium, *self._template(file, text))),
        ]
        path.write_bytes(b"".join(os.fsencode(str(word)) + b"\0" for word in words))


def labelling(project: Project, values: Mapping[str, str]) -> ParameterLabels:
    unused = next(name for name in ("p", "ranks", "mpi_ranks", "MPI ranks") if name not in values)
    return ParameterLabels(project, values, ranks_parameter(project) or unused)
