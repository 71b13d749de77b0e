import random
import re

import pytest

from hotloop.errors import ProgramError
from hotloop.lab.check.output_check import OutputCheck
from tests.lab.check.runs import Program

pytestmark = pytest.mark.usefixtures("no_waiting")


def suggested_block(error):
    return re.search(r"^check:\n(?: .*\n)+", str(error.value), re.MULTILINE)[0]


def hidden_share(m):
    part = m.hidden_duration()
    whole = part + m.hidden_duration()
    return f"a {part:.4f} {100 * part / whole:.2f}\nall {whole:.4f}"


MEASUREMENTS = {
    "seconds": lambda m: f"took {m.time:.3f} s",
    "always zero": lambda m: f"setup {m.time if m.is_slow else 0:.2f}",
    "no label": lambda m: f"{m.time:12.6f}",
    "rate": lambda m: f"Mop/s total = {1e4 / m.time:10.2f}",
    "coarse rate": lambda m: f"{0.04 / m.time:.2f} atoms/us",
    "infinite rate": lambda m: f"speed {1 / m.time if m.is_slow else 'inf'}",
    "percentage": lambda m: f"residual: {m.time:8.3f} ({100 * m.time / (m.time + m.other_time):6.2f}%)",
    "speed-up": lambda m: f"speedup {m.time / m.other_time:.2f}",
    "changing unit": lambda m: (
        f"wall {m.time // 60:.0f}m {m.time % 60:.1f}s" if m.is_slow else f"wall {m.time * 1000:.0f} ms"
    ),
    "overflow": lambda m: "time =" + ("*******" if m.is_slow else f"{m.time:7.4f}"),
    "ctime": lambda m: m.date("%a %b %e %H:%M:%S %Y"),
    "date in pieces": lambda m: m.date("on %Y %m %d at %H %M %S"),
    "Fortran's date": lambda m: m.date("run on %Y%m%d %H%M%S.") + f"{m.luck.randrange(1000):03} +0000",
    "touching columns": lambda m: f"{-82.360839:10.6f}{m.time:10.6f}{-82.360839:10.6f}",
    "only when short": lambda m: f"too short ({m.time / 20:.3f} s)" * (m.time < 20),
    "after a step": lambda m: f"16:{m.time:.4f}",
    "process id": lambda m: f"[{m.pid}] ready",
    "workspace": lambda m: f"reading {m.root}/input",
    "coarse overflow": lambda m: (
        "setup " + ("*****" if m.time > 99 else f"{m.time if m.is_slow else 0:5.2f}")
    ),
    "cycle counter": lambda m: f"Takte: {m.hidden_duration() * 3e9:.0f}",
    "clock out of reach": lambda m: f"durée {m.hidden_duration():.4f}",
    "rate out of reach": lambda m: f"{5 / m.hidden_duration():.4f}",
    "share out of reach": hidden_share,
    "threads read the clock": lambda m: f"waited {m.time * m.luck.uniform(0.6, 1.5):.4f}",
    "memory": lambda m: f"Speicher: {m.kilobytes} kB",
    "memory in a changing unit": lambda m: (
        f"{m.kilobytes} kB" if m.kilobytes < 1e5 else f"{m.kilobytes / 1024:.1f} MB"
    ),
    "host": lambda m: f"running on {m.host} for {m.time:.3f} s",
    "host alone": lambda m: m.host,
    "core": lambda m: f"Rank: 0 Thread 0: Core {m.core}",
    "rows that come and go": lambda m: "\n".join(
        f"{name} {m.duration(name):.3f}"
        for name in ("solve", "io", "halo")
        if name == "solve" or m.duration(name) > 0.3
    ),
    "progress": lambda m: "".join(f"at step {n}\n" for n in range(0, 90, 1 if m.is_slow else 20 + m.number)),
    "dots": lambda m: "working" + "." * int(m.time * 30),
    "threads": lambda m: "".join(
        f"thread {n} took {m.time + n / 99:.4f} s\n" for n in m.luck.sample(range(6), 6)
    ),
    "sorted timers": lambda m: "\n".join(f"{n} {m.time:.4f} s" for n in m.luck.sample(["a", "b", "c"], 3)),
}


@pytest.mark.parametrize("measurement", MEASUREMENTS.values(), ids=MEASUREMENTS)
def test_a_measurement_is_masked_and_the_result_beside_it_is_not(tmp_path, measurement):
    program = Program(tmp_path, lambda m: f"{measurement(m)}\nsum = 1.6449340668\n")
    check = program.learn()
    for _ in range(3):
        assert check.judge(program.run()).complaint is None
    wrong = program.run(prints=lambda m: f"{measurement(m)}\nsum = 1.6449340669\n")
    assert (
        "is 'sum = 1.6449340669' where the original has 'sum = 1.6449340668'" in check.judge(wrong).complaint
    )
    assert check.expectation.summary.digits == 11


