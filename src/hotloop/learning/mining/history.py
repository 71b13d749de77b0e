"""Reads the commits of a history in worker processes, and makes a case of each that holds a known rewrite."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from hotloop.lab.progress import Progress
from hotloop.lab.system.git import Commit, Repository
from hotloop.lab.system.process_pool import Lost, run_all
from hotloop.lab.workspace.temporary import temporary_folder
from hotloop.learning.harvest import source_of
from hotloop.learning.mining.edits import CommitReader, EditedKernel, may_edit_a_loop
from hotloop.results.evidence.cases import Case, ChangeOutcome, ChangeResult, Subject, one_line
from hotloop.results.evidence.listing import Mined, MinedCommit, MinedKernel
from hotloop.results.tuning.search_space import Setting
from hotloop.surveying.discovery import may_be_source

_MOST_FILES = 100
"""A commit that edits more sources than this reformats or imports them."""
_COMMITS_FOR_A_WORKER = 8


def _with_loop_edits(repository: Repository, commit: Commit) -> Commit:
    edits = [edit for edit in commit.edits if may_be_source(edit[0])]
    texts = repository.contents([blob for _, *blobs in edits for blob in blobs])
    return replace(commit, edits=tuple(edit for edit in edits if may_edit_a_loop(next(texts), next(texts))))


def mine(
    repository: Repository, revisions: str, most: int, jobs: int, progress: Progress
) -> tuple[Mined, list[Case]]:
    commits = list(repository.commits(revisions, most))
    wanted, skipped = [], []
    for number, commit in enumerate(commits):
        progress.step(f"looking through {number + 1:,} of {len(commits):,} commits")
        if sum(may_be_source(name) for name, *_ in commit.edits) > _MOST_FILES:
            skipped.append(f"{commit.id[:10]}: it edits more than {_MOST_FILES} sources")
        elif (commit := _with_loop_edits(repository, commit)).edits:
            wanted.append(commit)
    edited: dict[Commit, list[EditedKernel]] = {}
    workers = min(jobs, 1 + len(wanted) // _COMMITS_FOR_A_WORKER)
    with temporary_folder() as scratch:
        reader = CommitReader(repository, scratch)
        outcomes = run_all(reader, wanted, workers, lambda commit: 120 + 30 * len(commit.edits))
        for number, (commit, outcome) in enumerate(outcomes):
            progress.step(f"reading {number + 1:,} of {len(wanted):,} commits that may edit a loop")
            if isinstance(outcome, Lost):
                skipped.append(f"{commit.id[:10]}: its reader was lost: {outcome.reason}")
            elif outcome:
                edited[commit] = outcome
    found = [(commit, edited[commit]) for commit in wanted if commit in edited]
    cases = [_case(commit, kernels) for commit, kernels in found if any(it.changes for it in kernels)]
    return Mined(len(commits), tuple(_reported(*each) for each in found), tuple(skipped)), cases


def _reported(commit: Commit, kernels: Sequence[EditedKernel]) -> MinedCommit:
    return MinedCommit(
        commit.id,
        commit.date,
        one_line(commit.subject),
        tuple(
            MinedKernel(
                one_line(it.loop.file),
                it.loop.line,
                one_line(it.loop.function),
                tuple(map(" + ".join, it.changes)),
            )
            for it in kernels
        ),
    )


def _case(commit: Commit, kernels: Sequence[EditedKernel]) -> Case:
    rewritten = [kernel for kernel in kernels if kernel.changes]
    subjects = (
        Subject(
            "loop",
            kernel.loop.traits,
            tuple(ChangeOutcome(" + ".join(it), ChangeResult.COMMITTED, steps=it) for it in kernel.changes),
            source=source_of(kernel.loop),
        )
        for kernel in rewritten
    )
    return Case(
        hashlib.sha256(commit.id.encode()).hexdigest()[:16],
        Setting(language=rewritten[0].language.value.removeprefix("fixed-form ")),
        tuple(subjects),
        date=commit.date,
        name=one_line(f"{commit.id[:10]} {commit.subject}"),
    )
