"""Generates loops in C and Fortran that wrap, test their index, call, recur or switch, many of them at once."""

import random

START = """
#ifdef OTHER
#define FIELDS 20
#else
#define FIELDS 3
#endif
static inline int wrapped(int i, int n) { return ((i % n) + n) % n; }
static inline T clipped(T x, int limit) { if (x > limit) return x / 3; return x + 1; }
"""


class _Loop:
    """Of `i` from about 0 to about `n - 1`. All subscripts stay within 84 elements."""

    def __init__(self, seed, fortran):
        self.random, self.fortran = random.Random(seed), fortran
        self.choose = self.random.choice
        self.collapsed = self.chance(0.25)
        self.wraps = self.chance(0.5)
        self.set = []

    def chance(self, share):
        return self.random.random() < share

    def at(self, array, *subscripts):
        if self.fortran:
            return f"{array}({', '.join(reversed(subscripts))})"
        return array + "".join(f"[{it}]" for it in subscripts)

    def subscript(self):
        if not self.wraps:
            return self.choose(("i", "i", "i", "i + 1", *["next"] * ("next" in self.set)))
        near = self.choose(("i + 1", "i + 2", "i + n - 1", "i - 2 + 2 * n", "i", "i + m"))
        period = self.choose(("n", "n", "n", "(m + 1)", "(n + 1)"))
        if self.fortran:
            edges = f"mod({near}, {period})", f"modulo(i - 1, {period})", "min(i + 1, n - 1)", "max(i - 2, 0)"
        else:
            edges = (
                f"({near}) % {period}",
                f"wrapped(i - 1, {period})",
                "i < n - 1 ? i + 1 : 0",
                "i > 1 ? i - 2 : 0",
            )
        return self.choose((*edges, "i", "i", "i", "i", "i + 1", *["next"] * 4 * ("next" in self.set)))

    def test(self):
        either = ".or." if self.fortran else "||"
        edge = self.choose(("i == 0", "i >= n - 2", "i > 0", "i + 1 < n", "n - i == 1", "i == m", "i <= 1"))
        return self.choose((edge, edge, "m > 6", f"{edge} {either} m < 3", f"{self.at('W', '3')} > 0.4"))

    def operand(self):
        own = [it for it in self.set if it != "next"]
        shared = self.at("B", "j", self.subscript()) if self.collapsed else self.at("V", self.subscript())
        pointer = self.at("p", self.subscript())
        return self.choose(
            (self.at("W", self.subscript()), shared, *[pointer] * (not self.collapsed), *own, *own)
        )

    def value(self):
        a, b, c = (self.operand() for _ in range(3))
        called = (
            f"mod({a}, 0.7d0)"
            if self.fortran
            else self.choose((f"__builtin_ldexp({a}, -m)", f"clipped({a}, 1)"))
        )
        return self.choose((f"{a} / (2 + {b} * {b}) + {c} / 3", f"{a} / 7 - {b} / 9", called, f"{a} - {b}"))

    def assign(self, target, value):
        return [f"{target} = {value}" + ";" * (not self.fortran)]

    def when(self, test, body, otherwise=()):
        if self.fortran:
            return [f"if ({test}) then", *body, *["else"] * bool(otherwise), *otherwise, "end if"]
        return [f"if ({test}) {{", *body, *["} else {"] * bool(otherwise), *otherwise, "}"]

    def counted(self, index, first, end, body):
        if self.fortran:
            return [f"do {index} = {first}, {end} - 1", *body, "end do"]
        return [f"for ({index} = {first}; {index} < {end}; {index}++) {{", *body, "}"]

    def store(self):
        own = self.at("A", "j", "i")
        others = self.at("V", "i"), self.at("V", "i + 1"), self.at("p", "i"), self.at("kept", "1")
        return self.assign(own if self.collapsed else self.choose((own, *others)), self.value())

    def statement(self):
        kind = self.choose(("scalar", "scalar", "scalar", "store", "branch", "next", "row"))
        if kind == "scalar":
            lines = self.assign(name := self.choose("stu"), self.value())
        elif kind == "next":
            lines = self.assign(name := "next", "i + 1")
            lines += self.when(
                self.choose(("next == n", "next >= m")), self.assign("next", "0")
            ) * self.chance(0.5)
        elif kind == "row":
            fields = "fields" if self.fortran else "FIELDS"
            lines = self.counted("f", 0, fields, self.assign(self.at("row", "f"), f"f + {self.value()}"))
            name = self.at("row", self.choose("012"))
        else:
            otherwise = self.store() * self.chance(0.5)
            return self.store() if kind == "store" else self.when(self.test(), self.store(), otherwise)
        self.set.append(name)
        return lines

    def lines(self):
        self.set += ["s"] * (not self.collapsed and self.chance(0.15))
        body = [line for _ in range(self.choose((1, 3, 4, 5))) for line in self.statement()] + self.store()
        nest = self.counted("j", 0, "m", self.counted("i", self.choose("001"), "n", body))
        words = "!$omp parallel do" if self.fortran else "#pragma omp parallel for"
        if self.collapsed:
            return [f"{words} collapse(2) private(s, t, u, f, next, row)", *nest]
        return nest + self.assign(self.at("kept", "0"), self.choose("ti")) * self.chance(0.15)


def c_nest(seed, name, signature):
    lines = ["T s = 1, t = 2, u = 3, row[FIELDS];", "int i = 0, j, f, next;", *_Loop(seed, False).lines()]
    return f"void {name}{signature} {{\n" + "".join(f"    {it}\n" for it in lines) + "}\n"


def fortran_nest(seed, name, _integers, _fixed):
    lines = [
        f"subroutine {name}(n, m, A, B, V, W, p, order, kept)",
        "integer n, m, i, j, f, next, order(0:83)",
        "real(8) A(0:83, 0:83), B(0:83, 0:83), V(0:83), W(0:83), p(0:83), kept(0:7)",
        "integer, parameter :: fields = PLANES + 2",
        f"real(8) s, t, u, row(0:{'fields - 1' if seed % 3 else 'PLANES + 1'})",
        "s = 1; t = 2; u = 3; i = 0",
        *_Loop(seed, True).lines(),
        "end subroutine",
    ]
    return "".join(f"  {it}\n" for it in lines)
