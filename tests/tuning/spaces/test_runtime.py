import os
import subprocess

import pytest

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.profiling.profile import FunctionShare, Profile
from hotloop.lab.recipe import ORIGINAL
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces import runtime


@pytest.fixture(autouse=True)
def usual_machine(monkeypatch):
    monkeypatch.setattr(runtime, "glibc_release", lambda: (2, 36))
    monkeypatch.setattr(runtime, "huge_pages_on_request", lambda: True)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    for name in [name for name in os.environ if name.startswith(("OMP_", "MALLOC_", "GLIBC_", "CONDA_"))]:
        monkeypatch.delenv(name)


def space_for(folder, env=None, options=("-fopenmp",), functions=(), threads=False):
    calls = [CompilerCall("/usr/bin/gcc", (*options, "a.c"), folder)]
    return runtime.runtime_space(calls, env or {}, Profile(100, 1.0, functions, ()), threads=threads)


def environments(space):
    return [space.realise((Choice(d.name, o),), ORIGINAL).env for d in space.dimensions for o in d.options]


def test_the_users_own_settings_are_never_replaced(tmp_path):
    own = {"OMP_PLACES": "sockets", "OMP_WAIT_POLICY": "passive", "MALLOC_TRIM_THRESHOLD_": "1"}
    space = space_for(tmp_path, own | {"GLIBC_TUNABLES": "glibc.malloc.arena_max=1"})
    assert {"GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.hugetlb=1"} in environments(space)
    assert not any(name.startswith(("OMP_", "MALLOC_")) for env in environments(space) for name in env)
    assert sum("your own choice" in refusal.reason for refusal in space.refusals) == 3


def test_thread_counts_only_on_request(tmp_path):
    def counts(space):
        return [env["OMP_NUM_THREADS"] for env in environments(space) if "OMP_NUM_THREADS" in env]

    assert counts(space_for(tmp_path, {"OMP_NUM_THREADS": "4"})) == []
    assert counts(space_for(tmp_path, {"OMP_NUM_THREADS": "4"}, threads=True)) == ["1", "2", "6", "8"]


def test_a_serial_program_gets_only_the_allocator(tmp_path):
    assert [d.name for d in space_for(tmp_path, options=()).dimensions] == ["runtime: memory"]


def test_time_in_the_allocator_raises_its_prior_gain(tmp_path):
    busy = space_for(tmp_path, functions=(FunctionShare("munmap", None, "libc.so.6", 0.2),))
    assert max(busy.dimensions[0].prior_gain) > 2 * max(space_for(tmp_path).dimensions[0].prior_gain)


def test_an_allocator_from_conda_is_found(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libmimalloc.so.3").touch()
    space = space_for(tmp_path, {"CONDA_PREFIX": str(tmp_path)})
    assert {"LD_PRELOAD": f"{tmp_path}/lib/libmimalloc.so.3"} in environments(space)


def test_an_installed_allocator_is_preloaded_after_the_users_own_library(tmp_path):
    (tmp_path / "libjemalloc.so.2").touch()
    space = space_for(tmp_path, {"LD_LIBRARY_PATH": str(tmp_path), "LD_PRELOAD": "mine.so"})
    assert {"LD_PRELOAD": f"mine.so:{tmp_path}/libjemalloc.so.2"} in environments(space)
    assert not space_for(tmp_path, options=("-ljemalloc",)).dimensions


def test_very_large_blocks_still_go_back_to_the_system(tmp_path):
    source = """
    #include <malloc.h>
    int main(void) {
        void *volatile kept = malloc(20 << 20), *volatile large = malloc(1 << 30);
        return mallinfo2().hblks;
    }"""
    subprocess.run(["gcc", "-xc", "-", "-o", tmp_path / "blocks"], input=source, text=True, check=True)
    [keeping, *_] = environments(space_for(tmp_path))
    assert subprocess.run([tmp_path / "blocks"], env={}).returncode == 2
    assert subprocess.run([tmp_path / "blocks"], env=keeping).returncode == 1


def test_the_threads_of_an_mpi_program_are_not_bound(tmp_path):
    assert any("OMP_PROC_BIND" in env for env in environments(space_for(tmp_path)))
    assert not any(
        "OMP_PROC_BIND" in env for env in environments(space_for(tmp_path, options=("-fopenmp", "-lmpich")))
    )
