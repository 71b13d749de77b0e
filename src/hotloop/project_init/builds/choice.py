"""Settles how the project is built, by trying in private copies and by asking."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from hotloop.errors import InputError, ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.progress import Progress
from hotloop.lab.supervisor.process import Launch
from hotloop.lab.system.logs import printed_by
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace.workspace import open_workspace
from hotloop.project.model import Project
from hotloop.project_init.builds import repairs
from hotloop.project_init.builds.guesses import Way, is_clear
from hotloop.project_init.builds.plan import GIVEN, BuildPlan, usable_cores
from hotloop.project_init.folder import SourceFolder
from hotloop.project_init.programs import BuiltProgram, programs_of
from hotloop.project_init.questions import Answer, ChoiceNeeded, Questions
from hotloop.project_init.runs.run_paths import can_start, tree_named

_MOST_REPAIRS = 6
_MOST_NAMED = 5


@dataclass(frozen=True)
class Built:
    plan: BuildPlan
    bench: Bench
    programs: list[BuiltProgram]


class NotBuilt(ProgramError):
    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


@contextmanager
def building(folder: SourceFolder, plan: BuildPlan, progress: Progress) -> Iterator[Built]:
    """With the settings that hotloop.yaml will have, so that the next command can use this build."""
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS") or str(usable_cores())}
    project = Project(
        folder.path,
        (folder.path, *folder.path.parents)[plan.above],
        plan.build_command,
        "",
        threads if folder.uses_openmp else {},
        configure=plan.configure_command,
        places={"build": "the build", "run": "the run"},
    )
    progress.step(f"building with: {plan.whole_command}")
    with open_workspace(project) as workspace:
        try:
            bench = Bench(workspace, Budget())
        except (ProgramError, InputError) as error:
            output = printed_by(Launch("", folder.path, workspace.sandbox(0).streams))
            message = str(error).removeprefix("the build: ")
            raise NotBuilt(
                re.sub("^the build", lambda _: f"`{plan.whole_command}`", message), output
            ) from None
        yield Built(plan, bench, programs_of(bench, folder))


class BuildSearch:
    """The build that it finds stays open on `stack`."""

    def __init__(self, folder: SourceFolder, run: str | None, stack: ExitStack, progress: Progress) -> None:
        self._folder, self._run, self._stack, self._progress = folder, run, stack, progress
        self.failures: list[NotBuilt] = []

    def _serves(self, built: Built) -> bool:
        if built.plan.system == GIVEN:
            return True
        if self._run is None:
            return bool(built.programs)
        return bool(built.bench.original.build.calls) and can_start(self._folder, self._run, built.programs)

    def _nearer_the_run(self, built: Built) -> BuildPlan | None:
        plan = built.plan
        if self._run is None or plan.tree is None:
            return None
        tree = tree_named(self._run, plan.folder / plan.tree, built.programs)
        if tree is not None:
            return replace(plan, tree=os.path.relpath(tree, plan.folder))
        return repairs.with_programs(self._folder, plan)

    def _repaired(self, plan: BuildPlan) -> Built:
        """The plan or a repair of it, once it makes a program that the run could start."""
        tried = []
        while True:
            tried.append(plan)
            try:
                with ExitStack() as attempt:
                    built = attempt.enter_context(building(self._folder, plan, self._progress))
                    if self._serves(built):
                        self._stack.push(attempt.pop_all())
                        return built
                made = ", ".join(str(program.path) for program in built.programs[:_MOST_NAMED])
                ending = f"{made}, which the run does not name" if made else "no program"
                failure, better = (
                    NotBuilt(f"`{plan.whole_command}` made {ending}."),
                    self._nearer_the_run(built),
                )
            except NotBuilt as error:
                failure, better = error, repairs.repaired(self._folder, plan, error.output)
            if better is None or better in tried or len(tried) > _MOST_REPAIRS:
                raise failure
            for note in (note for note in better.notes if note not in plan.notes):
                self._progress.note(note)
            plan = better

    def _first_of(self, plans: Sequence[BuildPlan]) -> Built | None:
        for at, plan in enumerate(plans):
            if at:
                self._progress.note(str(self.failures[-1]))
            try:
                return self._repaired(plan)
            except NotBuilt as failure:
                self.failures.append(failure)
        return None

    def asking(self, ways: Sequence[Way], ask: Questions) -> Built:
        """Asks where there is a choice that the run does not settle, and after a failure."""
        by_command = {way[0].whole_command: way for way in ways}
        plans = [plan for way in ways for plan in way] if self._run else ways[0] if is_clear(ways) else ()
        while not (built := self._first_of(plans)):
            if plans:
                ask.tell(str(self.failures[-1]))
            answers = [Answer(command, way[0].system) for command, way in by_command.items()]
            if (command := ask.choose("How do you build it?", answers, editable=True)) is None:
                raise ChoiceNeeded("no build was chosen, so nothing was written.")
            plans = by_command.get(command) or (BuildPlan(GIVEN, PurePosixPath(), command),)
        return built

    def unasked(self, ways: Sequence[Way], retry: Callable[[BuildPlan], str]) -> Built:
        """The first that makes the run's program, or with no run the only one. `retry` spells a choice."""

        def listed(others: Sequence[Way]) -> str:
            return "".join(f"\n  {retry(way[0])}" for way in others)

        if not ways:
            raise InputError(
                f"{self._folder.path} holds no build that hotloop knows, and no C, C++ or Fortran main program. "
                "Name your project's folder, or give the command: hotloop init --build 'CMD'"
            )
        if not self._run and not is_clear(ways):
            raise ChoiceNeeded(
                "there are several ways to build this. Nothing was written. Give the one that you use, or give "
                f"--run 'CMD', which shows it:{listed(ways)}"
            )
        chosen = ways if self._run else ways[:1]
        if built := self._first_of([plan for way in chosen for plan in way]):
            return built
        first, others = self.failures[0], ways[len(chosen) :]
        raise ProgramError(
            f"{first}\n{repairs.advice_on(first.output)}Give the commands that work for you: "
            "hotloop init [--configure 'CMD'] --build 'CMD'"
            + (f"\nOr try another build that it found:{listed(others)}" if others else "")
        )
