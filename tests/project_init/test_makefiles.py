import pytest

from hotloop.project_init.builds.makefiles import target_for

RULES = """\
FLAGS := -O3 -o xwave
all: wave wave2 heat
wave2:
\tgfortran -o xwave2 wave2.f90
wave: wave.f90
\t@echo building
\tgfortran -O3 -o ./xwave wave.f90
heat: heat.f90
\tgfortran -o $@ $<
"""


@pytest.mark.parametrize(("program", "target"), [("xwave", "wave"), ("xwave2", "wave2"), ("heat", "heat")])
def test_a_program_is_built_by_the_rule_that_writes_it(program, target):
    assert target_for(RULES, program) == target
