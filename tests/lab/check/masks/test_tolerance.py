"""Every bit counts, unless a tolerance says how much does."""

import io
import math
from hashlib import md5

import h5py
import numpy as np
import pytest

from hotloop.errors import ProgramError
from tests.lab.check.runs import Program

pytestmark = pytest.mark.usefixtures("no_waiting")

RTOL = "check: {rtol: 1e-9}"


def energy(value, more=lambda m: ""):
    return lambda m: f"steps 10 energy {m.show(value)} in {m.show(m.time)} s\n{more(m)}"


def judged(folder, original, variant, settings="", echoes=None):
    program = Program(folder, original, settings)
    return program.learn().judge(program.run(prints=variant), echoes or {})


def test_one_bit_behind_the_printed_digits_is_found_and_named(tmp_path):
    found = judged(tmp_path, energy(1 / 3), energy(math.nextafter(1 / 3, 1)))
    assert found.complaint.startswith("only last digits differ")
    assert "line 1 of standard output" in found.complaint
    assert "0.33333333333333337 where the original has 0.3333333333333333" in found.complaint
    assert found.rtol < 1e-15
    assert judged(tmp_path, energy(1 / 3), energy(1 / 3)).complaint is None


def test_a_wrong_result_is_not_put_down_to_rounding(tmp_path):
    found = judged(tmp_path, energy(1 / 3), energy(0.34))
    assert found.rtol is None
    assert "last digits" not in found.complaint


def test_one_of_two_equal_values_may_not_change(tmp_path):
    def two(second):
        return energy(0.7, lambda m: f"again {m.show(second)}\n")

    assert judged(tmp_path, two(0.7), two(0.7 + 1e-15)).complaint


def test_values_on_ignored_lines_and_echoed_knobs_do_not_count(tmp_path):
    def prints(debug, omega):
        return energy(1 / 3, lambda m: f"debug {m.show(debug)}\nomega = {m.show(omega, '.1f')}\n")

    settings = "check: {ignore: ['^debug']}\nknobs: {OMEGA: ['1.5', '1.9']}"
    assert judged(tmp_path, prints(7.25, 1.5), prints(8.5, 1.9), settings, {"1.5": "1.9"}).complaint is None


def test_a_result_that_a_time_limit_cuts_short_keeps_its_bits(tmp_path):
    def prints(value):
        return lambda m: energy(0.5 if m.is_slow else value)(m)

    assert judged(tmp_path, prints(1 / 3), prints(1 / 3 + 1e-16)).complaint


def test_unprinted_digits_that_vary_are_compared_within_their_spread(tmp_path):
    def threaded(centre):
        return lambda m: energy(centre + m.luck.randrange(100) * 1e-16)(m)

    program = Program(tmp_path, threaded(1 / 3))
    check = program.learn()
    assert 0 < check.expectation.summary.spread < 1e-13
    assert all(check.judge(program.run()).complaint is None for _ in range(20))
    assert check.judge(program.run(prints=threaded(1 / 3 + 1e-9))).complaint


@pytest.mark.parametrize(("change", "is_right"), [(2e-10, True), (1e-8, False), (1e-5, False)])
def test_rtol_holds_for_digits_that_are_not_printed(tmp_path, change, is_right):
    found = judged(tmp_path, energy(1 / 3), energy((1 + change) / 3), RTOL)
    assert (found.complaint is None) == is_right
    assert found.difference == pytest.approx(change if is_right else 0)


@pytest.mark.parametrize(
    ("original", "variant", "is_right"),
    [
        ("e 1.0000000000001D+00 n 3", "e 0.9999999999999D+00 n 3", True),
        ("e 1.23456789 n 3", "e 1.23456790 n 3", True),
        ("e 1.23456789 n 3", "e 1.23456792 n 3", False),
        ("e 0.5 n 3", "e 0.6 n 3", False),
        ("e 1.5 n 30000000000001", "e 1.5 n 30000000000002", False),
        ("e 1.5 n 3", "e nan n 3", False),
        ("e 1.5 n 3", "e ***** n 3", False),
        ("e 1.5 n 3", "e -1.5 n 3", False),
        ("e 0.000000 n 3", "e 0.000001 n 3", False),
    ],
)
def test_rtol_on_text_alone(tmp_path, original, variant, is_right):
    assert (judged(tmp_path, lambda _: original, lambda _: variant, RTOL).complaint is None) == is_right


def leaking(mass):
    return energy(1 / 3, lambda m: f"d_mass {m.show(m.rounded(mass, 3e-14), '.6e')} at {m.show(0.0)}\n")


def test_rounding_noise_gets_the_allowance_that_rounding_shows(tmp_path):
    program = Program(tmp_path, leaking(-3.3e-14), RTOL)
    check = program.learn()
    assert (
        "line 2 of standard output: d_mass <rounding noise> at 0.000000" in check.expectation.summary.masked
    )
    assert check.judge(program.run(prints=leaking(3.9e-16))).complaint is None
    assert check.judge(program.run(prints=leaking(1e-11))).complaint