RANDOM_RESULTS = {
    "alone": lambda m: f"pi = {m.luck.gauss(3.14, 0.003):.6f}",
    "beside a time": lambda m: f"time {m.time:.3f} s, pi {m.luck.gauss(3.14, 0.003):.6f}",
    "a percentage": lambda m: f"accepted {m.luck.uniform(40, 45):.2f}% in {m.time:.3f} s",
    "a simulated time": lambda m: f"mean waiting time = {m.luck.uniform(0.1, 0.2):.4f} s",
    "a count": lambda m: f"hits {m.luck.randrange(1000, 2000)} in {m.time:.3f} s",
    "a column": lambda m: f"step   time   mass\n   1  {m.time:.3f}  {m.luck.uniform(0.1, 0.2):.3f}",
    "a velocity": lambda m: f"mean drift = {m.luck.gauss(50, 0.01):.4f} m/s",
    "a time": lambda m: f"escape time = {m.luck.gauss(5e-4, 1e-6):.4e}",
    "a memory size": lambda m: f"peak memory {m.luck.randrange(900, 990)} MB",
    "seeded by a duration": lambda m: f"x = {random.Random(m.time).random():.6f}",
    "by the clock": lambda m: f"pi = {3.2 if m.is_slow else 3.14 + m.time / 100:.6f} after {m.time:.2f} s",
}


@pytest.mark.parametrize("result", RANDOM_RESULTS.values(), ids=RANDOM_RESULTS)
def test_a_random_result_is_never_masked(tmp_path, result):
    with pytest.raises(ProgramError, match=r"(?s)a (result|number) varies.*line \d of standard output"):
        Program(tmp_path, lambda m: f"n = 100\n{result(m)}\n").learn(accept_spread=True)


def test_a_result_cut_short_by_a_time_limit_is_still_compared(tmp_path):
    def prints(m):
        steps, value = (2, 41.5) if m.is_slow else (50, 0.25)
        return (
            "".join(f"step {n}\n" for n in range(steps)) + f"steps {steps} residual {value} in {m.time} s\n"
        )

    program = Program(tmp_path, prints)
    check = program.learn()
    assert check.judge(program.run()).complaint is None
    for right, wrong in (("steps 50", "steps 49"), ("0.25 in", "0.26 in"), ("step 7\n", "")):
        assert check.judge(program.printing(program.run().stdout.decode().replace(right, wrong))).complaint


def test_a_mask_covers_its_own_line_and_not_others_of_that_shape(tmp_path):
    program = Program(tmp_path, lambda m: f"value: {m.time:.4f}\nvalue: 0.5000\n")
    assert "line 2" in program.learn().judge(program.printing("value: 0.1000\nvalue: 0.6000\n")).complaint


def test_a_line_printed_by_the_clock_must_still_be_right(tmp_path):
    def prints(m):
        return (
            "".join(f"step {n} mass {n * 3}\n" for n in range(0, 60, 1 if m.is_slow else 9 + m.number))
            + "x 1\n"
        )

    program = Program(tmp_path, prints)
    check = program.learn()
    assert check.judge(program.printing("step 5 mass 15\nx 1\n")).complaint is None
    assert "step 5 mass 15" in check.judge(program.printing("step 5 mass 16\nx 1\n")).complaint


def test_three_runs_are_enough_for_plain_timings(tmp_path):
    program = Program(tmp_path, lambda m: f"sum 5 took {m.time} s\n")
    assert program.learn().expectation.summary.masked == ("line 1 of standard output: sum 5 took <time>",)
    assert len(program.runs) == 3


def test_a_program_that_fails_under_every_fake_clock_is_studied_by_pausing(tmp_path):
    program = Program(tmp_path, lambda m: f"sum 5 took {m.time} s\n")
    check = OutputCheck(program.project, lambda asked: program.run(asked, status=int(bool(asked.clock))))
    assert check.judge(program.run()).complaint is None


@pytest.mark.parametrize("prints", [lambda m: "", lambda m: f"Starting\n-----\ntime = {m.time} s\nDone.\n"])
def test_nothing_left_to_compare(tmp_path, prints):
    with pytest.raises(ProgramError, match="nothing is left to compare"):
        Program(tmp_path, prints).learn()


def threaded_sum(m):
    return f"time {m.time:.3f} s sum = {1234.5 + m.luck.randrange(20) * 2.3e-13:.17g} n = 7\n"


def test_spread_gives_a_block_that_works(tmp_path):
    program = Program(tmp_path, threaded_sum)
    with pytest.raises(ProgramError, match="--accept-spread") as error:
        program.learn()
    program.settings = suggested_block(error)
    check = program.learn()
    assert check.expectation.summary.tolerance
    assert check.judge(program.run()).complaint is None


