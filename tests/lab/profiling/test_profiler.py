from hotloop.lab.bench import open_bench
from hotloop.lab.profiling import profiler
from hotloop.project.loading import load_project
from tests.projects import write_project

FILES = {
    "main.c": "void hot(void); int main(void) { hot(); }",
    "hot.c": "void hot(void) {\n for (volatile long i = 0; i < 100000000; i++) {}\n}",
    "cold.c": "void cold(void) {}",
}


def test_a_long_build_is_repeated_only_for_the_code_that_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(profiler, "_LONG_BUILD", 0)
    build = "for name in main hot cold; do gcc -c $name.c; done; gcc *.o -o app"
    with open_bench(load_project(write_project(tmp_path, FILES, build=build, run="./app"))) as bench:
        variant = profiler.with_hot_lines(bench)
        before = bench.original.build.products
        made = {name for name, file in before.items() if file.digest != variant.build.products[name].digest}
        assert {name.partition("/")[2] for name in made} == {"main.o", "hot.o", "app"}
        assert profiler.sample(bench, variant).profile.stacks[0].lines == (("hot.c", 2), ("main.c", 1))
