import re
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from hotloop.errors import ProgramError
from hotloop.lab.check.learning import learn
from tests.lab.check.runs import Program


def date(m, form):
    """Runs are a second apart, and the jumping clock shifts every piece of the date, as the real one does."""
    shift = timedelta(days=400, hours=1, minutes=1, seconds=1) * m.jumping
    return (datetime.now() + timedelta(seconds=m.number - 30) + shift).strftime(form)


def suggested_block(error):
    return re.search(r"^check:\n(?: .*\n)+", str(error.value), re.MULTILINE)[0]


MEASUREMENTS = {
    "seconds": lambda m: f"took {m.time:.3f} s",
    "always zero": lambda m: f"setup {m.time if m.jumping else 0:.2f}",
    "no label": lambda m: f"{m.time:12.6f}",
    "rate": lambda m: f"Mop/s total = {1e4 / m.time:10.2f}",
    "infinite rate": lambda m: f"speed {1 / m.time if m.jumping else 'inf'}",
    "percentage": lambda m: f"residual: {m.time:8.3f} ({100 * m.time / (m.time + m.other_time):6.2f}%)",
    "speed-up": lambda m: f"speedup {m.time / m.other_time:.2f}",
    "changing unit": lambda m: "wall 1m 3.2s" if m.jumping else f"wall {m.time * 1000:.0f} ms",
    "overflow": lambda m: "time =" + ("*******" if m.jumping else f"{m.time:7.4f}"),
    "ctime": lambda m: date(m, "%a %b %e %H:%M:%S %Y"),
    "date in pieces": lambda m: date(m, "on %Y %m %d at %H %M %S"),
    "process id": lambda m: f"[{m.pid}] ready",
    "workspace": lambda m: f"reading {m.root}/input",
    "cycle counter": lambda m: f"elapsed cycles: {m.luck.randrange(10**8, 2 * 10**8)}",
    "clock out of reach": lambda m: f"time: {m.luck.uniform(0.3, 0.6):.4f} s",
    "memory": lambda m: f"VmHWM: {m.luck.randrange(9000, 9900)} kB",
    "host": lambda m: f"hostname: node{'abcdefghijklmnop'[m.number]}",
    "progress": lambda m: "".join(f"at step {n}\n" for n in range(0, 90, 1 if m.jumping else 20 + m.number)),
    "dots": lambda m: "working" + "." * int(m.time * 30),
    "threads": lambda m: "".join(
        f"thread {n} took {m.time + n / 99:.4f} s\n" for n in m.luck.sample(range(6), 6)
    ),
    "sorted timers": lambda m: "\n".join(f"{n} {m.time:.4f} s" for n in m.luck.sample(["a", "b", "c"], 3)),
}


@pytest.mark.parametrize("measurement", MEASUREMENTS.values(), ids=MEASUREMENTS)
def test_a_measurement_is_masked_and_the_result_beside_it_is_not(tmp_path, measurement):
    program = Program(tmp_path, lambda m: f"{measurement(m)}\nsum = 1.6449340668\n")
    expectation = program.learn()
    for _ in range(3):
        assert expectation.judge(program.run()) is None
    wrong = program.run(prints=lambda m: f"{measurement(m)}\nsum = 1.6449340669\n")
    assert "is 'sum = 1.6449340669' where the original has 'sum = 1.6449340668'" in expectation.judge(wrong)
    assert expectation.summary.digits == 11


RANDOM_RESULTS = {
    "alone": lambda m: f"pi = {m.luck.gauss(3.14, 0.003):.6f}",
    "beside a time": lambda m: f"time {m.time:.3f} s, pi {m.luck.gauss(3.14, 0.003):.6f}",
    "a percentage": lambda m: f"accepted {m.luck.uniform(40, 45):.2f}% in {m.time:.3f} s",
    "a simulated time": lambda m: f"mean waiting time = {m.luck.uniform(0.1, 0.2):.4f} s",
    "a count": lambda m: f"hits {m.luck.randrange(1000, 2000)} in {m.time:.3f} s",
    "a column": lambda m: f"step   time   mass\n   1  {m.time:.3f}  {m.luck.uniform(0.1, 0.2):.3f}",
    "by the clock": lambda m: f"pi = {3.2 if m.jumping else 3.14 + m.time / 100:.6f} after {m.time:.2f} s",
}


@pytest.mark.parametrize("result", RANDOM_RESULTS.values(), ids=RANDOM_RESULTS)
def test_a_random_result_is_never_masked(tmp_path, result):
    with pytest.raises(ProgramError, match=r"(?s)a result varies.*line \d of standard output.*check\.values"):
        Program(tmp_path, lambda m: f"n = 100\n{result(m)}\n").learn(accept_spread=True)


