"""Run commands for a program, from what its documents, scripts, tests and usage message say.

Only the arguments of a line that calls the program are taken. No other command in those files is ever run.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath

from hotloop.lab.bench import Bench
from hotloop.starting import mentions
from hotloop.starting.decks import Shortening, shortenings
from hotloop.starting.folder import Folder
from hotloop.starting.inputs import Inputs
from hotloop.starting.plan import within
from hotloop.starting.programs import Program

_MOST_SCRIPTS = 60
_MOST_INPUTS = 4
_MOST_SIZES = 2
_OTHER_INPUT = ", with another input"
_SCRIPT = re.compile(r".*\.(sh|bash|csh|slurm|sbatch|pbs|job|mk)|.*(run|script).*|makefile", re.IGNORECASE)
_WORD = re.compile(r"""\[[^]]*\]\S*|(?:[-\w]+=)?<[^\s<>][^<>]*>\S*|'[^']*'|"[^"]*"|\S+""")
_FILE = re.compile(r"file|input|deck|config|mesh|data|matrix|graph|path|^in\b|\.[a-z]\w*$", re.IGNORECASE)
_AMOUNT = re.compile(r"(?<![a-z.])(size|steps|iterations|order|length|count|dimensions?)$", re.IGNORECASE)
_SIZE = re.compile(
    r"[nm][a-z]?|[xyz]|(num|n)[ _]?\w+|.*(size|steps|iter\w*|order|length|count|dim\w*)", re.IGNORECASE
)


@dataclass(frozen=True)
class Command:
    program: Program
    folder: PurePosixPath
    """Where it runs."""
    arguments: tuple[str, ...] = ()
    input: str | None = None
    origin: str = ""
    shortening: Shortening | None = None

    @property
    def text(self) -> str:
        path = os.path.relpath(self.program.path, self.folder)
        words = shlex.join([path if "/" in path else f"./{path}", *self.arguments])
        if self.shortening:
            words = f"{self.shortening.command} && {words}"
        return within(self.folder, words + (f" < {shlex.quote(self.input)}" if self.input else ""))


