from concurrent.futures import ThreadPoolExecutor
from functools import partial

from hotloop.lab.bench import open_bench
from hotloop.lab.executors.batch_exchange import JobPool, assist
from hotloop.lab.executors.mailbox import Mailbox
from hotloop.lab.progress import SILENT
from hotloop.modelling.measurement.distributed import DistributedRunner, open_runner
from hotloop.project.loading import load_project
from tests.projects import wait_until, write_project


def test_each_repetition_is_measured_whole_by_one_job(tmp_path):
    # Its timer tells whose copy it ran in.
    run = "[[ $PWD = */work/copy* ]] && echo took {n}1 || echo took {n}2"
    settings = {"build": "true", "run": run, "time": r"took (\d+)", "parameters": {"n": [1, 2, 3]}}
    project = load_project(write_project(tmp_path / "project", **settings))
    workers = JobPool(Mailbox(tmp_path), 1, SILENT)
    workers.enlist(partial(open_runner, project))
    with ThreadPoolExecutor() as pool, open_bench(project) as bench:
        pool.submit(assist, Mailbox(tmp_path), 1, 2, lambda: False)
        try:
            runner = DistributedRunner(bench, workers)
            wait_until(lambda: workers.size(runner) == 2)
            readings = runner.measure([{"n": n} for n in "123"], repetitions=2)
        finally:
            workers.dismiss()
    assert [reading.seconds for reading in readings] == [11, 12, 21, 22, 31, 32]
