"""The commands that might run a project's programs: those that its documents give, and its input files."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.project_init.builds.plan import within
from hotloop.project_init.folder import SourceFolder
from hotloop.project_init.programs import BuiltProgram

_MOST_DOCUMENTS, _MOST_SCRIPTS = 10, 60
_SCRIPT = re.compile(r".*\.(sh|bash|csh|slurm|sbatch|pbs|job)", re.IGNORECASE)
_BEFORE_PROGRAM = (
    r"(?:^|`|&&|(?i:usage|example|run|e\.g\.)\s*:)[ \t$%>#@]*(?:(?:time|env|exec)\s+|\w+=\S+\s+)*"
    r"(?:(?:mpirun|mpiexec|srun|aprun|jsrun)\s+(?:-\S+\s+(?:\[[^]\n]*\]\s+|[^-\s]\S*\s+)??)*?)?"
)
_ASKS_FOR_HELP = re.compile(r"\s(-h|-V|--?(help|version|usage|license|list\S*))(\s|$)")
_PLAIN_ARGUMENTS = re.compile(r"((?:\s+[\w=:,./+@%-]+)*)(?:\s*<\s*([\w./+-]+))?\s*")
_INPUT_FOLDER = re.compile(r"test|example|sample|input|data|bench|problem|case|deck|demo|run", re.IGNORECASE)
_INPUT_NAME = re.compile(
    r"(^|[._-])(in|inp|\w*input|nml|namelist|deck|par|params?|cfg|ini)([._-]|\d*$)", re.I
)
_NO_INPUT = re.compile(
    r".*\.(md|rst|html?|pdf|tex|png|jpe?g|svg|gif|c?sh|py|pl|m4?|mk|cmake|am|ac|o|a|so|mod|log|ref|[ch]\.in|pc\.in)"
    r"|(makefile|cmakelists|manifest|read.?me|licen[sc]e|copying|hotloop\.).*|.*(^|[._-])out(put)?([._-].*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class RunCandidate:
    text: str
    origin: str
    is_complete: bool = True
    """Otherwise it holds a placeholder, and is never run as it is."""


def _called(program: BuiltProgram, place: PurePosixPath, arguments: str) -> str:
    path = os.path.relpath(program.path, place)
    return within(place, shlex.quote(path if "/" in path else f"./{path}") + arguments)


def argument_lines(program: str, text: str) -> Iterator[str]:
    """What follows the program's name where a text runs it. Nothing else of such a line is taken."""
    pattern = rf"{_BEFORE_PROGRAM}(?:\S*/)?{re.escape(program)}((?:[ \t][^`\n]*)?)(?:`|$)"
    for found in re.finditer(pattern, text, re.MULTILINE) if program in text else ():
        arguments = re.split(r"\s(?:#|\||[12&]?>|&)|;|\s\((?=\w+ )", found[1])[0].rstrip()
        has_path = "/" in found[0].removesuffix(found[1])
        words = [word for word in arguments.split() if word.strip(",.:").isalpha()]
        is_prose = not has_path and (len(words) > 2 or not arguments or found[0].lstrip().startswith("#"))
        if not is_prose and not _ASKS_FOR_HELP.search(arguments) and arguments.isprintable():
            yield arguments


def _from_line(
    folder: SourceFolder, program: BuiltProgram, arguments: str, file: PurePosixPath
) -> RunCandidate:
    """It runs in the folder from which most of its arguments name files."""
    words = arguments.replace("<", " ").split()
    place = max(
        (PurePosixPath(), file.parent, program.path.parent),
        key=lambda place: sum(folder.has(place / word) for word in words),
    )
    is_complete = bool(_PLAIN_ARGUMENTS.fullmatch(arguments)) and "..." not in arguments
    return RunCandidate(_called(program, place, " ".join(["", *arguments.split()])), str(file), is_complete)


def documented(folder: SourceFolder, program: BuiltProgram) -> list[RunCandidate]:
    scripts = (file for file in folder.files if _SCRIPT.fullmatch(file.name))
    found: dict[str, RunCandidate] = {}
    for file in (*folder.documents[:_MOST_DOCUMENTS], *islice(scripts, _MOST_SCRIPTS)):
        for arguments in argument_lines(program.name, folder.text(file).expandtabs(1)):
            candidate = _from_line(folder, program, arguments, file)
            found.setdefault(candidate.text, candidate)
    return list(found.values())


def alone(program: BuiltProgram) -> RunCandidate:
    return RunCandidate(_called(program, PurePosixPath(), ""), "no arguments")


def input_files(folder: SourceFolder) -> list[PurePosixPath]:
    """By their names, or else by their folders."""
    files = [
        file
        for file, size in folder.files.items()
        if size and not is_source_text(file.name) and not _NO_INPUT.fullmatch(file.name)
    ]
    named = [file for file in files if _INPUT_NAME.search(file.name)]
    return named or [file for file in files if _INPUT_FOLDER.search(str(file.parent))]


def with_input(program: BuiltProgram, file: PurePosixPath) -> RunCandidate:
    return RunCandidate(_called(program, PurePosixPath(), f" {shlex.quote(str(file))}"), "an input file")
