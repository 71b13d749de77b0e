"""What a tolerance would gain is reported, and the variant is not handed over."""

import hotloop
from tests.projects import write_project

# Its made-up time follows the flag that lets sums be reordered, so that the test does not depend on the machine.
PROGRAM = r"""#include <stdio.h>
static double x[1000];
int main(int count, char **words) {
    double sum = 0;
    for (int i = 0; i < 1000; i++) x[i] = 1.0 / (count + i);
    for (int i = 0; i < 1000; i++) sum += x[i];
#ifdef __ASSOCIATIVE_MATH__
    puts("took 10 s");
#else
    puts("took 30 s");
#endif
    printf("sum = %.17g\n", sum);
}
"""


def test_the_price_of_exactness_is_reported_with_a_tolerance_that_works(tmp_path):
    write_project(tmp_path, {"a.c": PROGRAM}, build="gcc -O3 a.c", run="./a.out", time=r"took (\S+) s")
    options = {"space": "flags", "repetitions": 1}
    exact = hotloop.tune(tmp_path, trials=1, **options)
    assert (exact.flags, exact.changes) == ((), ())
    assert round(exact.rounding.speedup.estimate, 6) == 3
    assert "-fassociative-math" in exact.rounding.flags
    assert exact.rounding.rtol == 1e-12

    tolerant = hotloop.tune(tmp_path, trials=6, rtol=exact.rounding.rtol, **options)
    assert "-fassociative-math" in tolerant.flags
    assert tolerant.rounding is None
