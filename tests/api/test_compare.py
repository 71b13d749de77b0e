import json

import pytest

import hotloop


def spin(count):
    return f"for ((i = 0; i < {count}; i++)); do :; done"


def test_a_large_difference_either_way(hotloop_command):
    result = json.loads(hotloop_command("compare", spin(100000), spin(5000), "--pairs", 6, "--json").stdout)
    assert result["verdict"] == "faster"
    assert result["speedup"]["low"] > 1.01
    assert hotloop.compare(spin(5000), spin(100000), pairs=6).verdict == "slower"


def test_the_commands_run_one_after_the_other_in_alternating_order(tmp_path):
    result = hotloop.compare("echo -n a >> order", "echo -n b >> order", pairs=2, folder=tmp_path)
    assert (tmp_path / "order").read_text() == "ab" + "abba"
    assert (result.method, result.raced, len(result.plain)) == ("plain", (), 2)


def test_a_failing_command_is_shown():
    with pytest.raises(hotloop.ProgramError, match=r"(?s)status 3.*broken"):
        hotloop.compare("true", "echo broken; exit 3")
