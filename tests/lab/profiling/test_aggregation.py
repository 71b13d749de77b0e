import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from hotloop.lab.profiling import sampler, symbols
from hotloop.lab.profiling.aggregation import read_profile

SPIN = '#include "work.h"\n__attribute__((noinline)) void spin(void) { WORK(0.05); }\n'
MAIN = SPIN + "int main(void) { spin(); }\n"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(Path(__file__).with_name("programs"), tmp_path / "my project: é")


def profile_of(project, build, run="./a.out"):
    subprocess.run(build, shell=True, cwd=project, check=True)
    samples = project.parent / "samples"
    env = {"LD_PRELOAD": str(sampler.library()), "OMP_WAIT_POLICY": "passive", **sampler.environment(samples)}
    done = subprocess.run(run, shell=True, cwd=project, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return read_profile(samples, [project])


def share_at(profile, project, file, mark):
    lines = (project / file).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith(f" {mark}"))
    return profile.within(file, line, line)


def shares(profile):
    """By name. A sample in a library's call stubs can give a name a second entry, which has no file."""
    found = Counter()
    for function in profile.functions:
        found[function.name] += function.share
    return found


@pytest.mark.parametrize(
    ("compiler", "symboliser"),
    [("g++", "addr2line"), ("g++ -no-pie", "llvm-symbolizer"), ("clang++-19", "llvm-symbolizer")],
)
def test_a_line_is_charged_for_what_it_calls(project, compiler, symboliser, monkeypatch):
    commands = [command for command in symbols._symbolisers() if symboliser in Path(command[0]).name]
    monkeypatch.setattr(symbols, "_symbolisers", lambda: commands)
    profile = profile_of(project, f"{compiler} -O2 -g -fopenmp calls.cc")
    for mark, share in (("inlined", 0.2), ("libm", 0.2), ("region", 0.4), ("body", 0.4)):
        assert share_at(profile, project, "calls.cc", mark) == approx(share, abs=0.08), mark
    assert share_at(profile, project, "calls.cc", "faults") > 0.08
    assert shares(profile)["physics::region"] == approx(0.4, abs=0.08)
    inlined = sum(share for name, share in shares(profile).items() if "inlined" in name)
    # addr2line names an inlined static function for only some of its addresses, and its caller for the rest.
    assert inlined + (shares(profile)["main"] if symboliser == "addr2line" else 0) > 0.1
    library = next(function for function in profile.functions if function.file is None)
    assert (library.name, library.library) == ("pow", "libm.so.6")
    assert profile.seconds == approx(0.4, rel=0.3)
    assert profile.samples > 400  # the kernel's tick would give 100


def test_threads_children_and_late_libraries_are_all_sampled(project):
    (project / "plugin.c").write_text('#include "work.h"\nvoid plugin(void) { WORK(0.06); }\n')
    build = "gcc -O2 -g -pthread family.c -ldl && gcc -O2 -g -shared -fPIC plugin.c -o plugin.so"
    found = shares(profile_of(project, build))
    for name in ("deaf_thread", "short_thread", "exiting_child", "killed_child", "plugin"):
        assert found[name] == approx(0.2, abs=0.08), name
    assert len(list((project.parent / "samples").iterdir())) < 10


def test_a_closed_library_is_not_charged_for_the_next_one_at_its_addresses(project):
    for name, seconds in (("heavy", 0.12), ("light", 0.04)):
        (project / f"{name}.c").write_text(f'#include "work.h"\nvoid {name}(void) {{ WORK({seconds}); }}\n')
    build = (
        "gcc -O2 -g plugins.c -ldl && for n in heavy light; do gcc -O2 -g -shared -fPIC $n.c -o $n.so; done"
    )
    profile = profile_of(project, build)
    assert shares(profile)["heavy"] == approx(0.75, abs=0.08)
    assert shares(profile)["light"] == approx(0.25, abs=0.08)
    assert profile.within("light.c", 2, 2) == approx(0.25, abs=0.08)


