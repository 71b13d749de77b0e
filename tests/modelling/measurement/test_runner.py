import statistics

from hotloop.lab.bench import open_bench
from hotloop.modelling.measurement.runner import Runner, against_drift, order_for
from hotloop.project.loading import load_project
from tests.projects import write_project

PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    if (n == 3) return puts("3 is not allowed"), 1;
    printf("took %d s\n%s\n", n * SCALE, n == 4 ? "bad" : "good");
}
"""


def measured(folder, points):
    with open_bench(load_project(folder)) as bench:
        runner = Runner(bench)
        return runner.measure(points), len(runner.made)


def test_points_are_built_timed_checked_and_resumed(tmp_path):
    write_project(
        tmp_path,
        {"a.c": PROGRAM},
        build="gcc -DSCALE={scale} a.c",
        run="./a.out {n}",
        time=r"took (\S+) s",
        check={"expect": "good"},
        parameters={"n": [1, 2, 3, 4], "scale": [1, 10]},
    )
    points = [{"n": "2"}, {"n": "2", "scale": "10"}, {"n": "3"}, {"n": "4"}]
    readings, made = measured(tmp_path, points)
    assert (made, [reading.seconds for reading in readings[:2]]) == (4, [2, 20])
    assert "3 is not allowed" in readings[2].failure
    assert "'expect' matched nothing" in readings[3].failure

    assert measured(tmp_path, points[:2]) == (readings[:2], 0)
    (tmp_path / "a.c").write_text(PROGRAM.replace("n * SCALE", "n + SCALE"))
    assert measured(tmp_path, points[:1])[0][0].seconds == 3


def test_no_parameter_rises_with_time():
    orders = against_drift([order_for({"n": str(2**n)}, turn) for n in range(5) for turn in range(2)])
    assert [order.repetition for order in orders] == [0] * 5 + [1] * 5
    sizes = [int(order.point["n"]).bit_length() for order in orders]
    assert abs(statistics.correlation(sizes, range(10))) < 0.1
