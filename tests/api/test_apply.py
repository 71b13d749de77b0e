import shutil
import subprocess

import pytest

import hotloop
from tests.projects import EXAMPLES


def output(folder, name):
    printed = subprocess.run(
        f"make -sB {name} && ./{name}", shell=True, cwd=folder, check=True, capture_output=True
    )
    return printed.stdout.splitlines()[-1]


@pytest.mark.parametrize("source", ["matmul.c", "flat.c", "rows.c", "class.cpp"])
def test_every_spelling_of_the_matrix_product_is_patched(tmp_path, source):
    folder, name = (
        shutil.copytree(EXAMPLES / "matmul", tmp_path / "p", ignore=lambda *_: [".hotloop"]),
        source.split(".")[0],
    )
    # One thread, because threads that spin for a busy core would drown any gain.
    run = f"OMP_NUM_THREADS=1 ./{name} 512"
    tuning = hotloop.tune(folder, build=f"make {name} CPPFLAGS=-DN=512", run=run, space="loops", trials=4)
    assert tuning.verdict == "faster"
    assert {change.file for change in tuning.changes} == {source}
    expected, text = output(folder, name), (folder / source).read_bytes()

    (folder / source).write_bytes(text + b"/* edited */\n")
    with pytest.raises(hotloop.InputError, match="has changed since"):
        hotloop.apply(folder)
    assert (folder / source).read_bytes() == text + b"/* edited */\n"

    (folder / source).write_bytes(text)
    assert hotloop.apply(folder).files == (source,)
    assert (folder / source).read_bytes() != text
    assert output(folder, name) == expected


def test_nothing_to_apply(tmp_path):
    with pytest.raises(hotloop.InputError, match="no result yet"):
        hotloop.apply(tmp_path)
