"""Generates loops in C and Fortran whose work depends on a test of their data, some in stages of doubling length."""

from tests.source.legality import vector_nests


class FilterLoop(vector_nests._Loop):
    def __init__(self, seed, fortran):
        super().__init__(seed, fortran)
        self.collapsed = self.wraps = False

    def subscript(self):
        return self.choose(("i", "i", "i", "i - 1", *["next"] * ("next" in self.set)))

    def value(self):
        return f"sin({self.operand()}) / 3" if self.chance(0.3) else super().value()

    def statements(self, *counts):
        return [line for _ in range(self.choose(counts)) for line in self.statement()]

    def filtered(self):
        before = self.assign(name := self.choose("stu"), self.value())
        self.set.append(name)
        before += self.statements(0, 0, 1, 2)
        test = f"{self.operand()} > 0.4"
        work = self.statements(0, 1, 2) + self.assign(self.at("A", "j", "i"), f"cos({self.operand()})")
        if self.chance(0.3):
            return before + self.when(test, ["cycle" if self.fortran else "continue;"]) + work
        return before + self.when(test, work)

    def lines(self):
        self.set += ["s"] * self.chance(0.15)
        is_staged = self.chance(0.3)
        nest = self.counted("j", 0, "m", self.counted("i", 1, "f + 1" if is_staged else "n", self.filtered()))
        nest = [it.replace("f + 1 - 1", "f") for it in nest]
        stage = "2**mod(n, 3)" if self.fortran else "1 << n % 3"
        nest = self.assign("f", stage) * is_staged + nest
        return nest + self.assign(self.at("kept", "0"), self.choose("tu")) * self.chance(0.2)
