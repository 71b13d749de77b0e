"""The example on the architecture page is a whole cause of findings."""

import hotloop
from hotloop.findings import catalogue
from tests.manual import example
from tests.projects import write_project

PROGRAM = """#include <stdio.h>
float a[1000];
int main(void) {
    for (int step = 0; step < 100000; step++)
        for (int i = 0; i < 1000; i++) a[i] = a[i] * 0.3 + 0.1;
    printf("%g\\n", a[7]);
}
"""


def test_it_names_the_loop(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "_AT_ANY_RATE", (*catalogue._AT_ANY_RATE, example("mixed_precision")))
    folder = write_project(tmp_path, {"a.c": PROGRAM}, build="gcc -O1 a.c", run="./a.out")
    first = hotloop.profile(folder).findings[0]
    assert (first.line, first.cause) == (5, "arithmetic")
    assert "converts between single and double precision" in first.message
