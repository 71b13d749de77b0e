"""Scripts that were written for release 0.1.0, from its manual."""

import inspect
import json
import subprocess
import sys

import pytest
from typer.main import get_command

import hotloop
from hotloop.cli import application
from tests.results.releases import RELEASED, copy_released

INTERFACE = json.loads((RELEASED / "0.1.0-interface.json").read_text())
"""The commands' options, the functions' parameters and the keys of hotloop.yaml, as that release listed them."""

ROOT_COMMAND = get_command(application())

SCRIPT = """
import hotloop

survey = hotloop.survey(".")
assert [(loop.line, loop.depth) for loop in survey.loops] == [(8, 1), (9, 2), (15, 1)] and not [*survey.diagnostics]
assert [routine.name for routine in survey.projects[0].files[0].routines] == ["smooth", "main"]

table = hotloop.query("SELECT (COUNT(?loop) AS ?loops) { ?loop a hl:Loop }", ".")
assert (list(table.columns), len(table.rows)) == (["loops"], 1)
assert "Loop" in hotloop.query("CONSTRUCT { ?loop a hl:Loop } { ?loop a hl:Loop }", ".").turtle

assert ("interchange", 8) in {(it.kind, it.line) for it in hotloop.mutations("smooth.c").mutations}

with open("times.csv", "w") as times:
    times.write("n,time\\n" + "".join(f"{n},{n * n}\\n" for n in (2, 4, 8, 16, 32)))
assert round(hotloop.fit("times.csv", at={"n": 64}).models[0].prediction.value) == 4096

assert "tune" in [run.command for run in hotloop.status(".").runs]
hotloop.evidence().add(".")
hotloop.evidence().export("ours.json")

result = hotloop.tune(".", run="./smooth 50 1", trials=1, space="runtime")
print(result.verdict, result.speedup.low, result.patch)

try:
    hotloop.tune(".", build="false")
except hotloop.ProgramError as error:
    assert isinstance(error, hotloop.HotloopError)
    print("refused")
"""


@pytest.mark.parametrize("words", INTERFACE["commands"])
def test_a_command_still_has_its_options(words):
    command = ROOT_COMMAND
    for name in words.split()[1:]:
        command = command.commands[name]
    options = {word for option in command.params for word in option.opts + option.secondary_opts}
    assert set(INTERFACE["commands"][words].split()) <= options


@pytest.mark.parametrize("name", INTERFACE["functions"])
def test_a_function_still_has_its_parameters(name):
    owner, _, method = name.rpartition(".")
    now = list(inspect.signature(getattr(hotloop.evidence() if owner else hotloop, method)).parameters)
    then = INTERFACE["functions"][name].split()
    assert set(then) <= set(now) and now[:1] == then[:1]


def keys_in(schema):
    if isinstance(schema, list):
        return {key for part in schema for key in keys_in(part)}
    return (
        {*schema.get("properties", ()), *keys_in([*schema.values()])} if isinstance(schema, dict) else set()
    )


def test_the_project_file_still_has_its_keys():
    assert set(INTERFACE["keys"].split()) <= keys_in(hotloop.schema())


def test_a_python_script_still_runs(tmp_path):
    folder = copy_released("0.1.0-every-command", tmp_path)
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    verdict, low, patch, ending = done.stdout.split()
    assert verdict in ("faster", "no-gain", "inconclusive") and float(low) > 0
    assert (patch, ending) == ("None", "refused")