def test_noise_does_not_hide_that_a_variant_is_wrong_only_in_last_digits(tmp_path):
    assert judged(tmp_path, leaking(-3.3e-14), leaking(3.9e-16)).rtol


def test_a_field_that_crosses_zero_is_held_to_its_largest_value(tmp_path):
    def field(error):
        return lambda m: "".join(
            f"u {m.show(m.rounded(u + error, 1e-14), '.15e')}\n" for u in (2.5, 1e-9, -1.5)
        )

    assert judged(tmp_path, field(0), field(1e-15), RTOL).complaint is None
    assert judged(tmp_path, field(0), field(1e-12), RTOL).complaint


def test_a_chaotic_run_stops_and_its_results_are_never_noise(tmp_path):
    with pytest.raises(ProgramError, match="rounding alone changes every result"):
        Program(tmp_path, lambda m: f"n 10\nx {m.rounded(0.6, 0.3):.6f}\n", RTOL).learn()

    def with_input(x):
        return lambda m: f"r 3.900000\nx {m.rounded(x, 0.3):.6f}\n"

    assert judged(tmp_path, with_input(0.6), with_input(0.7), RTOL).complaint


def test_a_hash_of_bits_gives_way_to_a_tolerance_only_beside_a_result(tmp_path):
    def hashing(value, form="sum {} bits {}\n"):
        def prints(m):
            total = m.rounded(value, 1e-13)
            return form.format(m.show(total) if "sum" in form else "", md5(total.hex().encode()).hexdigest())

        return prints

    assert judged(tmp_path, hashing(1 / 3), hashing(1 / 3 + 1e-15)).rtol
    assert judged(tmp_path, hashing(1 / 3), hashing(1 / 3 + 1e-15), RTOL).complaint is None
    assert judged(tmp_path, hashing(1 / 3), hashing(1 / 3 + 1e-8), RTOL).complaint
    assert judged(tmp_path, hashing(1 / 3, "{}bits {}\n"), hashing(0.5, "{}bits {}\n"), RTOL).complaint


def npy(values):
    stream = io.BytesIO()
    np.save(stream, np.array(values))
    return {"u.npy": stream.getvalue()}


@pytest.mark.parametrize(
    ("variant", "settings", "outcome"),
    [
        ([2.0, 1e-12, -1.0], "", "same"),
        ([2.0, 2e-12, -1.0], "", "last digits"),
        ([2.0, 2e-12, -1.0], RTOL, "same"),
        ([2.0, 1e-8, -1.0], RTOL, "wrong"),
        ([2.0, math.nan, -1.0], RTOL, "wrong"),
    ],
)
def test_arrays_are_compared_by_value(tmp_path, variant, settings, outcome):
    found = judged(tmp_path, lambda _: npy([2.0, 1e-12, -1.0]), lambda _: npy(variant), settings)
    assert ("last digits" if found.rtol else "wrong" if found.complaint else "same") == outcome


def test_an_array_file_may_hold_its_date_and_a_timing(tmp_path):
    def writes(top):
        def prints(m):
            stream = io.BytesIO()
            with h5py.File(stream, "w") as file:
                file["u"] = [0.5, top]
                file.attrs.update(created=m.date("%Y-%m-%d %H:%M:%S"), wall=m.time)
            return {"out.h5": stream.getvalue()}

        return prints

    assert judged(tmp_path, writes(1.5), writes(1.5)).complaint is None
    assert "'u'[1]" in judged(tmp_path, writes(1.5), writes(1.6)).complaint


def test_a_customary_mark_of_missing_data_sets_no_scale(tmp_path):
    assert judged(
        tmp_path, lambda _: npy([16.5, 1e20, 5.5]), lambda _: npy([24.0, 1e20, 5.5]), RTOL
    ).complaint


def test_a_small_result_that_one_more_step_changes_is_no_noise(tmp_path):
    def decaying(left):
        return energy(
            1 / 3, lambda m: f"left {m.show(left * (1.35 if m.conditions.rounding == 'up' else 1), '.6e')}\n"
        )

    assert judged(tmp_path, decaying(3.7e-8), decaying(3.3e-7), RTOL).complaint


@pytest.mark.parametrize("settings", ["", RTOL, "check: {ignore: [debug]}"])
def test_a_value_that_is_printed_without_decimals_counts(tmp_path, settings):
    def rough(value):
        return lambda m: f"total {m.show(value, '.0f')} J\n"

    assert "14.72" in judged(tmp_path, rough(15.49), rough(14.72), settings).complaint


def test_the_value_behind_the_projects_own_timer_is_no_result(tmp_path):
    def taking(seconds):
        return lambda m: f"sum {m.show(1 / 3)}\ntook {m.show(seconds)} s\n"

    assert judged(tmp_path, taking(0.4), taking(0.1), r"time: 'took (\S+) s'").complaint is None
