"""The steps of `init`, in order: build, find a run, learn its output."""

import glob
import math
import os
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePosixPath

from hotloop.errors import HotloopError, ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.course import IF_STATUS_IS_NORMAL, Course, first_run
from hotloop.lab.outputs import output_of
from hotloop.lab.progress import Progress
from hotloop.project.model import Check
from hotloop.starting import proposals
from hotloop.starting.attempts import Attempt, Attempts
from hotloop.starting.building import Built, NotBuilt, building, first_build
from hotloop.starting.builds import likely_builds
from hotloop.starting.commands import Commands
from hotloop.starting.draft import Draft
from hotloop.starting.folder import Folder
from hotloop.starting.plan import BuildPlan
from hotloop.starting.programs import Program

_MOST_CHECKS = 3
_MOST_OTHERS = 5


def _learnt(bench: Bench, draft: Draft, progress: Progress) -> Draft:
    """With the timer and the check, or with what stands in their way."""
    progress.step(f"learning the output of {draft.run}")
    bench.project = replace(bench.project, check=Check(ignore_files=draft.ignore_files))
    try:
        first = first_run(bench, draft.run, "the run")
        draft = replace(draft, run_seconds=first.done.usage.seconds)
        try:
            expectation = Course(bench, first, timed=False).expectation
        except ProgramError:
            again = first_run(bench, draft.run, "the run")
            expectation = Course(bench, again, accept_spread=True, timed=False).expectation
            draft = replace(draft, accept_spread=True)
        output = output_of(bench.run(bench.original, draft.run))
    except HotloopError as error:
        return replace(draft, problem=str(error))
    time, share = proposals.own_timer(bench.project, expectation, output) or (None, None)
    return replace(
        draft,
        run_seconds=min(output.seconds, first.done.usage.seconds),
        time=time,
        time_share=share,
        values=proposals.result_values(expectation),
        check=expectation.summary,
    )


def _with_attempt(built: Built, draft: Draft, attempt: Attempt, progress: Progress) -> Draft:
    command = attempt.command
    notes = [f"It comes from {command.origin}."] if command.origin else []
    if others := [str(other.path) for other in built.programs if other != command.program]:
        notes.append(
            f"The build also makes {', '.join(others[:_MOST_OTHERS])}{' and more' * (len(others) > _MOST_OTHERS)}."
        )
    if command.program.uses_mpi:
        notes.append("This is one MPI rank; put `mpiexec -n N` before the program for more.")
    if short := command.shortening:
        notes.append(f"The sed shortens it, by editing {short.file} in hotloop's private copy only.")
        # The edited file's numbers are no results, and would make a program that prints none seem checked.
        draft = replace(
            draft,
            full_run=replace(command, shortening=None).text,
            ignore_files=(glob.escape(str(short.file)),) * attempt.keeps_input,
        )
    draft = replace(draft, run=command.text, run_notes=tuple(notes))
    if attempt.failure and attempt.worked and "status" in attempt.failure:
        problem = (
            f"`{command.text}` {attempt.failure}. Its last lines were:\n{attempt.last_lines}\n"
            + IF_STATUS_IS_NORMAL
        )
        return replace(draft, problem=problem)
    if attempt.failure:
        problem = (
            f"found no arguments that it runs with. `{command.text}` {attempt.failure}:\n{attempt.last_lines}"
        )
        return replace(draft, problem=problem)
    if math.isinf(attempt.seconds):
        return replace(
            draft,
            problem=f"`{command.text}` takes too long. A search needs an input that runs for a few seconds.",
        )
    return _learnt(built.bench, draft, progress)


def _with_run(folder: Folder, built: Built, draft: Draft, progress: Progress) -> tuple[Draft, Program]:
    found = Attempts(built.bench, Commands(folder, built.bench), progress).best_first(built.programs)
    drafts = []
    for attempt in [found[0], *(other for other in found[1:_MOST_CHECKS] if other.suits)]:
        drafts.append((_with_attempt(built, draft, attempt, progress), attempt.command.program))
        if not drafts[-1][0].problem:
            return drafts[-1]
    return drafts[0]


def _narrowed(folder: Folder, plan: BuildPlan, program: Program, draft: Draft, progress: Progress) -> Draft:
    """Every variant is built anew, so the build should make only the program that runs."""
    target = os.path.relpath(program.path, plan.folder)
    if plan.system == "CMake" or plan.build.endswith(f" -C {os.path.dirname(target)}"):
        target = program.name
    try:
        with building(folder, replace(plan, target=target), progress) as built:
            if program in built.programs and not built.bench.run(built.bench.original, draft.run).failure:
                seconds = built.bench.original.build.seconds
                notes = tuple(
                    note.replace("The build also makes", "Its other programs are") for note in draft.run_notes
                )
                return replace(draft, build=built.plan.build_command, build_seconds=seconds, run_notes=notes)
    except NotBuilt:
        pass
    return draft


def draft_for(path: Path, build: str | None, run: str | None, progress: Progress) -> Draft:
    folder = Folder(path)
    plans = iter([BuildPlan("--build", PurePosixPath(), build)]) if build else likely_builds(folder)
    with ExitStack() as stack:
        built = first_build(folder, plans, run, stack, progress)
        plan, original = built.plan, built.bench.original.build
        has_threads = any(
            re.match(r"-[fq]i?openmp|-mp$", word) for call in original.calls for word in call.arguments
        )
        draft = Draft(
            system=plan.system,
            configure=plan.configure_command,
            build=plan.build_command,
            build_seconds=original.seconds,
            build_notes=plan.notes,
            programs=tuple(str(program.path) for program in built.programs),
            run=run or "",
            root="/".join([".."] * plan.above) or None,
            env=dict(built.bench.project.env) if has_threads else {},
        )
        if run:
            draft = _learnt(built.bench, draft, progress)
            names = {os.path.basename(word) for word in re.findall(r"[\w./+-]+", run)}
            used = [program for program in built.programs if program.name in names]
        else:
            draft, program = _with_run(folder, built, draft, progress)
            used = [program]
    can_narrow = plan.system in ("Make", "CMake", "Autotools") and len(used) == 1 and not draft.problem
    return _narrowed(folder, plan, used[0], draft, progress) if can_narrow and built.programs[2:] else draft
