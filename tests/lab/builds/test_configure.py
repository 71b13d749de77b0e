import pytest

from hotloop.errors import InputError, ProgramError
from hotloop.lab.bench import open_bench
from hotloop.lab.recipe import Recipe
from hotloop.project.loading import load_project
from tests.projects import write_project

MAIN = '#include <stdio.h>\n#include "config.h"\nint main(void) { printf("%d\\n", N + 1); }\n'


def test_configure_runs_once_and_every_build_starts_from_what_it_left(tmp_path):
    log = tmp_path / "log"
    folder = write_project(
        tmp_path / "project",
        {"main.c": MAIN},
        configure=f"echo '#define N 6' > config.h; echo ran >> {log}",
        build="cc main.c -o app",
        run="./app",
        writable=[str(log)],
    )
    with open_bench(load_project(folder)) as bench:
        variant = bench.build(Recipe({"main.c": MAIN.replace("+ 1", "* 7").encode()}), clean=True)
        assert bench.run(variant).launch.stdout.read_text() == "42\n"
        assert bench.source("config.h") is None
    assert log.read_text() == "ran\n"
    assert not (folder / "config.h").exists()


def test_a_failing_configure_is_shown(tmp_path):
    write_project(tmp_path, configure="echo no BLAS; exit 3", build="true", run="true")
    with pytest.raises(ProgramError, match=r"(?s)status 3.*no BLAS"), open_bench(load_project(tmp_path)):
        pass


def test_configure_cannot_hold_a_knob(tmp_path):
    write_project(tmp_path, configure="cmake -DB={B} .", build="make", run="./app", knobs={"B": [1, 2]})
    with pytest.raises(InputError, match=r"hotloop.yaml:2: .* Move that step to 'build'"):
        load_project(tmp_path)