def test_a_worker_thread_notices_that_another_thread_swapped_a_fortran_library(project):
    kernel = """
        subroutine {name}() bind(c)
          real :: start, now
          real, volatile :: total
          call cpu_time(start)
          do
            do i = 1, 100000
              total = i
            end do
            call cpu_time(now)
            if (now - start > 0.05) exit
          end do
        end subroutine
    """
    for name in ("first", "other"):
        (project / f"{name}.f90").write_text(kernel.format(name=name))
    build = (
        "g++ -O2 -g -fopenmp swaps.cc -ldl && "
        "for n in first other; do gfortran -O2 -g -shared -fPIC $n.f90 -o $n.so; done"
    )
    found = shares(profile_of(project, build))
    assert found["first"] == approx(2 * found["other"], rel=0.3)
    assert found["other"] > 0.2


def test_waits_are_neither_interrupted_nor_charged(project):
    profile = profile_of(project, "gcc -O2 -g -pthread waits.c")
    assert shares(profile)["main"] > 0.7


@pytest.mark.parametrize("compiler", ["gfortran -fno-inline", "flang-new-19"])
def test_fortran_names_and_lines(project, compiler):
    profile = profile_of(project, f"{compiler} -O1 -g -fopenmp solver.f90")
    assert shares(profile)["solver::relax"] > 0.1
    assert share_at(profile, project, "solver.f90", "call") > 0.1
    assert profile.within("solver.f90", 6, 11) > 0.1
    assert profile.within("solver.f90", 18, 20) > 0.1


def test_every_mpi_rank_and_every_run_adds_to_the_profile(project):
    start = "int main(void) { MPI_Init(0, 0); spin(); MPI_Finalize(); }\n"
    (project / "ranks.c").write_text("#include <mpi.h>\n" + SPIN + start)
    profile = profile_of(project, "mpicc -O2 -g ranks.c", "mpiexec -n 2 ./a.out && ./a.out")
    assert shares(profile)["spin"] * profile.seconds == approx(0.15, rel=0.3)


@pytest.mark.parametrize("options", ["", '-fdebug-prefix-map="$PWD"=.'])
def test_files_are_named_from_the_root_with_links_resolved(project, options):
    (project / "src").mkdir()
    (project / "src/real.c").write_text(MAIN)
    (project / "link.c").symlink_to("src/real.c")
    profile = profile_of(project, f"gcc -O2 -g {options} link.c")
    assert (profile.functions[0].name, profile.functions[0].file) == ("spin", "src/real.c")


@pytest.mark.parametrize(("options", "name"), [("", "spin"), ("-s", "a.out")])
def test_a_binary_without_lines_is_given_none(project, options, name):
    (project / "main.c").write_text(MAIN)
    profile = profile_of(project, f"gcc -O2 {options} main.c")
    first = profile.functions[0]
    assert (first.name, first.file, first.library, profile.stacks) == (name, None, "a.out", ())


def test_a_static_binary_is_not_sampled(project):
    (project / "main.c").write_text(MAIN)
    profile = profile_of(project, "gcc -O2 -g -static main.c")
    assert "spin" not in shares(profile)
    assert profile.seconds < 0.04


def test_a_missing_binary_and_damaged_samples_still_read(project):
    (project / "main.c").write_text(MAIN)
    samples = project.parent / "samples"
    whole = profile_of(project, "gcc -O2 -g main.c")
    (project / "a.out").unlink()
    sheet = max(samples.iterdir(), key=lambda path: len(path.read_bytes().rstrip(b"\0")))
    sheet.write_bytes(sheet.read_bytes().rstrip(b"\0")[:-3])
    (samples / "1-1-0-0.samples").touch()
    profile = read_profile(samples, [project])
    assert (profile.samples, profile.functions[0].name) == (whole.samples - 1, "a.out")
    assert read_profile(project / "nowhere", [project]).samples == 0
