import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import hotloop
from tests.judging.series import FASTER, FILES, SKIPS_A_STEP, edited, write_patch, write_series
from tests.projects import contents
from tests.repositories import commit, git

CI_JOB = Path(__file__).parents[2] / "examples" / "ci" / "judge.sh"


def committed_series(tmp_path, **settings):
    folder = write_series(tmp_path, **settings)
    commit(folder, "start", FILES | {"hotloop.yaml": (folder / "hotloop.yaml").read_text()})
    return folder


def edit(folder, *replacements):
    for name, text in edited(folder, *replacements).items():
        (folder / name).write_text(text)


def test_uncommitted_edits_are_judged_hunk_by_hunk_and_stored(tmp_path):
    folder = committed_series(tmp_path)
    edit(
        folder,
        FASTER,
        ("series.c", "#include <stdio.h>\n", "#include <stdio.h>\n#define FIRST 1 /* <b> */\n"),
        ("series.c", "words[1]", "words[FIRST]"),
    )
    subprocess.run(["make"], cwd=folder, check=True, capture_output=True)
    before = contents(folder)
    judgement = hotloop.judge(folder=folder)
    assert contents(folder) == before
    assert (judgement.verdict, judgement.checked) == ("faster", ("./series steps.txt",))
    assert [(hunk.line, hunk.verdict) for hunk in judgement.hunks] == [
        (2, "needed"),
        (17, "faster"),
        (29, "no-gain"),
    ]

    (run,) = hotloop.status(folder).runs
    assert (run.command, run.report) == ("judge", judgement.report)
    assert run.summary.startswith("the uncommitted edits: faster: ")
    record = json.loads(Path(run.record).read_text())
    assert (record["format"], record["version"]) == ("hotloop-judgement", 1)
    page = Path(hotloop.report(folder, output=tmp_path / "again.html").report).read_text()
    assert page == Path(judgement.report).read_text()
    assert "these inputs only" in page and "/* &lt;b&gt; */" in page


def test_a_reordered_sum_needs_the_tolerance_that_the_verdict_names(tmp_path):
    folder = write_series(tmp_path)
    backwards = ("series.c", "step = 1; step <= steps; step++", "step = steps; step > 0; step--")
    patch = write_patch(folder, FASTER, backwards)
    exact = hotloop.judge(patch, folder=folder)
    (difference,) = exact.differences
    assert (exact.verdict, 0 < difference.rtol < 1e-12) == ("wrong", True)
    assert f"--rtol {difference.rtol:g}" in exact.summary
    relaxed = hotloop.judge(patch, folder=folder, rtol=difference.rtol)
    assert (relaxed.verdict, 0 < relaxed.check.largest_difference < difference.rtol) == ("faster", True)


def test_an_edit_cannot_loosen_the_committed_check(tmp_path):
    folder = committed_series(tmp_path)
    edit(folder, SKIPS_A_STEP, ("hotloop.yaml", '"make",', '"make", "check": {"command": "true"},'))
    assert hotloop.judge(folder=folder).verdict == "wrong"


def test_code_may_move_to_a_new_file_that_git_does_not_know(tmp_path):
    folder = committed_series(tmp_path, build="cc -DPAUSE=500 -o series *.c")
    (folder / "series.c").rename(folder / "moved.c")
    edit(folder, ("moved.c", *SKIPS_A_STEP[1:]))
    judgement = hotloop.judge(folder=folder, budget="10m")
    assert "1.6196" in judgement.differences[0].message


def test_a_patch_that_does_not_build_is_wrong(tmp_path, hotloop_command):
    folder = write_series(tmp_path)
    done = hotloop_command(
        "judge", write_patch(folder, ("series.c", "sum += ", "total += ")), "--json", cwd=folder
    )
    judgement = json.loads(done.stdout)
    assert (done.returncode, judgement["verdict"], judgement["speedup"]) == (1, "wrong", None)
    assert re.search(r"series.c:15.*total", judgement["differences"][0]["message"])


def test_a_budget_that_is_too_short_settles_nothing(tmp_path):
    folder = write_series(tmp_path)
    assert hotloop.judge(write_patch(folder, FASTER), folder=folder, budget=0.001).verdict == "inconclusive"


def test_the_example_of_a_ci_job_fails_on_a_slower_branch(tmp_path):
    folder = committed_series(tmp_path)
    git(folder, "switch", "--quiet", "--create", "feature")
    commit(folder, "slow down", edited(folder, ("Makefile", "PAUSE=500", "PAUSE=2000")))
    function = f'hotloop() {{ {shlex.quote(sys.executable)} -m hotloop "$@"; }}\n'
    done = subprocess.run(
        ["sh", "-c", function + CI_JOB.read_text()],
        cwd=folder,
        env=os.environ | {"BASE": "main"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 3, done.stderr
    assert json.loads((folder / "judgement.json").read_text())["verdict"] == "slower"
