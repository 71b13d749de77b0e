"""Asks each make of a build which recipes it ran, and what its variables held."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.bench import Bench

# `exec -a` keeps this script in $(MAKE), so that each recursive make prints to a file of its own.
_STAND_IN = '#!/usr/bin/env bash\nLC_ALL=C exec -a "$0" {make} -p "$@" >"$(mktemp {folder}/XXXXXX.db)"\n'
_VARIABLE = re.compile(r"^([^\s:=#]+) :?= ?(.*)$|^define (\S+)\n((?s:.*?))\nendef$", re.M)
_RECIPE = re.compile(
    r"^#  (?:recipe|commands) to execute \((?:built-in|from [`'](.*)', line (\d+))\):\n((?s:.*))", re.M
)
_REFERENCE = re.compile(r"\$\$|\$[({](?:call +)?([\w.-]+)(?:,(?:[^()]|\([^()]*\))*)?[)}]")


@dataclass(frozen=True)
class MakeRecipe:
    text: str
    file: Path | None
    """None for one of make's built-in rules."""
    line: int


@dataclass(frozen=True)
class MakeRun:
    makefile: Path
    """The first that it read."""
    variables: Mapping[str, str]
    recipes: frozenset[MakeRecipe]

    def expanded(self, text: str, within: tuple[str, ...] = ()) -> tuple[str, list[tuple[str, int, int]]]:
        """The text with its variables filled in, and where each lies in it, inner ones first."""
        done, spans, at = "", [], 0
        for found in _REFERENCE.finditer(text):
            if found[1] and found[1] not in within:
                done += text[at : found.start()]
                value, inner = self.expanded(self.variables.get(found[1], ""), (*within, found[1]))
                spans += [(name, len(done) + start, len(done) + end) for name, start, end in inner]
                spans.append((found[1], len(done), len(done) + len(value)))
                done, at = done + value, found.end()
        return done + text[at:], spans


def _read(database: str) -> Iterator[MakeRun]:
    # A make that remakes a makefile starts anew, and prints a second database.
    for part in database.split("\n# Make data base, printed on")[1:]:
        head, _, files = part.partition("\n# Files\n")
        head = head.partition("\n# Pattern-specific Variable Values\n")[0]
        variables = {found[1] or found[3]: found[2] or found[4] or "" for found in _VARIABLE.finditer(head)}
        folder = Path(variables.get("CURDIR", ""))
        # Only a target whose recipe was run has automatic variables.
        ran = (_RECIPE.search(entry) for entry in files.split("\n\n") if "\n# @ := " in entry)
        recipes = (MakeRecipe(it[3], folder / it[1] if it[1] else None, int(it[2] or 0)) for it in ran if it)
        if makefiles := variables.get("MAKEFILE_LIST", "").split():
            yield MakeRun(folder / makefiles[0], variables, frozenset(recipes))


def make_runs(bench: Bench) -> list[MakeRun]:
    """Builds the original once more, with its objects reused. Raises ProgramError if that fails."""
    folder = bench.workspace.scratch()
    path = bench.project.env.get("PATH", os.environ.get("PATH", os.defpath))
    for name in ("make", "gmake"):
        if make := shutil.which(name, path=path):
            (folder / name).write_text(
                _STAND_IN.format(make=shlex.quote(make), folder=shlex.quote(str(folder)))
            )
            (folder / name).chmod(0o755)
    bench.builder.build(bench.original.recipe, added_env={"PATH": f"{folder}:{path}"})
    return [run for file in sorted(folder.glob("*.db")) for run in _read(os.fsdecode(file.read_bytes()))]
