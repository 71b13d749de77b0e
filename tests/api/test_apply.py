import json
import os
import shutil
import subprocess
from operator import attrgetter

import pytest

import hotloop
from tests.projects import EXAMPLES, contents
from tests.results.releases import copy_released


def output(folder, name):
    printed = subprocess.run(
        f"make -sB {name} && ./{name}", shell=True, cwd=folder, check=True, capture_output=True
    )
    return printed.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    "source",
    ["rows.c", *(pytest.param(it, marks=pytest.mark.long) for it in ("class.cpp", "matmul.c", "flat.c"))],
)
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


@pytest.mark.parametrize("kind", ["hard link", "symbolic link"])
def test_a_patched_file_keeps_its_owner_mode_and_links(tmp_path, kind):
    folder, other = copy_released("0.1.0", tmp_path), tmp_path / "other.c"
    source = folder / "sums.c"
    source.rename(other)
    (source.hardlink_to if kind == "hard link" else source.symlink_to)(other)
    if os.getuid() == 0:
        os.chown(other, 1234, 1234)
    other.chmod(0o640)
    identity = attrgetter("st_ino", "st_uid", "st_gid", "st_mode", "st_nlink")
    before = identity(source.lstat()), identity(other.lstat())
    hotloop.apply(folder)
    assert (identity(source.lstat()), identity(other.lstat())) == before
    assert "sweep += 8" in other.read_text()


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({"flags": ["-O3"]}, "in every compile and link: -O3"),
        ({"env": {"OMP_SCHEDULE": "static"}}, "export OMP_SCHEDULE=static"),
        ({"verdict": "no-gain"}, "no settings to keep"),
    ],
)
def test_source_only_lists_the_settings_and_leaves_the_build_alone(
    tmp_path, hotloop_command, settings, shown
):
    folder = copy_released("0.1.0", tmp_path)
    record = folder / ".hotloop" / "results" / "0001" / "tuning.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"patch": None, "patched": {}} | settings))
    before = contents(folder)
    done = hotloop_command("apply", "--source-only", folder)
    assert (done.returncode, contents(folder)) == (0, before)
    assert shown in done.stdout
