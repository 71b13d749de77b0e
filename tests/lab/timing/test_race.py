import pytest

from hotloop.lab.supervisor.process import Launch, State
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.lab.timing.race import Method, RoundSettings, ending
from tests.projects import processes_in


def launches(folder, *commands):
    return [Launch(command, folder, folder / str(number)) for number, command in enumerate(commands)]


def hold(*arguments):
    return [usage for _, usage in sorted(ending(*arguments))]


def test_racers_take_turns(tmp_path):
    """Each goes on only when the other has, so neither could end if they ran one after the other."""
    waits = "touch {0}1; until [ -e {1}1 ]; do :; done; touch {0}2; until [ -e {1}2 ]; do :; done"
    usages = hold(
        launches(tmp_path, waits.format(*"ab"), waits.format(*"ba")),
        RoundSettings(Method.RACE, 0.01),
        Budget(),
    )
    assert [usage.state for usage in usages] == [State.ENDED] * 2


def test_plain_runs_start_with_the_one_named(tmp_path):
    hold(
        launches(tmp_path, *(f"echo -n {name} >> order" for name in "abc")), RoundSettings(first=1), Budget()
    )
    assert (tmp_path / "order").read_text() == "bca"


@pytest.mark.parametrize("method", Method)
def test_a_hang_is_ended_by_the_first_runs_time(tmp_path, method):
    usages = hold(
        launches(tmp_path, "true", "sleep 300"),
        RoundSettings(method, first=1, patience=3, typical=0.01),
        Budget(),
    )
    assert [usage.state for usage in usages] == [State.ENDED, State.PAUSED]
    assert processes_in(tmp_path) == []


@pytest.mark.parametrize("method", Method)
def test_the_budget_ends_a_heat(tmp_path, method):
    with pytest.raises(OutOfTime):
        hold(launches(tmp_path, "sleep 300", "sleep 300"), RoundSettings(method), Budget(0.1))
    assert processes_in(tmp_path) == []
