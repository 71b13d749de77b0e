"""Counts, costs and the budget, on a simulated program."""

import math

import pytest

from hotloop.lab.system.page_faults import PageCosts
from hotloop.modelling.modeller import forecast
from hotloop.reporting.terminal.forecast_text import answer
from tests.modelling.simulated import BASE_BYTES, CACHE, simulated_campaign

SIZES = {"z": [8, 12, 16, 20, 24], "groups": [2, 4, 6, 8, 10], "sweeps": [10, 20, 30, 40, 50]}
TARGET = {"z": 48, "groups": 20, "sweeps": 100}


def work(z, groups, sweeps):
    return {"sweep": 150 * z**3 * groups * sweeps, "halo": 900 * z**2 * groups * sweeps}


def data(z, groups, sweeps):
    return 100 * z**3 * groups  # 14 MB at most in the listed range, and 221 MB at the target


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    monkeypatch.setattr("hotloop.modelling.work.memory.cache_sizes", lambda: [CACHE])
    for module in ("next_run", "resources", "validity.unseen_costs"):
        monkeypatch.setattr(f"hotloop.modelling.{module}.free_memory", lambda: 8 << 30)
    with_page_costs(monkeypatch, 1e-10, 1e-10)


def with_page_costs(monkeypatch, cheapest, dearest):
    costs = PageCosts(cheapest, dearest, 0.0)
    monkeypatch.setattr("hotloop.modelling.validity.unseen_costs.page_costs", lambda size, seconds: costs)


def modelled(folder, budget=180, at=TARGET, work=work, *, may_add_runs=True, **machine):
    campaign = simulated_campaign(folder, SIZES, at, budget, work, data, **machine)
    campaign.measure(is_prescribed=False, may_add_runs=may_add_runs)
    return forecast(campaign)[0], campaign.runner, sum(campaign.runner.seconds(**at).values())


def test_noisy_times_do_not_change_a_formulas_terms(tmp_path):
    found, _, _ = modelled(tmp_path, noise=0.4, may_add_runs=False)
    assert found.time_of("sweep").formula.partition(" * ")[2] == "z^3 * groups * sweeps"
    assert found.time_of("halo").formula.partition(" * ")[2] == "z^2 * groups * sweeps"


def test_a_cache_step_before_the_target_is_measured_with_short_runs(tmp_path):
    found, runner, true = modelled(tmp_path, slowdown=1.6, noise=0.03)
    total = found.time_of().prediction
    assert total.value == pytest.approx(true, rel=0.06)
    assert total.low < true < total.high < 1.6 * total.low
    assert max(reading.wall for reading in runner.made) < true / 4
    assert found.memory.prediction.value == pytest.approx(BASE_BYTES + data(**TARGET), rel=0.01)
    assert (found.memory.fits, found.time_limit) == (True, "0:02:00")


def test_a_cache_step_that_no_run_reached_widens_the_interval(tmp_path):
    found, _, true = modelled(tmp_path, slowdown=1.6, may_add_runs=False)
    assert found.time_of().prediction.value < 0.7 * true < true < found.time_of().prediction.high
    assert "outgrow the cache of 32,768 KiB" in found.time_of().warnings[0]


def test_a_target_that_will_not_fit_is_named_and_not_run(tmp_path):
    found, runner, _ = modelled(tmp_path, at={**TARGET, "z": 200})
    assert not found.memory.fits
    assert "That will not fit in the 8 GiB" in " ".join(answer(found))
    assert max(reading.peak_bytes for reading in runner.made) < 4 << 30


@pytest.mark.parametrize("budget", [3, 8, 25])
def test_the_budget_holds_and_leaves_a_model(tmp_path, budget):
    found, runner, true = modelled(tmp_path, budget, noise=0.03)
    assert runner.bench.budget.spent <= budget
    assert found.time_of().prediction.value == pytest.approx(true, rel=0.15)
    assert any("of its 125 runs" in note for note in found.notes)


