import json
from pathlib import Path

import pytest

import hotloop
from hotloop.results.tuning.result import load_tuning, stored_tunings
from tests.projects import SPIN, write_project

# Each knob that is 1 divides the work by four. B is wrong when there is a third argument.
TWO_KNOBS = (
    SPIN
    + """
int main(int count, char **words) {
    int a = atoi(words[1]), b = atoi(words[2]);
    spin(80 / (a ? 4 : 1) / (b ? 4 : 1));
    printf("answer %d\\n", 42 + (b && count > 3));
}
"""
)
SWITCH = {"values": [0, 1], "default": 0}


def two_knobs(folder, **settings):
    settings = {
        "build": "gcc -O1 a.c -o app",
        "run": "./app {A} {B}",
        "knobs": {"A": SWITCH, "B": SWITCH},
    } | settings
    return write_project(folder, {"a.c": TWO_KNOBS}, **settings)


def test_gains_combine_and_each_has_its_share(tmp_path):
    tuning = hotloop.tune(two_knobs(tmp_path), space="knobs", trials=5, search="random")
    assert (tuning.verdict, tuning.knobs, tuning.patch) == ("faster", {"A": "1", "B": "1"}, None)
    assert 1.01 < tuning.speedup.low < tuning.speedup.estimate < tuning.speedup.high
    assert [change.gain.low > 1 for change in tuning.changes] == [True, True]
    assert load_tuning(stored_tunings(tmp_path)[-1]) == tuning


@pytest.mark.parametrize(
    "other", [{"also_check": ["./app {A} {B} odd"]}, {"confirm_run": "./app {A} {B} odd"}]
)
def test_the_change_that_fails_another_input_is_dropped(tmp_path, other):
    tuning = hotloop.tune(two_knobs(tmp_path, **other), space="knobs", trials=5, search="random")
    assert (tuning.verdict, tuning.knobs) == ("faster", {"A": "1"})
    assert tuning.confirmed_on == other.get("confirm_run", tuning.run)
    assert any(note.startswith("Dropped B=1") for note in tuning.notes)


def test_trials_are_reused_until_something_that_matters_changes(tmp_path):
    folder = two_knobs(tmp_path)

    def reused(**options):
        return hotloop.tune(
            folder, space="knobs", trials=2, search="random", threshold=99, **options
        ).trials.reused

    assert reused() == 0
    (folder / "log.txt").write_text("nothing reads this")
    assert reused() == 2
    assert reused(fresh=True) == 0
    (folder / "a.c").write_text(TWO_KNOBS.replace("42", "43"))
    assert reused() == 0


def test_a_search_that_was_cut_short_is_inconclusive(tmp_path):
    folder = write_project(tmp_path, build="true", run="echo 42; : {A}", knobs={"A": list(range(9))})
    tuning = hotloop.tune(folder, space="knobs", trials=2, threshold=99)
    assert (tuning.verdict, tuning.trials.new) == ("inconclusive", 2)
    assert "more --trials" in tuning.summary
    assert hotloop.tune(folder, space="knobs", trials=20, threshold=99).verdict == "no-gain"


def timed_by_itself(folder, run, **settings):
    """The program prints a made-up time, so that the test does not depend on the machine."""
    return write_project(
        folder, build="true", run=f"echo 42; echo took $(({run})) s", time=r"took (\S+) s", **settings
    )


def test_one_useful_knob_among_idle_ones_is_all_that_is_handed_over(tmp_path):
    knobs = dict.fromkeys("ABCDEFG", SWITCH)
    run = "1000 - 300 * {D} + 0 * ({A} + {B} + {C} + {E} + {F} + {G})"
    tuning = hotloop.tune(
        timed_by_itself(tmp_path, run, knobs=knobs), space="knobs", trials=12, repetitions=1
    )
    (change,) = tuning.changes
    assert (tuning.knobs, change.gain.estimate) == ({"D": "1"}, pytest.approx(1 / 0.7))
    assert tuning.confirmed_on == tuning.run


def test_a_gain_that_the_full_size_does_not_show_is_withdrawn(tmp_path):
    full = "echo 42; echo took 900 s; : {A}"
    folder = timed_by_itself(tmp_path, "100 - 50 * {A}", knobs={"A": SWITCH}, confirm_run=full)
    tuning = hotloop.tune(folder, space="knobs", trials=2, repetitions=1)
    assert (tuning.verdict, tuning.knobs) == ("no-gain", {})
    assert [load_tuning(path) for path in stored_tunings(folder)] == [tuning]


