"""Projects that each set a trap for a tuner. Gains are too large to miss, and trials are limited, not time."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.projects import contents, copy_case, processes_in


@pytest.fixture
def tune(hotloop_command):
    def run(folder, space, *more, trials=6, status=0):
        before = contents(folder)
        done = hotloop_command("tune", folder, "--json", "--space", space, "--trials", trials, *more)
        assert done.returncode == status, done.stderr
        assert contents(folder) == before
        assert processes_in(folder) == []
        return json.loads(done.stdout)

    return run


def shell(folder, command):
    return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True).stdout


def outcomes(result):
    return {" ".join(attempt["changes"]): attempt["outcome"] for attempt in result["history"]}


def patch(folder, result):
    if result["patch"]:
        subprocess.run(["patch", "-p1", "-i", result["patch"]], cwd=folder, check=True, capture_output=True)


def test_hang_and_crash(tmp_path, tune):
    result = tune(copy_case("hang-and-crash", tmp_path), "knobs")
    assert (result["verdict"], result["knobs"]) == ("faster", {"MODE": "4"})
    assert outcomes(result) == {
        "MODE=1": "not-built",
        "MODE=2": "crashed",
        "MODE=3": "timed-out",
        "MODE=4": "timed",
    }
    assert "a library that is not installed" in Path(result["report"]).read_text()


def test_wrong_sum(tmp_path, tune):
    result = tune(copy_case("wrong-sum", tmp_path), "knobs")
    assert (result["verdict"], outcomes(result)) == ("no-gain", {"STRIDE=4": "wrong", "STRIDE=8": "wrong"})


def test_stale_objects(tmp_path, tune):
    folder = copy_case("stale-objects", tmp_path)
    shell(folder, "make")
    result = tune(folder, "knobs")
    assert (result["verdict"], result["knobs"]["CHUNK"]) == ("faster", "64")
    assert "not-built" not in result["trials"]["outcomes"]


def test_old_result_file(tmp_path, tune):
    result = tune(copy_case("old-result-file", tmp_path), "knobs")
    assert (result["verdict"], result["knobs"]) == ("faster", {"METHOD": "pairs"})
    assert outcomes(result)["METHOD=gpu"] == "wrong"


def test_random_output(tmp_path, tune):
    folder = copy_case("random-output", tmp_path)
    message = tune(folder, "knobs", status=1)["error"]["message"]
    assert "pi = 3.1" in message
    assert "values" in message
    with (folder / "hotloop.yaml").open("a") as stream:
        stream.write("check:\n  values: [{match: 'pi = (\\S+)', rtol: 0.01}]\n")
    result = tune(folder, "knobs")
    assert (result["verdict"], outcomes(result)) == ("no-gain", {"SKIP=1": "wrong"})


def test_compiled_twice(tmp_path, tune):
    folder = copy_case("compiled-twice", tmp_path)
    result = tune(folder, "openmp,loops", trials=2)
    assert ("interchange", "sweep.c", 5) in {(no["kind"], no["file"], no["line"]) for no in result["refused"]}
    expected = shell(folder, "make -s && ./sweep skewed && make -s clean")
    patch(folder, result)
    assert shell(folder, "make -s && ./sweep skewed") == expected


def test_crlf_pragmas(tmp_path, tune):
    folder = copy_case("crlf-pragmas", tmp_path)
    before = (folder / "relax.c").read_bytes()
    result = tune(folder, "openmp,loops", trials=4)
    assert result["verdict"] == "faster"
    assert ("relax.c", 23) in {(change["file"], change["line"]) for change in result["changes"]}
    expected = shell(folder, command := "gcc -O2 -fopenmp relax.c -o relax && ./relax")
    patch(folder, result)
    after = (folder / "relax.c").read_bytes()
    assert shell(folder, command) == expected
    assert after != before
    assert after.count(b"\n") == after.count(b"\r\n")
    assert before[before.index(b"#if 0") : before.index(b"#endif")] in after
    assert b'#define PARALLEL_FOR _Pragma("omp parallel for")' in after


def test_cmake_spaces_symlink(tmp_path, tune):
    folder = copy_case("cmake-spaces-symlink", tmp_path)
    (folder / "product.cpp").symlink_to("common code/product.cpp")
    shell(folder, 'cmake -S . -B "build dir" && cmake --build "build dir"')
    result = tune(folder, "loops", trials=3)
    assert result["verdict"] == "faster"
    assert '"b/common code/product.cpp"' in Path(result["patch"]).read_text()
    patch(folder, result)
    assert (folder / "product.cpp").is_symlink()


def test_unsafe_clauses(tmp_path, tune, hotloop_command):
    folder = copy_case("unsafe-clauses", tmp_path)
    offered = json.loads(hotloop_command("mutations", folder, "--json").stdout)["mutations"]
    forbidden = {("nowait", 16), *((kind, line) for kind in ("parallelize", "simd") for line in (23, 28))}
    assert forbidden.isdisjoint((found["kind"], found["line"]) for found in offered)
    copied = " ".join(found["title"] for found in offered if found["kind"] == "firstprivate")
    assert "table" not in copied
    assert "scale" not in copied
    result = tune(folder, "openmp,loops", "--threshold", 9, "--search", "random", trials=2)
    assert set(result["trials"]["outcomes"]) <= {"timed", "same-binary"}