def test_work_that_follows_the_data_keeps_whole_powers(tmp_path):
    shares = {8: 0.4, 12: 1.0, 16: 1.3, 20: 1.3, 24: 1.0}

    def erratic(z, groups, sweeps):
        return {"regions": 100 * z**3 * shares.get(z, 0.6) * (2 + groups) * sweeps}

    found, _, true = modelled(tmp_path, work=erratic)
    assert found.time_of("regions").formula.endswith("* z^3 * groups * sweeps")
    assert found.time_of().prediction.value == pytest.approx(true, rel=0.1)


def test_the_noise_of_short_runs_is_not_that_of_a_long_one(tmp_path):
    found, _, true = modelled(tmp_path, budget=90, noise=0.15)
    total = found.time_of().prediction
    assert total.low < true < total.high < 1.6 * total.low


def test_the_interval_allows_for_memory_that_comes_dearer_than_that_of_the_runs(tmp_path, monkeypatch):
    at = {"z": 200, "groups": 2, "sweeps": 1}
    campaign = simulated_campaign(tmp_path, SIZES, at, 180, work, data)
    campaign.measure(is_prescribed=False, may_add_runs=False)
    even = forecast(campaign)[0].time_of().prediction
    with_page_costs(monkeypatch, 1e-9, 3e-9)
    uneven = forecast(campaign)[0].time_of().prediction
    assert (uneven.value, uneven.low) == (even.value, even.low)
    assert uneven.high - even.high == pytest.approx(2e-9 * data(**at), rel=0.02)


def test_a_term_that_matters_nowhere_is_not_shown(tmp_path):
    def fill_and_halo(z, **_):
        return {"fill": 1e6 * (z**3 + 1), "halo": 1e6 * (z + 2)}

    found, _, _ = modelled(tmp_path, work=fill_and_halo, may_add_runs=False)
    assert (found.time_of("fill").formula, found.time_of("halo").formula) == (
        "0.001 * z^3",
        "0.002 + 0.001 * z",
    )


@pytest.mark.parametrize(
    ("growth", "is_from_times"), [(lambda z: z * math.log2(z), True), (lambda z: 4 * z, False)]
)
def test_time_in_a_library_has_a_shape_of_its_own_if_the_times_show_one(tmp_path, growth, is_from_times):
    found, _, true = modelled(
        tmp_path,
        at={**TARGET, "z": 4000},
        work=lambda z, **_: {"transform": 1000 * z},
        library=lambda z, **_: {"transform": 1e6 * growth(z)},
        noise=0.02,
        may_add_runs=False,
    )
    assert ("from times, not counts" in found.time_of("transform").notes) == is_from_times
    assert found.time_of().prediction.value == pytest.approx(true, rel=0.1)


def rare_output(z, groups, sweeps):
    return data(z, groups, sweeps) / 4 if sweeps >= 50 and z >= 24 and groups >= 10 else 0


def leak(z, groups, sweeps):
    return data(z, groups, sweeps) * sweeps / 10


@pytest.mark.parametrize("late", [rare_output, leak])
def test_memory_that_is_taken_late_in_a_run_is_predicted(tmp_path, late):
    found, _, _ = modelled(tmp_path, may_add_runs=False, late=late)
    true = BASE_BYTES + data(**TARGET) + late(**TARGET)
    assert found.memory.prediction.value == pytest.approx(true, rel=0.03)


def test_an_unlisted_size_that_the_program_rejects_quietly_does_not_test_the_model(tmp_path):
    def only_multiples_of_four(z, groups, sweeps):
        return work(z, groups, sweeps) if z % 4 == 0 else {"sweep": 0, "halo": 0}

    found, runner, _ = modelled(
        tmp_path, at={"z": 26, "groups": 10, "sweeps": 50}, work=only_multiples_of_four, may_add_runs=False
    )
    assert any(order.point["z"] == "22" for order in runner.known(None))
    assert abs(found.held_out.error) < 0.05
    assert found.models[0].prediction.low > 0.5 * found.models[0].prediction.value