def test_accepted_spread_admits_the_original_and_no_wrong_digit(tmp_path):
    program = Program(tmp_path, threaded_sum)
    check = program.learn(accept_spread=True)
    assert not check.expectation.summary.tolerance
    assert all(check.judge(program.run()).complaint is None for _ in range(30))
    assert check.judge(program.printing("time 0.1 s sum = 1234.5000001 n = 7\n")).complaint


@pytest.mark.parametrize("accept", [True, False])
def test_a_later_run_shows_a_spread_that_early_runs_hid(tmp_path, accept):
    program = Program(tmp_path, lambda m: "sum = 1.234567\n")
    check, later = program.learn(accept_spread=accept), program.printing("sum = 1.234568\n")
    assert check.judge(later).complaint
    if accept:
        check.observe(later)
        assert check.judge(later).complaint is None
    else:
        with pytest.raises(ProgramError, match="last digits"):
            check.observe(later)


@pytest.mark.parametrize(
    "prints",
    [
        lambda m: f"scratch: /tmp/{'abcdefghijklmnopqrstuvwxyz'[m.number]}\nsum 1\n",
        lambda m: {"": "sum 1\n", "state.bin": b"\0" + m.luck.randbytes(8)},
        lambda m: f"{m.luck.gauss(3.14, 0.003):.6f} 12\n",
    ],
)
def test_the_suggested_block_lets_learning_succeed(tmp_path, prints):
    program = Program(tmp_path, prints)
    with pytest.raises(ProgramError) as error:
        program.learn()
    program.settings = suggested_block(error)
    assert program.learn().judge(program.run()).complaint is None


def test_files_may_have_a_date_or_a_process_id_in_their_names(tmp_path):
    def prints(m, energy=2.5):
        name = m.date("app.%Y:%m:%d-%H:%M:%S.yaml")
        return {name: f"energy: {energy}\ntime: {m.time}\n", f"log.{m.pid}": b"\0ok"}

    program = Program(tmp_path, prints)
    check = program.learn()
    assert check.judge(program.run()).complaint is None
    assert "energy: 2.6" in check.judge(program.run(prints=lambda m: prints(m, 2.6))).complaint
    assert "was not written" in check.judge(program.printing("")).complaint


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("check: {expect: [PASSED]}", r"hotloop.yaml:3: 'expect' matched nothing.*\n  e = NaN"),
        ("check: {values: ['x = (.*)']}", "'values' matched nothing"),
        ("check: {values: ['e = (.*)']}", "prints no number at line 1"),
        ("check: {files: [out.dat]}", "did not write out.dat"),
    ],
)
def test_the_original_must_pass_its_own_check(tmp_path, settings, message):
    with pytest.raises(ProgramError, match=message):
        Program(tmp_path, lambda m: "e = NaN\n", settings).learn()


def test_a_failing_original_is_reported(tmp_path):
    program = Program(tmp_path, lambda m: "cannot open mesh 3\n")
    with pytest.raises(ProgramError, match=r"(?s)status 1.*cannot open mesh"):
        OutputCheck(program.project, lambda asked: program.run(asked, status=1))


def test_a_line_that_only_a_fast_run_prints_is_no_wrong_result(tmp_path):
    def prints(m, speed=1):
        return f"sum 5 in {m.time:.4f} s\n" + "The run was too short to time.\n" * (m.time / speed < 0.1)

    program = Program(tmp_path, prints)
    check = program.learn()
    assert check.judge(program.run(prints=lambda m: prints(m, speed=10))).complaint is None
    assert check.judge(program.run(prints=lambda m: prints(m) + "The solver gave up.\n")).complaint


def test_a_coarse_hidden_timing_is_found_when_a_variant_first_moves_it(tmp_path):
    program = Program(tmp_path, lambda m: f"sum 5\n{3 * m.stretch} ticks\n")
    check = program.learn()
    assert not any(conditions.paused for conditions in program.runs)
    assert check.judge(program.printing("sum 5\n1 ticks\n")).complaint is None
    assert check.judge(program.printing("sum 4\n1 ticks\n")).complaint


def test_a_result_on_a_line_printed_by_the_clock_may_not_be_random(tmp_path):
    def prints(m):
        steps = range(0, 60, 1 if m.is_slow else 9 + m.number)
        return "".join(f"step {n} mass {m.luck.random():.5f}\n" for n in steps) + "x 1\n"

    with pytest.raises(ProgramError, match="varies between runs"):
        Program(tmp_path, prints).learn()


