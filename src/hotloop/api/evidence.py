"""`hotloop evidence`: what earlier tunings and commits showed, and what that suggests."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.api.suggestions import legal_suggestions
from hotloop.api.survey import KERNELS, MOST_JOBS, survey
from hotloop.errors import InputError
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.system.affinity import usable_processors
from hotloop.lab.system.git import Repository
from hotloop.learning.folders import past_tunings
from hotloop.learning.mining.history import mine
from hotloop.learning.suggestions import Suggester, leading_kernels
from hotloop.results.evidence.cases import Case, ChangeResult, merged
from hotloop.results.evidence.listing import Advice, AdvisedLoop, Exchange, Listing, Mined, records
from hotloop.results.evidence.store import EvidenceStore, Shelf, data_folder, read_cases, write_cases
from hotloop.results.survey.records import SurveyedFile, SurveyedProject

_UNDECIDED = ChangeResult.NO_GAIN, ChangeResult.FASTER


def evidence(*, progress: Progress = SILENT) -> "Evidence":
    """The user's evidence, with a method for each subcommand of `hotloop evidence`."""
    return Evidence(EvidenceStore(data_folder()), progress)


@dataclass(frozen=True)
class Evidence:
    _store: EvidenceStore
    _progress: Progress

    def listing(self, change: str = "", *, everything: bool = False) -> Listing:
        """The findings whose change holds this text. `everything` adds undecided ones."""
        shelved = self._store.shelved(self._progress.note)
        shown = (
            record
            for record in records(sorted(shelved, key=lambda item: item[1].date))
            if change.lower() in record.change.lower()
            if everything or record.result not in _UNDECIDED
        )
        counts = {shelf.value: sum(its is shelf for its, _ in shelved) for shelf in Shelf}
        return Listing(str(self._store.folder), counts, tuple(shown))

    def export(self, output: str | Path, *, with_source: bool = False) -> Exchange:
        """Writes every case. Only `with_source` does it hold names, places and loops' text."""
        return _written(Path(output), self._store.cases(self._progress.note), with_source)

    def merge(self, *paths: str | Path, output: str | Path, with_source: bool = False) -> Exchange:
        """Joins exports, or projects' folders, into one file. The user's own evidence is left alone."""
        cases = merged(case for path in paths for case in self._cases_in(Path(path)))
        return _written(Path(output), cases, with_source)

    def add(self, *paths: str | Path, with_source: bool = False) -> Exchange:
        """`import`: exports, or projects' folders that were tuned. If one cannot be read, none is added."""
        found = [(Path(path).is_dir(), self._cases_in(Path(path))) for path in paths]
        added: list[Case] = []
        for is_folder, cases in found:
            added += self._store.add(Shelf.OWN if is_folder else Shelf.IMPORTED, cases, with_text=with_source)
        return Exchange(len(added), _findings(added), sum(len(cases) for _, cases in found) - len(added))

    def forget(self, case: str) -> Exchange:
        """Removes the case whose id begins so, or with `imported` all that were imported."""
        return Exchange(self._store.remove(case), removed=True)

    def mine(
        self,
        repository: str | Path,
        *,
        revisions: str = "HEAD",
        limit: int = 1000,
        jobs: int | None = None,
        with_source: bool = False,
    ) -> Mined:
        """Reads the newest `limit` commits, and stores those in which a known rewrite was made to a kernel."""
        for name, value in (("limit", limit), ("jobs", jobs)):
            if value is not None and value < 1:
                raise InputError(f"--{name} is {value}: it must be at least 1")
        if not Path(repository).is_dir():
            raise InputError(f"{repository}: no such folder. To mine a remote repository, clone it first.")
        jobs = jobs or min(usable_processors(), MOST_JOBS)
        mined, cases = mine(Repository(Path(repository).resolve()), revisions, limit, jobs, self._progress)
        return replace(mined, stored=len(self._store.add(Shelf.OWN, cases, with_text=with_source)))

    def suggest(self, *places: str | Path, top: int = 5) -> Advice:
        """For the loop at each `FILE:LINE`, and for the ten leading kernels of each file or folder."""
        suggester = Suggester(self._store.cases(self._progress.note))
        advised = []
        for place in map(str, places or ["."]):
            placed = None if os.path.exists(place) else re.fullmatch(r"(.+):(\d{1,9})", place)
            (project,) = survey(placed[1] if placed else place, progress=self._progress).projects
            nests = self._loop_at(project, placed) if placed else leading_kernels(project, KERNELS)
            found = legal_suggestions(project, nests, suggester, top)
            for loop in (file.loops[index] for file, index in nests):
                advised.append(AdvisedLoop(loop.id, loop.file, loop.line, loop.function, found[loop.id]))
        return Advice(tuple(advised))

    def _loop_at(self, project: SurveyedProject, placed: re.Match[str]) -> list[tuple[SurveyedFile, int]]:
        line = int(placed[2])
        around = [
            (file, index)
            for file in project.files
            for index, loop in enumerate(file.loops)
            if loop.line <= line <= loop.end_line
        ]
        if not around or os.path.isdir(placed[1]):
            raise InputError(
                f"{placed[0]}: there is no loop here; `hotloop survey --all {placed[1]}` lists them"
            )
        return [(file, at) for file, at in around if file.loops[at].line == line][:1] or around[-1:]

    def _cases_in(self, path: Path) -> tuple[Case, ...]:
        if not path.is_dir():
            return tuple(merged(read_cases(path)))
        self._progress.step(f"reading the tunings in {path}")
        if not (found := past_tunings(path, self._progress.note)):
            raise InputError(f"{path}: there is no finished tuning with its journal in .hotloop here")
        return tuple(past.case() for past in found)


def _findings(cases: list[Case]) -> int:
    return sum(len(subject.findings) for case in cases for subject in case.subjects)


def _written(output: Path, cases: list[Case], with_source: bool) -> Exchange:
    if not output.parent.is_dir() or (output.exists() and not output.is_file()):
        raise InputError(f"{output}: this must name a plain file in a folder that exists")
    if output.is_file() and output.stat().st_size:
        try:
            read_cases(output)
        except InputError:
            raise InputError(f"{output} exists and holds no evidence, so it is not replaced") from None
    write_cases(output.resolve(), cases if with_source else [case.without_source() for case in cases])
    return Exchange(len(cases), _findings(cases), output=str(output))
