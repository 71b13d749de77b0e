"""The steps of `init`, in order: build, settle the run, learn its output."""

import os
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from hotloop.errors import HotloopError, ProgramError
from hotloop.lab.check.capture.collection import output_of
from hotloop.lab.check.expectation import Expectation, conclude
from hotloop.lab.progress import Progress
from hotloop.project_init.builds.choice import BuildSearch, Built, NotBuilt, building
from hotloop.project_init.builds.guesses import Way, after_configure, likely_builds
from hotloop.project_init.builds.makefiles import makefile_of, target_for
from hotloop.project_init.builds.plan import GIVEN, BuildPlan
from hotloop.project_init.draft import LONGEST_RUN, ProjectDraft
from hotloop.project_init.folder import SourceFolder
from hotloop.project_init.programs import BuiltProgram
from hotloop.project_init.questions import Questions, init_command
from hotloop.project_init.runs import proposals
from hotloop.project_init.runs.examination import RunExamination, examine
from hotloop.project_init.runs.run_choice import asked_run, clear_run
from hotloop.project_init.runs.run_paths import named_paths


@dataclass(frozen=True)
class InitOptions:
    """What the user gave."""

    folder: str
    configure: str | None = None
    build: str | None = None
    run: str | None = None
    accept_spread: bool = False
    force: bool = False

    def command(self) -> str:
        flags = {"accept-spread": self.accept_spread, "force": self.force}
        options = {name: "" for name, is_set in flags.items() if is_set}
        return init_command(
            self.folder, {**options, "configure": self.configure, "build": self.build, "run": self.run}
        )

    def with_build(self, plan: BuildPlan) -> "InitOptions":
        return replace(self, configure=plan.configure_command, build=plan.build_command)


def _ways(folder: SourceFolder, given: InitOptions, progress: Progress) -> list[Way]:
    found = likely_builds(folder, named_paths(given.run or ""))
    if given.build:  # one that `init` listed is still repaired, and narrowed to its program
        same = [way for way in found if given.with_build(way[0]) == given]
        return same[:1] or [(BuildPlan(GIVEN, PurePosixPath(), given.build, given.configure),)]
    if not given.configure:
        return found
    with building(folder, BuildPlan(GIVEN, PurePosixPath(), "true", given.configure), progress) as configured:
        sandbox = configured.bench.workspace.sandbox(0)
        written = (sandbox.copy.base / name for name in configured.bench.original.build.products)
        made = [PurePosixPath(os.path.relpath(path, sandbox.folder)) for path in written]
    return after_configure(folder, given.configure, made, found)


def _spread_in(expectation: Expectation) -> str | None:
    """What `tune` says of last digits that vary, if they do."""
    try:
        conclude(expectation.history, accept_spread=False)
    except ProgramError as error:
        return str(error)
    return None


def _with_check(
    built: Built, draft: ProjectDraft, seen: RunExamination, given: InitOptions, ask: Questions | None
) -> ProjectDraft:
    shown, bench = seen.shown, built.bench
    draft = replace(draft, run_seconds=shown.seconds, last_lines=shown.last_lines)
    if shown.doubt:
        return replace(
            draft,
            problem=f"`{draft.run}` seems to compute nothing: {shown.doubt}. It printed:\n{shown.last_lines}\n"
            "Give a run that computes something. If this one does, add what it prints when it is right: "
            "check: {expect: 'TEXT'}",
        )
    output = output_of(bench.run(bench.original, draft.run))
    time, share = proposals.own_timer(bench.project, seen.expectation, output) or (None, None)
    draft = replace(
        draft,
        full_run=draft.run if shown.seconds > LONGEST_RUN else None,
        time=time,
        time_share=share,
        values=proposals.result_values(seen.expectation),
        check=shown.compared,
    )
    if not (spread := _spread_in(seen.expectation)):
        return draft
    if ask and not given.accept_spread:
        ask.tell(spread)
    if given.accept_spread or (ask and ask.confirm("Allow that much, and no more?", default=False)):
        return replace(draft, accept_spread=True)
    advice = "To allow the spread alone, take the # off `check:` and `accept_spread: true` in the file."
    return replace(draft, has_spread=True, problem=f"{spread.rstrip()}\n\n{advice}")


def _narrowed(
    folder: SourceFolder, built: Built, program: BuiltProgram, needed: set[str], progress: Progress
) -> Built | None:
    """Every variant is built anew, so the build should make only what the run needs."""
    plan = built.plan
    target = os.path.relpath(program.path, plan.folder)
    if plan.system == "CMake":  # a target need not have its program's name, but its objects' folder has
        calls = built.bench.original.build.calls
        links = (call for call in calls if call.links and call.output and call.output.name == program.name)
        named = re.search(
            r"CMakeFiles/([^/]+)\.dir/", " ".join(name for call in links for name in call.inputs)
        )
        target = named[1] if named else program.name
    elif plan.build.endswith(f" -C {os.path.dirname(target)}"):
        target = program.name
    else:
        target = target_for(makefile_of(folder, plan), target)
    with suppress(NotBuilt), building(folder, replace(plan, target=target), progress) as narrow:
        return narrow if needed <= narrow.bench.original.build.products.keys() else None
    return None


def _run_of(
    folder: SourceFolder, built: Built, given: InitOptions, ask: Questions | None, progress: Progress
) -> tuple[str, tuple[str, ...]]:
    """With the notes on where it comes from."""
    if given.run:
        return given.run, ()
    if ask:
        return asked_run(folder, built.bench, built.programs, ask, progress), ()
    found = clear_run(
        folder, built.bench, built.programs, lambda run: replace(given, run=run).command(), progress
    )
    return found.text, (f"It comes from {found.origin}.",) if folder.has(PurePosixPath(found.origin)) else ()


def draft_for(path: Path, given: InitOptions, ask: Questions | None, progress: Progress) -> ProjectDraft:
    folder = SourceFolder(path)
    ways = _ways(folder, given, progress)
    with ExitStack() as stack:
        search = BuildSearch(folder, given.run, stack, progress)
        built = (
            search.asking(ways, ask)
            if ask
            else search.unasked(ways, lambda it: given.with_build(it).command())
        )
        plan, bench = built.plan, built.bench
        run, notes = _run_of(folder, built, given, ask, progress)
        draft = ProjectDraft(
            system=plan.system,
            configure=plan.configure_command,
            build=plan.build_command,
            build_seconds=bench.original.build.seconds,
            build_notes=plan.notes,
            programs=tuple(str(program.path) for program in built.programs),
            run=run,
            run_notes=notes,
            root="/".join([".."] * plan.above) or None,
            env=dict(bench.project.env),
            failed_builds=tuple(map(str, search.failures)),
        )
        progress.step(f"learning the output of {run}")
        try:
            seen = examine(bench, run, "run", accept_spread=True)
            draft = _with_check(built, draft, seen, given, ask)
        except HotloopError as error:
            return replace(draft, problem=str(error))
    used = [program for program in built.programs if program.name_in_tree in seen.used]
    if any(program.uses_mpi for program in used) and not re.search(r"mpirun|mpiexec|srun", run):
        note = "Without `mpiexec -n N` before the program, this is one MPI rank."
        draft = replace(draft, run_notes=(*notes, note))
    if plan.system in ("Make", "CMake", "Autotools") and len(used) == 1 and built.programs[2:]:
        needed = set(seen.used.intersection(bench.original.build.products))
        if narrow := _narrowed(folder, built, used[0], needed, progress):
            seconds = narrow.bench.original.build.seconds
            return replace(draft, build=narrow.plan.build_command, build_seconds=seconds)
    return draft