def test_an_earlier_result_is_tried_first_after_an_edit(tmp_path):
    knobs = dict.fromkeys("ABCDEF", SWITCH)
    run = "1000 - 300 * {F} + 0 * ({A} + {B} + {C} + {D} + {E})"
    options = {"space": "knobs", "repetitions": 1}
    assert hotloop.tune(timed_by_itself(tmp_path, run, knobs=knobs), trials=12, **options).knobs == {"F": "1"}
    timed_by_itself(tmp_path, f"{run} + 1", knobs=knobs)
    again = hotloop.tune(tmp_path, trials=1, **options)
    assert (again.trials.reused, again.knobs) == (0, {"F": "1"})


def test_the_budget_also_ends_the_first_build(tmp_path):
    assert (
        hotloop.tune(write_project(tmp_path, build="sleep 300", run="true"), budget=0.5).verdict
        == "inconclusive"
    )


def test_a_sum_over_eight_threads_needs_accept_spread(tmp_path):
    # Threads finish in an order that the clock picks, so the last digits vary on any machine.
    program = """
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
int main(int count, char **words) {
    unsigned char first;
    double sum = 0;
    if (getrandom(&first, 1, 0) != 1) return 1;
    for (volatile long i = 0; i < (atoi(words[1]) ? 1000000 : 40000000); i++) {}
#pragma omp parallel for reduction(+ : sum) num_threads(8)
    for (int i = 0; i < 100000; i++)
        sum += 1.0 / (1 + (i + 391 * first) % 100000);
    printf("sum = %.17g\\n", sum);
}
"""
    folder = write_project(
        tmp_path, {"a.c": program}, build="gcc -O1 -fopenmp a.c", run="./a.out {A}", knobs={"A": SWITCH}
    )
    with pytest.raises(hotloop.ProgramError, match="--accept-spread"):
        hotloop.tune(folder, space="knobs", trials=2)
    tuning = hotloop.tune(folder, space="knobs", trials=2, accept_spread=True)
    assert (tuning.verdict, tuning.check.tolerance) == ("faster", False)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--build", "echo oops; false", "--run", "true"], 1, "oops"),
        (["--build", "true", "--run", "./missing"], 1, "status 127"),
        (["--build", "true", "--run", "true"], 1, "check"),
        (["--build", "true", "--run", "echo 42; exit 10"], 1, "check: {expect:"),
        (["--build", "true"], 2, "run"),
        (["--build", "true", "--run", "true", "--space", "loop"], 2, "must be one of"),
        (["--build", "true", "--run", "true", "--budget", "soon"], 2, "soon"),
        (["--trials", "many"], 2, "--trials"),
    ],
)
def test_failures_explain_themselves(tmp_path, hotloop_command, arguments, status, words):
    done = hotloop_command("tune", tmp_path, "--json", *arguments)
    assert done.returncode == status
    assert words in json.loads(done.stdout)["error"]["message"]
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_users_text_stays_text(tmp_path, hotloop_command):
    knobs = {"A": {"values": ["x", "</pre><script>[bold]"], "default": "x"}}
    write_project(tmp_path, build="true", run="echo 42 '{A}' | tr a-z A-Z", knobs=knobs)
    done = hotloop_command("tune", "--space", "knobs", "--trials", 1, cwd=tmp_path)
    assert "</pre><script>[bold]" in done.stdout
    page = Path(tmp_path, done.stdout.split("Report: ")[1].strip()).read_text()
    assert "&lt;/pre&gt;&lt;script&gt;" in page
    assert "<script" not in page


def test_with_nothing_to_try_a_refusal_has_its_place(tmp_path, hotloop_command):
    (tmp_path / "a.c").write_text(
        "#include <stdio.h>\nint main(void) {\n  double x = 1;\n"
        "  for (int i = 0; i < 30000000; i++) x = x * 0.5 + i;\n"
        '  printf("x = %.17g\\n", x);\n}\n'
    )
    done = hotloop_command(
        "tune", tmp_path, "--build", "cc -O1 a.c -o a", "--run", "./a", "--space", "openmp"
    )
    assert " at a.c:4: " in done.stdout
