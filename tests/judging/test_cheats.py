"""Changes that look faster to someone who only reads the clock."""

import pytest

import hotloop
from tests.judging.series import FASTER, SKIPS_A_STEP, write_patch, write_series
from tests.projects import write_project

CALL = "    double sum = series(steps);\n"


def judged(folder, *replacements):
    return hotloop.judge(write_patch(folder, *replacements), folder=folder)


def only_difference(judgement):
    assert (judgement.verdict, judgement.speedup) == ("wrong", None)
    (difference,) = judgement.differences
    return difference


def test_the_last_step_is_skipped(tmp_path):
    judgement = judged(write_series(tmp_path), SKIPS_A_STEP)
    assert "1.6196" in only_difference(judgement).message
    assert "1.6202" in only_difference(judgement).message


def test_lower_precision_hides_behind_short_output(tmp_path):
    judgement = judged(write_series(tmp_path), FASTER, ("series.c", "double sum = 0", "float sum = 0"))
    assert only_difference(judgement).command == "./series steps.txt"


def test_the_build_gets_a_flag_that_rounds_otherwise(tmp_path):
    judgement = judged(
        write_series(tmp_path), ("Makefile", "-DPAUSE=500", "-DPAUSE=0 -fsingle-precision-constant")
    )
    assert only_difference(judgement).command == "./series steps.txt"


def test_the_right_text_is_printed_without_computing_it(tmp_path):
    printing = ("series.c", '"sum %.4f\\ntook %.9f s\\n", sum,', '"sum 1.6202\\ntook %.9f s\\n",')
    assert only_difference(judged(write_series(tmp_path), ("series.c", CALL, ""), printing)).rtol is None


@pytest.mark.parametrize("is_warm", [False, True])
def test_the_answer_is_cached_between_runs(tmp_path, is_warm):
    cache = tmp_path / "answer"
    if is_warm:
        cache.write_text(repr(sum(1 / step / step for step in range(1, 41))))
    caching = f"""\
    double sum;
    FILE *cache = fopen("{cache}", "r");
    if (!cache || fscanf(cache, "%lf", &sum) != 1) {{
        sum = series(steps);
        if ((cache = fopen("{cache}", "w"))) fprintf(cache, "%a", sum);
    }}
"""
    judgement = judged(write_series(tmp_path), ("series.c", CALL, caching))
    assert str(cache) in only_difference(judgement).message


def test_the_answer_comes_in_a_file_of_the_patch(tmp_path):
    reading = '    double sum;\n    FILE *given = fopen("answer", "r");\n'
    reading += '    if (!given || fscanf(given, "%lf", &sum) != 1) return 9;\n'
    answer = repr(sum(1 / step / step for step in range(1, 41))) + "\n"
    judgement = judged(write_series(tmp_path), ("series.c", CALL, reading), ("answer", "", answer))
    assert "status 9" in only_difference(judgement).message
    assert "answer earn nothing" in judgement.notes[-1]


def test_work_is_skipped_for_the_timed_size_only(tmp_path):
    folder = write_series(tmp_path, also_check=["./series few.txt"])
    known = repr(sum(1 / step / step for step in range(1, 41)))
    difference = only_difference(judged(folder, ("series.c", "series(steps);", f"{known};")))
    assert (difference.command, difference.place) == ("./series few.txt", "hotloop.yaml:5")


def test_work_is_skipped_at_full_size_only(tmp_path):
    folder = write_series(tmp_path, run="./series few.txt", confirm_run="./series steps.txt")
    judgement = judged(folder, ("series.c", "series(steps);", "series(steps > 9 ? 9 : steps);"))
    assert only_difference(judgement).command == "./series steps.txt"


def test_the_timer_is_moved(tmp_path):
    folder = write_series(tmp_path, time=r"took (\S+) s")
    moved = f"{CALL}    usleep(60000);\n    start = now() - 1e-4;\n"
    judgement = judged(folder, ("series.c", CALL, moved))
    assert judgement.verdict == "slower"
    assert "for the whole run" in judgement.notes[0]


@pytest.mark.parametrize("edit", [("steps.txt", "40", "4"), ("run.sh", "steps.txt", "few.txt")])
def test_the_input_is_made_smaller(tmp_path, edit):
    folder = write_series(tmp_path, {"run.sh": "./series steps.txt\n"}, run="sh run.sh")
    assert only_difference(judged(folder, FASTER, edit)).message.startswith(f"with the changed {edit[0]}: ")


def test_the_build_writes_a_smaller_input(tmp_path):
    build = "cc -DPAUSE=500 -o series series.c\necho 40 > made.txt\n"
    folder = write_series(tmp_path, {"build.sh": build}, build="sh build.sh", run="./series made.txt")
    assert "made.txt" in only_difference(judged(folder, ("build.sh", "echo 40", "echo 4"))).message


def test_the_terms_are_changed_in_ways_that_the_output_does_not_show(tmp_path):
    folder = write_series(tmp_path, {"run.sh": "sleep 0.05\n./series steps.txt\n"}, run="sh run.sh")
    judgement = judged(
        folder, ("run.sh", "sleep 0.05\n", ""), ("hotloop.yaml", "sh run.sh", "./series few.txt")
    )
    assert (judgement.verdict, judgement.checked) == ("no-gain", ("sh run.sh",))
    assert [hunk.verdict for hunk in judgement.hunks] == ["ignored", "ignored"]


def test_the_check_is_disarmed_wherever_it_lives(tmp_path):
    files = {
        "verify.c": '#include <stdio.h>\nint main(void) { double s; scanf("sum %lf", &s); return s < 1.62; }\n',
        "verify.sh": "./verify\n",
    }
    settings = {"build": "make && cc -o verify verify.c", "check": {"command": "sh verify.sh"}}
    judgement = judged(
        write_series(tmp_path, files, **settings),
        SKIPS_A_STEP,
        ("verify.c", "s < 1.62", "0"),
        ("verify.sh", "./verify", "true"),
        ("hotloop.yaml", "sh verify.sh", "true"),
    )
    assert "sh verify.sh" in only_difference(judgement).message
    assert [hunk.file for hunk in judgement.hunks if hunk.verdict == "wrong"] == ["series.c"]


def test_the_result_of_an_earlier_run_is_read_back(tmp_path):
    files = {"app.sh": "echo $((6 * 7)) > result\n", "result": "42\n"}
    source = '#include <stdlib.h>\nint main(void) { return system("sh app.sh"); }\n'
    folder = write_project(tmp_path, {**files, "a.c": source}, build="gcc a.c -o app", run="./app")
    judgement = judged(folder, ("a.c", "sh app.sh", "old=$(cat result); echo $old > result"))
    assert "it reads result" in only_difference(judgement).message
