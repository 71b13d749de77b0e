import subprocess

import pytest

from hotloop.errors import InputError
from hotloop.project.loading import load_project

CONFIG = r"""
heat:
    fetch: 'cp -r ../sources/heat .'
    build_dir: 'heat'
    build: {
    seq: ['exit 1'],
    omp: ['mkdir out; cd out;
        echo built > heat'],
    }
    call_plugin: {analysis: ['make analysis']}
    copy: ['out/heat']
    bin: 'heat'
    run: './heat'
    input: '-n 4'
    measure : 'Took (\d+\.\d+)'
    clean: 'rm -r *.*'
wave:
    fetch: 'tar xf wave.tar'
    build_dir: 'wave'
    build: {omp: ['make']}
    run: './wave'
    measure:
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "sources/heat").mkdir(parents=True)
    (tmp_path / "config.yaml").write_text(CONFIG)
    return tmp_path / "config.yaml"


def test_an_entry_builds_and_runs_as_under_faros(config):
    project = load_project(config, program="heat:omp")
    assert project.folder == (config.parent / "sources/heat").resolve()
    assert (project.run, project.timer.pattern.match) == ("./heat -n 4", r"Took (\d+\.\d+)")
    assert "rm -r" not in project.build
    subprocess.run(["bash", "-c", project.build], cwd=project.folder, check=True)
    assert (project.folder / "heat").read_text() == "built\n"


@pytest.mark.parametrize(
    ("program", "message"),
    [(None, "Choose one of heat, wave"), ("heat", "Choose one of seq, omp"), ("wave", "does not fetch")],
)
def test_says_what_is_missing(config, program, message):
    with pytest.raises(InputError, match=message):
        load_project(config.parent, program=program)
