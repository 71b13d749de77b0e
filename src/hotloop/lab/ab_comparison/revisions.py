"""Times two git revisions of a project against each other, each built from a private checkout."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.errors import InputError, ProgramError
from hotloop.lab.bench import Bench, ProgramRun, Variant
from hotloop.lab.check.first_run import first_run
from hotloop.lab.outcome import Outcome
from hotloop.lab.progress import Progress
from hotloop.lab.system.git import Repository
from hotloop.lab.system.native import cache_folder
from hotloop.lab.timing.budget import Budget
from hotloop.lab.timing.confirmation import VariantFailed, time_pair
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair
from hotloop.lab.workload import Workload
from hotloop.lab.workspace.ownership import remove
from hotloop.lab.workspace.places import LOGS
from hotloop.lab.workspace.pristine import read_pristine
from hotloop.lab.workspace.workspace import Workspace, open_workspace
from hotloop.project.model import Project


@dataclass(frozen=True)
class Revision:
    name: str
    """As the user gave it."""
    commit: str


def revision_of(repository: Repository, name: str) -> Revision:
    if not (commit := repository.commit_of(name)):
        raise InputError(
            f"{name!r} names no commit in {repository.top}. A CI job's checkout may be shallow: fetch it first."
        )
    return Revision(name, commit)


def _checked_out(project: Project, revision: Revision, scratch: Path, progress: Progress) -> Project:
    """The project as it is set up now, on the files of that revision. Linked inputs are the user's own."""
    repository = Repository(project.folder)
    top = repository.top
    if not project.root.is_relative_to(top):
        raise InputError(f"{project.where('root')}: {project.root} reaches above the repository, {top}")
    checkout = scratch / top.name
    for name in repository.check_out(revision.commit, checkout):
        progress.note(f"{revision.name}: the submodule {name} is left empty, since its commit is not here.")

    def moved(path: Path) -> Path:
        return checkout / path.relative_to(top)

    if not moved(project.folder).is_dir():
        raise InputError(f"{revision.name} has no folder {project.folder.relative_to(top)}")
    folders = project.folder, *(path.parent for path in project.link)
    if any(moved(folder).resolve() != moved(folder) for folder in folders):
        raise InputError(
            f"{revision.name}: the project's folder, or that of a linked input, is a symbolic link"
        )
    for path in project.link:
        if any(outer in project.link for outer in path.parents):
            continue  # it lies behind a link to the user's own files
        remove(moved(path))
        moved(path).parent.mkdir(parents=True, exist_ok=True)
        moved(path).symlink_to(path)
    return replace(
        project,
        folder=moved(project.folder),
        root=moved(project.root),
        link=tuple(map(moved, project.link)),
        templates=project.templates and tuple(map(moved, project.templates)),
    )


def _built(workspace: Workspace, project: Project, revision: Revision, budget: Budget) -> Bench:
    """Both revisions build at one path and into one store, so either can then run in any sandbox."""
    if workspace.project is not project:
        workspace.project = project
        workspace.pristine = read_pristine(project, workspace.store, workspace.sandbox(0).root)
    try:
        return Bench(workspace, budget)
    except ProgramError as error:
        raise ProgramError(
            f"{revision.name} does not build: {error}\n"
            "A revision holds only what is committed. List any other file that it needs under `link`."
        ) from None


class RevisionComparison:
    """Revisions may well print other things, so only the checks that the user stated can fail one."""

    def __init__(
        self, bench: Bench, second: Variant, revisions: tuple[Revision, Revision], users: Project
    ) -> None:
        self._users = users
        self._bench, self._second, self._names = bench, second, [it.name for it in revisions]
        self.notes: list[str] = []
        workload = None
        with suppress(InputError, ProgramError):
            workload = self._workload()
        if workload is None:
            self.notes.append("The output cannot be compared, so only your own checks were applied.")
        else:
            (result,) = workload.time_round([second], by=Method.PLAIN, patient=True)
            if result.outcome is Outcome.WRONG:
                self.notes.append(f"The two revisions' output differs: {result.detail}")
        if workload is None or self.notes:
            check = bench.project.check
            bench.project = replace(bench.project, check=replace(check, command=check.command or "true"))
            workload = self._workload()
        self._timed_on = workload
        self.pair_seconds = 2 * workload.seconds

    def _workload(self) -> Workload:
        project = self._bench.project
        try:
            first = first_run(self._bench, project.run, project.where("run"))
            self._require_own_program(first.done)
            return Workload(self._bench, first, accept_spread=True)
        except ProgramError as error:
            raise ProgramError(f"{self._names[0]}: {error}") from None

    def _require_own_program(self, done: ProgramRun) -> None:
        """A CI job may name its checkout by a variable, and would time one program against itself."""
        users, loaded = self._users, done.activity.loaded
        if self._bench.in_tree(loaded, done.sandbox):
            return
        for path in sorted(Path(name).resolve() for name in loaded):
            if path.is_relative_to(users.root) and not any(map(path.is_relative_to, users.link)):
                raise InputError(
                    f"{users.where('run')}: the run uses {path}, which belongs to neither revision. "
                    "Use relative paths in `build` and `run`."
                )

    def time_pair(self, _number: int) -> Pair:
        try:
            return time_pair(self._timed_on, self._bench.original, self._second, patient=True)
        except VariantFailed as failure:
            raise ProgramError(f"{self._names[failure.variant is self._second]}: {failure}") from None


@contextmanager
def open_revisions(
    project: Project, revisions: tuple[Revision, Revision], scratch: Path, budget: Budget, progress: Progress
) -> Iterator[RevisionComparison]:
    progress.step("checking out the revisions")
    first, second = (
        _checked_out(project, revision, scratch / side, progress)
        for side, revision in zip("ab", revisions, strict=True)
    )
    with open_workspace(second) as workspace:
        workspace.protected += (project.root,)
        workspace.logs, workspace.kept_builds = cache_folder() / LOGS, None  # the checkouts do not last
        progress.step(f"building {revisions[1].name}")
        variant = _built(workspace, second, revisions[1], budget).original
        progress.step(f"building {revisions[0].name}")
        bench = _built(workspace, first, revisions[0], budget)
        progress.step("learning what the output looks like")
        yield RevisionComparison(bench, variant, revisions, project)