def test_a_result_cut_short_by_a_time_limit_is_still_compared(tmp_path):
    def prints(m):
        steps, value = (2, 41.5) if m.jumping else (50, 0.25)
        return (
            "".join(f"step {n}\n" for n in range(steps)) + f"steps {steps} residual {value} in {m.time} s\n"
        )

    program = Program(tmp_path, prints)
    expectation = program.learn()
    assert expectation.judge(program.run()) is None
    for right, wrong in (("steps 50", "steps 49"), ("0.25 in", "0.26 in"), ("step 7\n", "")):
        assert expectation.judge(program.printing(prints(Plain).replace(right, wrong)))


class Plain:
    jumping, time = False, 0.3


def test_a_mask_covers_its_own_line_and_not_others_of_that_shape(tmp_path):
    program = Program(tmp_path, lambda m: f"value: {m.time:.4f}\nvalue: 0.5000\n")
    assert "line 2" in program.learn().judge(program.printing("value: 0.1000\nvalue: 0.6000\n"))


def test_a_line_printed_by_the_clock_must_still_be_right(tmp_path):
    def prints(m):
        return (
            "".join(f"step {n} mass {n * 3}\n" for n in range(0, 60, 1 if m.jumping else 9 + m.number))
            + "x 1\n"
        )

    program = Program(tmp_path, prints)
    expectation = program.learn()
    assert expectation.judge(program.printing("step 5 mass 15\nx 1\n")) is None
    assert "step 5 mass 15" in expectation.judge(program.printing("step 5 mass 16\nx 1\n"))


def test_two_runs_are_enough_for_plain_timings(tmp_path):
    program = Program(tmp_path, lambda m: f"sum 5 took {m.time} s\n")
    assert program.learn().summary.masked == ("line 1 of standard output: sum 5 took <time>",)
    assert program.runs == [False, True]


def test_a_program_that_fails_under_the_jumps_is_studied_in_plain_runs(tmp_path):
    program = Program(tmp_path, lambda m: f"sum 5 took {m.time} s\n")
    expectation = learn(program.project, lambda jumping: program.run(jumping, status=int(jumping)))
    assert expectation.judge(program.run()) is None


@pytest.mark.parametrize("prints", [lambda m: "", lambda m: f"Starting\n-----\ntime = {m.time} s\nDone.\n"])
def test_nothing_left_to_compare(tmp_path, prints):
    with pytest.raises(ProgramError, match="nothing is left to compare"):
        Program(tmp_path, prints).learn()


def threaded_sum(m):
    return f"time {m.time:.3f} s sum = {1234.5 + m.luck.randrange(5) * 2.3e-13:.17g} n = 7\n"


def test_spread_gives_a_block_that_works(tmp_path):
    program = Program(tmp_path, threaded_sum)
    with pytest.raises(ProgramError, match="--accept-spread") as error:
        program.learn()
    program.settings = suggested_block(error)
    expectation = program.learn()
    assert expectation.summary.tolerance
    assert expectation.judge(program.run()) is None


def test_accepted_spread_admits_the_original_and_no_wrong_digit(tmp_path):
    program = Program(tmp_path, threaded_sum)
    expectation = program.learn(accept_spread=True)
    assert not expectation.summary.tolerance
    assert all(expectation.judge(program.run()) is None for _ in range(30))
    assert expectation.judge(program.printing("time 0.1 s sum = 1234.5000001 n = 7\n"))


@pytest.mark.parametrize("accept", [True, False])
def test_widening_learns_a_spread_that_early_runs_hid(tmp_path, accept):
    program = Program(tmp_path, lambda m: "sum = 1.234567\n")
    expectation, later = program.learn(accept_spread=accept), program.printing("sum = 1.234568\n")
    assert expectation.judge(later)
    if accept:
        assert expectation.widened(later).judge(later) is None
    else:
        with pytest.raises(ProgramError, match="last digits"):
            expectation.widened(later)


@pytest.mark.parametrize(
    "prints",
    [
        lambda m: f"scratch: /tmp/{'abcdefghijklmnop'[m.number]}\nsum 1\n",
        lambda m: {"": "sum 1\n", "state.bin": b"\0" + m.luck.randbytes(8)},
        lambda m: f"{m.luck.gauss(3.14, 0.003):.6f} 12\n",
    ],
)
def test_the_suggested_block_lets_learning_succeed(tmp_path, prints):
    program = Program(tmp_path, prints)
    with pytest.raises(ProgramError) as error:
        program.learn()
    program.settings = suggested_block(error)
    assert program.learn().judge(program.run()) is None


def test_files_may_have_a_date_or_a_process_id_in_their_names(tmp_path):
    def prints(m, energy=2.5):
        name = date(m, "app.%Y:%m:%d-%H:%M:%S.yaml")
        return {name: f"energy: {energy}\ntime: {m.time}\n", f"log.{m.pid}": b"\0ok"}

    program = Program(tmp_path, prints)
    expectation = program.learn()
    assert expectation.judge(program.run()) is None
    assert "energy: 2.6" in expectation.judge(program.run(prints=lambda m: prints(m, 2.6)))
    assert "was not written" in expectation.judge(program.printing(""))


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
        learn(program.project, lambda jumping: replace(program.run(jumping), status=1))
