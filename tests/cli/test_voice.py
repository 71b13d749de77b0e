"""What all commands have in common."""

import json
import os
import pty
import re
import subprocess
import sys
import threading
from collections import defaultdict

import pytest
import typer
from typer.main import get_command

from hotloop.cli import COMMANDS, application
from hotloop.cli.failures import run_explained
from hotloop.reporting.terminal import console


def commands(group=None):
    for command in (group or get_command(application())).commands.values():
        yield command
        if hasattr(command, "commands"):
            yield from commands(command)


def test_every_command_takes_json_and_explains_each_option():
    for command in commands():
        assert any("--json" in parameter.opts for parameter in command.params), command.name
        assert [parameter.name for parameter in command.params if not parameter.help] == [], command.name


def test_an_option_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for command in commands():
        for option in (parameter for parameter in command.params if parameter.param_type_name == "option"):
            kinds[option.opts[0]].add("flag" if option.is_flag else option.metavar)
    assert {name: kind for name, kind in kinds.items() if len(kind) > 1} == {}


def test_the_overview_leads_with_five_commands_and_groups_the_rest(hotloop_command):
    overview = hotloop_command("--help").stdout
    first = overview.split("\n\n")[2]
    assert re.findall(r"^  (\w+) ", first, re.MULTILINE) == ["init", "profile", "tune", "apply", "judge"]
    assert all(re.search(rf"^  {name} ", overview, re.MULTILINE) for name in COMMANDS)


@pytest.mark.parametrize(("words", "wanted"), [("tu", "tune"), ("tune --bud", "--budget")])
def test_the_shell_completes(hotloop_command, words, wanted):
    asked = {"COMP_WORDS": f"hotloop {words}", "COMP_CWORD": str(len(words.split()))}
    assert hotloop_command(env={"_HOTLOOP_COMPLETE": "complete_bash", **asked}).stdout.split() == [wanted]


def test_a_mistyped_option_names_the_right_one_and_the_right_help(hotloop_command):
    done = hotloop_command("tune", "--bugdet", "5m", "--json")
    assert done.returncode == 2 and json.loads(done.stdout)["error"]["kind"] == "usage"
    assert "--budget" in done.stderr and "hotloop tune --help" in done.stderr


def test_a_fault_of_ours_is_not_taken_for_a_failure_of_the_program(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    app = typer.Typer(pretty_exceptions_enable=False)
    app.command()(lambda: 1 / 0)
    assert run_explained(app, []) == 70
    assert "ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.parametrize(("env", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_no_color_turns_colour_off_on_a_terminal(env, is_coloured):
    ours, theirs = pty.openpty()
    script = (
        "from hotloop.reporting.terminal.console import console; console().print('faster', style='green')"
    )
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run(
        [sys.executable, "-c", script], stdout=theirs, env={**inherited, "TERM": "xterm", **env}, check=True
    )
    assert (b"\x1b[32m" in os.read(ours, 1000)) is is_coloured
    os.close(ours)
    os.close(theirs)


def test_a_log_gets_plain_lines_and_hears_again_of_a_long_step(monkeypatch):
    lines, repeated = [], threading.Event()

    def write(_, line):
        lines.append(line)
        if len(lines) > 1:
            repeated.set()

    monkeypatch.setattr(console, "_LONGEST_SILENCE", 0.02)
    monkeypatch.setattr(console.Console, "print", write)
    with console.live_progress() as progress:
        progress.step("building")
        assert repeated.wait(120)
    assert all(re.match(r"\[\d+:\d\d\] building", line) for line in lines)
