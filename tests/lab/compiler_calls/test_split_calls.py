from hotloop.lab.bench import open_bench
from hotloop.lab.compiler_calls.object_cache import ObjectCache
from hotloop.lab.recipe import Recipe
from hotloop.project.loading import load_project
from tests.projects import write_project

MODULE = "module m{0}\ncontains\ninteger function f{0}()\nf{0} = {1}\nend function\nend module\n"
MAIN = "use m0\nuse m1\nuse m2\nuse m3\nprint '(i0)', f0() + f1() + f2() + f3()\nend\n"


def test_one_changed_file_of_a_long_call_is_compiled_alone(tmp_path, monkeypatch):
    files = {f"m{n}.f90": MODULE.format(n, 1) for n in range(4)} | {"p.f90": MAIN}
    write_project(
        tmp_path, files, build="gfortran *.f90 -o app", run="./app; ls -A | grep -c '[.]o$' || true"
    )
    with open_bench(load_project(tmp_path)) as bench:
        (whole,) = bench.original.build.calls
        assert len(whole.sources) == 5
        made = []
        monkeypatch.setattr(ObjectCache, "remember", lambda _self, _key, call, _activity: made.append(call))
        variant = bench.build(Recipe({"m2.f90": MODULE.format(2, 7).encode()}))
        assert [source.name for call in made for source in call.sources] == ["m2.f90"]
        assert bench.run(variant).launch.last_lines().split() == ["10", "0"]