class Commands:
    def __init__(self, folder: Folder, bench: Bench) -> None:
        self._folder = folder
        self._bench = bench
        self._inputs = Inputs(folder)

    def _filled(self, word: str, previous: str, place: PurePosixPath) -> Sequence[str | None]:
        """What may stand for one word of a documented command. None leaves it out; no choice rules the line out."""
        if keyed := re.fullmatch(r"([-\w]+=)(<.*)", word):
            return [value and keyed[1] + value for value in self._filled(keyed[2], keyed[1][:-1], place)]
        is_open = word[0] in "<[" or (word.isupper() and bool(_FILE.search(word)))
        name = word.strip("<>[]'\"")
        if re.search(r"[$*{}]", word):
            return ()
        if not is_open and (word.startswith("-") or os.path.exists(self._folder.path / place / name)):
            return (name,)
        if previous in ("-o", "--output") or (_FILE.search(name) and re.search(r"(^|[/_])out", name, re.I)):
            return ("output.txt",)
        is_file = _FILE.search(name) and not name.startswith("-") and not (is_open and _AMOUNT.search(name))
        if is_file and (is_open or "." in name or "file" in name):
            files = self._inputs.like(name, is_named=not is_open)[:_MOST_INPUTS]
            return [os.path.relpath(file, place) for file in files] or ([None] if word[0] == "[" else [])
        if word[0] == "[":
            return (None,)
        if _SIZE.fullmatch(name) and (is_open or not previous.startswith("-")):
            return (mentions.FIRST_SIZE,)
        return () if is_open else (name,)

    def _from_line(self, program: Program, line: str, place: PurePosixPath, origin: str) -> Iterator[Command]:
        words = _WORD.findall(re.sub(r"<(?=[\w./]+\s*$)", "< ", line))
        choices = [
            self._filled(word, before, place) if word != "<" else "<"
            for before, word in zip(["", *words], words, strict=False)
        ]
        is_prose = len(words) > 2 and sum(word.strip(",.:").isalpha() and len(word) > 2 for word in words) > 2
        if not all(choices) or (is_prose and not all(map(_SIZE.fullmatch, words))):
            return
        for turn in range(max(map(len, choices), default=1)):
            # Two open files are given two different ones.
            opened = iter(range(len(words)))
            picked = [
                each[(turn + next(opened)) % len(each)] if len(each) > 1 else each[0] for each in choices
            ]
            arguments = [word for word in picked if word is not None]
            if "<" in arguments[:-1]:
                at = arguments.index("<")
                yield Command(
                    program, place, (*arguments[:at], *arguments[at + 2 :]), arguments[at + 1], origin
                )
            else:
                yield Command(program, place, tuple(arguments), None, origin)

    def _ctest(self, program: Program) -> Iterator[Command]:
        bench = self._bench
        trees = [name for name in bench.original.build.tree if name.endswith("/CTestTestfile.cmake")]
        if not trees:
            return
        lane = bench.workspace.lane(0)
        tree = os.path.relpath((lane.copy.base / min(trees, key=len)).parent, lane.folder)
        done = bench.run(bench.original, within(PurePosixPath(tree), "ctest --show-only=json-v1"), limit=30)
        try:
            tests = json.loads(done.launch.stdout.read_bytes())["tests"]
        except (ValueError, KeyError):
            return
        for test in tests:
            words = test.get("command", [])
            at = next((at for at, word in enumerate(words) if os.path.basename(word) == program.name), None)
            places = [
                item["value"] for item in test.get("properties", []) if item["name"] == "WORKING_DIRECTORY"
            ]
            if at is not None and places and Path(places[0]).is_relative_to(done.lane.folder):
                here = os.path.relpath(done.lane.folder, places[0])
                arguments = (
                    os.path.relpath(word, places[0])
                    if word.startswith(str(done.lane.folder))
                    else word.replace(str(done.lane.folder), here)
                    for word in words[at + 1 :]
                )
                place = PurePosixPath(os.path.relpath(places[0], done.lane.folder))
                yield Command(program, place, tuple(arguments), None, f"the CTest test {test['name']}")

    def documented(self, program: Program) -> Iterator[Command]:
        folder = self._folder
        scripts = (
            file for file in folder.files if _SCRIPT.fullmatch(file.name) and file not in folder.sources
        )
        for file in (*folder.documents[:10], *islice(scripts, _MOST_SCRIPTS)):
            is_script = file not in folder.documents
            text = mentions.expanded(folder.text(file)) if is_script else folder.text(file)
            for line in dict.fromkeys(mentions.argument_lines(program.name, text)):
                yield from self._from_line(program, line, file.parent, str(file))
        yield from list(self._ctest(program))

    def bare(self, program: Program) -> list[Command]:
        """The program alone: at the top, and in its own folder, where it may look for its input."""
        return [Command(program, place) for place in dict.fromkeys((PurePosixPath(), program.path.parent))]

    def with_other_inputs(self, short: Command) -> Iterator[Command]:
        """What to try after a run has ended too soon: other files of its input's kind."""
        words = [*short.arguments, short.input or ""]
        given = [word for word in words if os.path.isfile(self._folder.path / short.folder / word)]
        for file in self._inputs.like(given[0], is_named=False) if len(given) == 1 else ():
            path = os.path.relpath(file, short.folder)
            *arguments, stream = (path if word == given[0] else word for word in words)
            origin = f"{short.origin.removesuffix(_OTHER_INPUT)}{_OTHER_INPUT}"
            yield replace(short, arguments=tuple(arguments), input=stream or None, origin=origin)

    def sized(self, bare: Command) -> Iterator[Command]:
        """What to try when the program's default size does not suit: the options in its help that set one."""
        for flag in ("--help", "-h"):
            done = self._bench.run(self._bench.original, replace(bare, arguments=(flag,)).text, limit=2)
            if sizes := list(mentions.small_sizes(done.launch.last_lines(200)))[:_MOST_SIZES]:
                yield from (replace(bare, arguments=size, origin=f"its {flag}") for size in sizes)
                return

    def shortened(self, slow: Command, read: frozenset[PurePosixPath]) -> list[Command]:
        """What to try when no argument makes a run short enough: smaller settings in a file that it read."""
        return [replace(slow, shortening=each) for each in shortenings(self._folder, read)]

    def answering(self, failed: Command, output: str) -> Iterator[Command]:
        """What to try after a run without arguments has complained."""
        program, place = failed.program, failed.folder
        for line in mentions.usage_lines(program.name, output):
            yield from self._from_line(program, line, place, "its usage message")
        for name in re.findall(r"[\w-]+\.[A-Za-z]\w*", output[-2000:]):
            for file in self._inputs.named(name)[:_MOST_INPUTS]:
                yield Command(program, file.parent, origin=f"the folder that holds {name}")
        for file in self._inputs.like("", is_named=False)[:_MOST_INPUTS]:
            path = os.path.relpath(file, place)
            yield Command(program, place, (path,), None, "a guess")
            yield Command(program, place, (), path, "a guess")
