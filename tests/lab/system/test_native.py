import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hotloop.lab.system import native
from hotloop.lab.system.native import make_cached
from tests.projects import processes_in, wait_until

SLOW_COMPILER = "touch $TMPDIR/part.o; sleep 300 & sleep 301"
DRIVER = f"""
import signal
from pathlib import Path
from hotloop.lab.system.native import make_cached
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
make_cached(Path.cwd() / "helper", ["sh", "-c", {SLOW_COMPILER!r}])
"""


def test_only_the_finished_file_is_left(tmp_path):
    assert make_cached(tmp_path / "helper", ["sh", "-c", "touch part.o; echo code > helper"]) is None
    assert make_cached(tmp_path / "other", ["sh", "-c", "touch other; echo no >&2; exit 1"]) == "no\n"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"helper": "code\n"}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_while_a_helper_compiles_leaves_no_process_and_no_file(tmp_path, number):
    with subprocess.Popen([sys.executable, "-c", DRIVER], cwd=tmp_path, stderr=subprocess.DEVNULL) as driver:
        wait_until(lambda: sum(found.name() == "sleep" for found in processes_in(tmp_path)) == 2)
        driver.send_signal(number)
    wait_until(lambda: not processes_in(tmp_path) and not os.listdir(tmp_path), 30)


def test_a_helper_is_compiled_again_when_a_header_in_another_folder_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(native, "cache_folder", lambda: tmp_path)
    (tmp_path / "helper").mkdir()
    (source := tmp_path / "helper" / "main.c").write_text('#include "own.h"\nint main(void) { return CODE; }')
    (tmp_path / "helper" / "own.h").write_text('#include "../shared.h"')
    for code in (3, 4):
        (tmp_path / "shared.h").write_text(f"#define CODE {code}")
        assert subprocess.call(native.compiled.__wrapped__(source)) == code


def test_a_rank_prefers_its_own_launchers_number_to_one_that_it_inherited(tmp_path, monkeypatch):
    monkeypatch.setattr(native, "cache_folder", lambda: tmp_path)
    header = Path(native.__file__).with_name("mpi_rank.h")
    (source := tmp_path / "rank.c").write_text(
        f'#include "{header}"\nint main(void) {{ return rank_number(); }}'
    )
    program, env = native.compiled(source), {}
    assert subprocess.call(program, env=env) == 0
    for rank, name in enumerate(["SLURM_PROCID", "PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK"], 1):
        env[name] = str(rank)
        assert subprocess.call(program, env=env) == rank


def test_a_helper_may_mix_c_and_cpp(tmp_path, monkeypatch):
    monkeypatch.setattr(native, "cache_folder", lambda: tmp_path)
    (first := tmp_path / "main.c").write_text("int code(void); int main(void) { return code(); }")
    (second := tmp_path / "code.cpp").write_text('extern "C" int code() { return 7; }')
    assert subprocess.call(native.compiled.__wrapped__(first, (), "clang-19", (second,))) == 7
