"""Values that are kept from their first use, in loops with conditions, exits and no count."""

import pytest

from tests.source.legality.arithmetic_nests import Writer
from tests.source.legality.test_arithmetic_nests import BATCH, check

KINDS = "remember", "hoist", "powers"


class Irregular(Writer):
    def statement(self):
        test = self.pick(["j > 0", "i > 0", "order > 1", f"{self.at('u', 'j')} > 1.01"])
        own = super().statement()
        leave = f"if (j > i + 1) {self.either('break;', 'exit')}"
        guarded = self.either(f"if ({test}) {{ {own} }}", f"if ({test}) then\n{own}\nend if")
        return self.pick([own, leave, *[own if own.startswith("b =") else guarded] * 4])

    def nest(self):
        head, *body, end = super().nest()
        if self.pick([False, True]):
            return [head, *body, end]
        if self.fortran:
            return ["i = 0", "do while (i < n)", *body, "i = i + 1", end]
        return ["i = 0;", "while (i < n) {", *body, "i++;", end]


@pytest.mark.parametrize("fortran", [False, True], ids=["c", "fortran"])
def test_a_sample(tmp_path, monkeypatch, fortran):
    assert check(tmp_path, monkeypatch, fortran, 0, Irregular, KINDS[:1])["Remember"] >= 5


@pytest.mark.long
@pytest.mark.parametrize("fortran", [False, True], ids=["c", "fortran"])
@pytest.mark.parametrize("first", range(BATCH, 11 * BATCH, BATCH))
def test_many_nests_with_other_changes(tmp_path, monkeypatch, fortran, first):
    check(tmp_path, monkeypatch, fortran, first, Irregular, KINDS)
