"""Builds that compile a copy of the user's file."""

from pathlib import Path

import pytest

import hotloop
from hotloop.lab.bench import open_bench
from hotloop.lab.builds.compiled_sources import unchangeable_sources
from hotloop.lab.builds.generated_sources import trace_copies
from hotloop.lab.profiling.profiler import WITH_LINES, sample
from hotloop.lab.recipe import Recipe
from hotloop.project.loading import load_project

HEAT = """\
#define N 300
program heat
  implicit none
  real(8) :: t(N, N) = 1
  integer :: i, j
  do i = 1, N
    do j = 1, N
      t(i, j) = 0.5d0 * t(i, j) + 1
    end do
  end do
  print *, t(1, 1)
end program
"""
BUILDS = {
    "cpp": "cpp -P -traditional heat.F90 > heat_pp.f90 && gfortran heat_pp.f90 -o app && rm heat_pp.f90",
    "copy": "d=$(mktemp -d) && cp heat.F90 $d && gfortran $d/heat.F90 -o app && rm -r $d",
}


def project(folder, build):
    (folder / "heat.F90").write_text(HEAT)
    (folder / "hotloop.yaml").write_text(f"build: {build}\nrun: ./app\n")
    return folder


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_the_users_file_is_changed_and_the_change_is_built(tmp_path, build):
    offered = hotloop.mutations(project(tmp_path, build)).mutations
    assert ("interchange", "heat.F90", 6) in {(it.kind, it.file, it.line) for it in offered}
    with open_bench(load_project(tmp_path)) as bench:
        assert not unchangeable_sources(bench)
        variant = bench.build(Recipe({"heat.F90": HEAT.replace("0.5d0", "0.25d0").encode()}))
        assert "1.25" in bench.run(variant).launch.last_lines()


def test_a_file_that_a_script_rewrites_is_named_as_generated(tmp_path):
    build = "sed s/0.5d0/0.7d0/ heat.F90 > made.F90 && gfortran made.F90 -o app"
    with open_bench(load_project(project(tmp_path, build))) as bench:
        (note,) = unchangeable_sources(bench)
    assert note.startswith("made.F90 cannot be changed: the build generates")


def test_lines_of_a_preprocessed_copy_are_traced():
    copy = HEAT.removeprefix("#define N 300\n").replace("N", "300").encode()
    (origin,) = trace_copies({Path("pp.f90"): copy}, {Path("heat.F90"): HEAT.encode()}).values()
    assert [origin.line(line) for line in (1, 5, 7)] == [2, 6, 8]


def test_a_copy_that_two_files_could_have_made_is_not_traced():
    twins = dict.fromkeys((Path("a/heat.F90"), Path("b/heat.F90")), HEAT.encode())
    assert not trace_copies({Path("heat.F90"): HEAT.encode()}, twins)


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_a_profile_names_the_users_file(tmp_path, build):
    project(tmp_path, build)
    (tmp_path / "heat.F90").write_text(
        HEAT.replace("  do i = 1, N\n", "  do i = 1, N\n  do k = 1, N\n")
        .replace("  end do\n  print", "  end do\n  end do\n  print")
        .replace(":: i, j", ":: i, j, k")
    )
    with open_bench(load_project(tmp_path), first=WITH_LINES) as bench:
        profile = sample(bench, bench.original).profile
    assert profile.within("heat.F90", 6, 12) > 0.5