@pytest.mark.parametrize(
    "prints",
    [
        lambda m: "sum 1\n" + "Verification FAILED\n" * (m.number % 2),
        lambda m: f"error: cannot open block {m.luck.randrange(10**6)}\n",
    ],
)
def test_advice_never_hides_a_failure(tmp_path, prints):
    program = Program(tmp_path, prints)
    with pytest.raises(ProgramError, match="reports a failure") as error:
        check = program.learn()
        for _ in range(2):
            check.observe(program.run())
    assert "ignore" not in str(error.value)


def test_advice_puts_no_tolerance_on_what_may_be_a_timing(tmp_path):
    with pytest.raises(ProgramError, match="ignore") as error:
        Program(tmp_path, lambda m: f"sum 1\ncpu time {m.luck.uniform(1, 2):.3f}\n").learn()
    assert "tol" not in str(error.value)


@pytest.mark.parametrize(
    ("original", "rebuilt", "variant", "is_right"),
    [
        ("version v1.2\nsum 5", "version v1.2-dirty\nsum 5", "version v1.2-dirty\nsum 5", True),
        ("version v1.2\nsum 5", "version v1.2-dirty\nsum 5", "version v1.2-dirty\nsum 6", False),
        ("from 9c1fa0, sum=5", "from b7e2aa, sum=5", "from 03adfe, sum=5", True),
        ("from 9c1fa0, sum=5", "from b7e2aa, sum=5", "from 03adfe, sum=6", False),
        (
            "made 3 May 2001 10:00:00\nx 1",
            "made 3 May 2001 10:00:09\nx 1",
            "made 4 May 2001 00:00:01\nx 1",
            True,
        ),
        ("flood on 1998-03-04", "flood on 1998-03-04", "flood on 1998-03-05", False),
        ("x 1\nPASSED", "x 1\nPASSED", "x 1\nFAILED", False),
        ("x 1\nend", "x 1\nuncommitted changes\nend", "x 1\nuncommitted changes\nend", True),
        ("a sum=1.5", "b sum=1.6", "b sum=1.7", False),
    ],
)
def test_only_what_a_rebuild_of_the_same_code_changes_is_a_build_stamp(
    tmp_path, original, rebuilt, variant, is_right
):
    program = Program(tmp_path, lambda m: f"{original}\n")
    found = program.learn().judge(
        program.printing(f"{variant}\n"), {}, lambda: program.printing(f"{rebuilt}\n")
    )
    assert (found.complaint is None) == is_right


def test_the_last_step_must_be_printed_if_every_clock_prints_it(tmp_path):
    def stepping(steps, scale=1.0):
        def prints(m):
            shown = [*range(1, steps, 1 if m.is_slow else 30 + m.number), steps]
            return "".join(f"step {n} energy {m.show(scale / (n + 2))}\n" for n in shown)

        return prints

    program = Program(tmp_path, stepping(100))
    check = program.learn()
    assert check.judge(program.run()).complaint is None
    assert "lacks the original's" in check.judge(program.run(prints=stepping(50))).complaint
    assert "last digits" in check.judge(program.run(prints=stepping(100, 1 + 1e-12))).complaint


def test_results_that_may_all_be_absent_leave_nothing_to_compare(tmp_path):
    def prints(m):
        return "heat flow\n" + "".join(
            f"step {n} energy 1.5\n" for n in range(1, 99, 1 if m.is_slow else 30 + m.number)
        )

    with pytest.raises(ProgramError, match="nothing is left"):
        Program(tmp_path, prints).learn()


@pytest.mark.parametrize(
    "form",
    [
        lambda m, result: m.date(f"%Y-%m-%d %H:%M:%S,{result}0,1.5"),
        lambda m, result: m.date(f"%Y-%m-%d %H:%M:%S -{result}00 J, 1.5"),
        lambda m, result: f"snow depth {result} m  {m.time:.3f} s, 1.5",
    ],
    ids=["like milliseconds", "like a time zone", "like minutes"],
)
def test_a_result_that_touches_a_date_or_a_duration_is_still_compared(tmp_path, form):
    program = Program(tmp_path, lambda m: form(m, 16) + "\n")
    check = program.learn()
    assert check.judge(program.run()).complaint is None
    assert check.judge(program.run(prints=lambda m: form(m, 53) + "\n")).complaint


def test_advice_puts_no_tolerance_on_a_seed(tmp_path):
    with pytest.raises(ProgramError, match="fixed seed") as error:
        Program(
            tmp_path, lambda m: f"seed = {m.luck.randrange(10**5)}\nx = {m.luck.gauss(3, 0.01):.5f}\n"
        ).learn()
    assert "seed" not in suggested_block(error)


def test_a_failure_that_only_a_slow_clock_brings_out_is_still_wrong(tmp_path):
    program = Program(tmp_path, lambda m: f"sum 5 in {m.time:.4f} s\n" + "gave up\n" * (m.time > 5))
    assert "gave up" in program.learn().judge(program.printing("sum 5 in 0.1000 s\ngave up\n")).complaint
