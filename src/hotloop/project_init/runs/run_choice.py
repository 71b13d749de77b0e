"""Settles which run matters: by asking, or without a terminal only where there is nothing to choose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from hotloop.errors import InputError
from hotloop.lab.bench import Bench, Extras
from hotloop.lab.builds.provenance import require_guardable
from hotloop.lab.progress import Progress
from hotloop.lab.system.logs import excerpt, failure_text
from hotloop.project.durations import format_duration
from hotloop.project_init.folder import SourceFolder
from hotloop.project_init.programs import BuiltProgram
from hotloop.project_init.questions import Answer, ChoiceNeeded, Questions
from hotloop.project_init.runs import run_guesses
from hotloop.project_init.runs.empty_runs import complaint_in, traces_of
from hotloop.project_init.runs.run_guesses import RunCandidate

_LIMIT = 60.0
_MOST_PROGRAMS, _MOST_LINES, _MOST_INPUTS = 8, 5, 8


@dataclass(frozen=True)
class _TriedRun:
    works: bool
    account: str
    """How it ended, with its last lines."""
    read: frozenset[str] = frozenset()


def _try(bench: Bench, command: str, progress: Progress) -> _TriedRun:
    progress.step(f"trying {command}")
    try:
        require_guardable(bench, command, "the run")
        done = bench.run(bench.original, command, Extras(trace=True), _LIMIT)
    except InputError as error:
        return _TriedRun(False, str(error))
    if done.failure:
        return _TriedRun(False, failure_text(done.launch, done.failure, done.sandbox.logs))
    account = f"`{command}` took {format_duration(done.usage.seconds)}. It printed:\n{excerpt(done.launch)}"
    works = not complaint_in(traces_of(bench, done))
    return _TriedRun(works, account, bench.in_tree(done.activity.read, done.sandbox))


def _candidates(
    folder: SourceFolder, program: BuiltProgram, inputs: Sequence[PurePosixPath]
) -> list[RunCandidate]:
    found = run_guesses.documented(folder, program)[:_MOST_LINES]
    found += [run_guesses.with_input(program, file) for file in inputs[:_MOST_INPUTS]]
    by_text: dict[str, RunCandidate] = {}
    for candidate in (*found, run_guesses.alone(program)):
        by_text.setdefault(candidate.text, candidate)
    return list(by_text.values())


def asked_run(
    folder: SourceFolder, bench: Bench, programs: Sequence[BuiltProgram], ask: Questions, progress: Progress
) -> str:
    inputs = run_guesses.input_files(folder)
    by_path = {str(program.path): program for program in programs}
    while True:
        command = next(iter(by_path), None)
        if len(by_path) != 1:
            command = ask.choose("Which program do you want faster?", [Answer(path) for path in by_path][:30])
        if command in by_path:
            answers = [Answer(it.text, it.origin) for it in _candidates(folder, by_path[command], inputs)]
            question = "Which run is like your real work, and takes a few seconds?"
            command = ask.choose(question, answers, editable=True)
        if command is None:
            raise ChoiceNeeded("no run was chosen, so nothing was written.")
        tried = _try(bench, command, progress)
        ask.tell(tried.account)
        if ask.confirm("Use this run?", default=tried.works):
            return command


def clear_run(
    folder: SourceFolder,
    bench: Bench,
    programs: Sequence[BuiltProgram],
    retry: Callable[[str], str],
    progress: Progress,
) -> RunCandidate:
    """The one command of the one program. Otherwise it lists them all, each as `retry` spells it."""
    inputs, account = run_guesses.input_files(folder), ""
    if len(programs) == 1:
        lines = run_guesses.documented(folder, programs[0])
        complete = [line for line in lines if line.is_complete]
        only = complete[0] if len(complete) == 1 else run_guesses.alone(programs[0])
        if len(complete) <= 1:
            tried = _try(bench, only.text, progress)
            read = {name.removeprefix(f"{bench.workspace.top}/") for name in tried.read}
            # With no word from the documents, a program that passes over the project's inputs may only test itself.
            if tried.works and (complete or not inputs or not read.isdisjoint(map(str, inputs))):
                return only
            account = f"{tried.account}\n"
    listed = [
        f"  {retry(it.text)}  # {it.origin}{'' if it.is_complete else ', to be filled in'}"
        for at, program in enumerate(programs[:_MOST_PROGRAMS])
        for it in (_candidates(folder, program, inputs) if at == 0 else _candidates(folder, program, ())[:1])
    ]
    counts = ((len(programs) - _MOST_PROGRAMS, "programs"), (len(inputs) - _MOST_INPUTS, "input files"))
    listed += [f"  There are {count} more {things}." for count, things in counts if count > 0]
    raise ChoiceNeeded(
        f"it builds, but only you know which run matters. Nothing was written.\n{account}"
        "Give one that is like your real work and takes a few seconds, such as:\n"
        + "\n".join(listed or [f"  {retry('CMD')}"])
    )
