"""The exchange of batches, with threads for jobs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import pytest

from hotloop.errors import ProgramError
from hotloop.lab.executors import mailbox
from hotloop.lab.executors.batch_exchange import JobPool, assist
from hotloop.lab.executors.mailbox import Mailbox
from hotloop.lab.executors.request import request_for
from hotloop.lab.progress import Progress
from hotloop.project.loading import load_project
from tests.projects import wait_until, write_project


@dataclass
class Doubler:
    context: str = "same"
    fault: type | None = None

    def run(self, batch):
        if self.fault:
            raise self.fault("it broke")
        return [2 * number for number in batch]


@contextmanager
def opened(runner, _job):
    yield runner


@pytest.mark.parametrize(
    ("helper", "note"),
    [
        (Doubler(), None),
        (Doubler("another processor"), "its processor, compilers or sources differ"),
        (Doubler(fault=ProgramError), "it broke"),
        (Doubler(fault=SystemExit), None),  # it dies without a word, as on a lost node
    ],
)
def test_every_batch_is_run_once_whatever_becomes_of_a_helper(tmp_path, monkeypatch, helper, note):
    notes, progress = [], Progress()
    progress.note = notes.append
    workers = JobPool(Mailbox(tmp_path), 1, progress)
    workers.enlist(partial(opened, helper))
    with ThreadPoolExecutor() as pool:
        pool.submit(assist, Mailbox(tmp_path), 1, 2, lambda: False)
        wait_until((tmp_path / "ready-1-2").exists)
        size = workers.size(Doubler())
        if helper.fault is SystemExit:
            monkeypatch.setattr(mailbox, "SILENCE", 0.1)
        items = sorted(workers.share(Doubler(), [[1], [2, 3], [4]]))
        workers.dismiss()
    assert (size, items) == (2 if helper.context == "same" else 1, [2, 4, 6, 8])
    assert [note in said for said in notes] == ([True] if note else [])


def test_jobs_are_picked_up_only_for_the_same_work_on_the_same_files(tmp_path):
    write_project(
        tmp_path, {"a.c": "", "input": "1"}, build="make", run="./app", constraints="K < 2", knobs={"K": [1]}
    )

    def request(**options):
        project = load_project(tmp_path)
        return request_for(project, partial(opened, project, **options), None)

    earlier = request()
    (tmp_path / "notes.txt").write_text("tuning since Monday")
    assert request().is_met_by(earlier)
    assert not request(seed=1).is_met_by(earlier)
    (tmp_path / "input").write_text("12")
    assert not request().is_met_by(earlier)
