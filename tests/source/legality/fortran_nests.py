"""Generates loop nests in Fortran, in free or fixed form, with the same aims as `nests.py`."""

import re
import textwrap
from itertools import count

from tests.source.legality.idioms import Idioms, Index

_ODD_SUBSCRIPTS = ("2 * {}", "{} + {}", "3", "40 - {}", "{} / 2", "mod(int({}), 4)", "{} + n", "order({})")
_ODD_SUBSCRIPTS += ("{} + SHIFT", "next(int({}))")
_APART = ("B => B0", "B(0:, 0:) => B0(83:0:-1, :)")
_OVERLAPPING = ("B => A0", "B(0:, 0:) => A0(1:, 1:)", "B(0:, 0:) => A0(83:0:-1, :)", "W(0:) => A0(2, :)")
_LIMITS = ("n", "m", "m", "n - 1", "19", "1", "planes", "size(V) - 60", "ubound(A, 2) - 50 + lbound(V, 1)")
NEXT = "next(l) = l + 1"
START = """\
#ifdef OTHER
#define PLANES 4
#define SHIFT 1
#else
#define PLANES 1
#define SHIFT 0
#endif
"""
MODULE = """\
      module common_parts
      integer, parameter :: planes = PLANES
      integer k
      type extent
      integer m
      end type
      contains
      pure integer function twice(x)
      integer, intent(in) :: x
      twice = 2 * x
      end function
      end module
"""


class _Nest(Idioms):
    def __init__(self, seed, integers):
        super().__init__(seed)
        self.integers = integers
        self.scale = "3" if integers else "0.3d0"
        self.parallel = self.chance(0.25)
        self.labels = count(10, 10)
        self.global_index = seed % 7 == 3
        self.has_pointers = seed % 3 == 1

    def at(self, array, *subscripts):
        return f"{array}({', '.join(reversed(subscripts))})"

    def assign(self, target, value):
        return [f"{target} = {value}"]

    def remainder(self, value, divisor):
        return f"mod({value}, {divisor})"

    def when(self, condition, body):
        return [f"if ({condition}) then", *_indented(body), "end if"]

    def counted(self, name, first, last, body, falls=False, step=1):
        control = f"{name} = {last}, {first}, {-step}" if falls else f"{name} = {first}, {last}"
        control += f", {step}" * (step > 1 and not falls)
        if self.chance(0.2):
            label = next(self.labels)
            return [f"do {label} {control}", *_indented(body), f"{label} continue"]
        return [f"do {control}", *_indented(body), "end do"]

    def construct(self, name, body):
        return [f"!$omp {name}", *body, *[f"!$omp end {name}"] * (name != "atomic")]

    def shared(self, loop, clauses="", combined=True):
        name = "parallel do" if combined else "do"
        return [f"!$omp {name}{clauses}", *loop, f"!$omp end {name}"]

    def vectorised(self, loop):
        return ["!$omp simd", *loop, *["!$omp end simd"] * self.chance(0.3)]

    def subscript(self, around, usual):
        index = usual if self.chance(0.8) else self.choose(around)
        if self.chance(0.65):
            return index.name
        if self.chance(0.65):
            return f"{index.name} {self.choose(('+ 1', '+ 2', '- 1', '- 1') if index.lowest else ('+ 1', '+ 2'))}"
        return self.choose(_ODD_SUBSCRIPTS).format(index.name, self.choose(around).name)

    def element(self, around, array=None):
        array = array or self.choose("AAABVp")
        usual = self.random.sample(around, 2) if around[1:] and self.chance(0.5) else (around[0], around[-1])
        row, column = (self.subscript(around, index) for index in usual)
        if self.parallel and array not in "BW":
            array, row = "A", around[0].name
        elif array == "p" and "order" not in row:
            return f"p(({row}) * m + {column})"
        return self.at(array, column) if array in "VWp" else self.at(array, row, column)

    def value(self, around, *extra):
        terms = [self.element(around, self.choose((None, "B", "W"))) for _ in range(self.choose((1, 2, 4)))]
        return f"({' + '.join([*terms, *extra])}) * {self.scale} + {self.choose(around).name}"

    def statement(self, around):
        target, index = self.element(around, "A" if self.parallel else None), self.choose(around).name
        plain = self.assign(target, self.choose(("", f"{target} + ")) + self.value(around))
        forms = [
            self.assign("t", self.value(around)) + self.assign(target, self.value(around, "t")),
            self.when(f"{index} {self.choose(('<', '.gt.', '=='))} {self.choose(around).name}", plain),
            [f"if ({index} == 4) cycle", *plain],
            [f"A(0:2, {around[0].name}) = A(1:3, {around[0].name}) + {index}"],
        ]
        if not self.parallel:
            forms += [
                self.assign("s", f"s + {self.value(around)}"),
                self.assign("s", f"max(s, {self.element(around)})"),
                self.assign(target, self.value(around, "t")) + self.assign("t", self.element(around)),
                [f"if ({index} == 9) exit", *plain],
                [f"t = {self.element(around)}", f"if ({self.element(around)}.lt.t) {target} = t"],
                [f"associate (e => {target})", f"e = e + {self.value(around)}", "end associate"],
                ["block", "real(8) own", f"own = {index}", f"{target} = own", "end block"],
                [f"where (B(0:3, {index}) > 9) A(0:3, {index}) = 1"],
                [f"forall (l = 0:3) A(l + 1, {index}) = A(l, {index})"],
                ["do concurrent (l = 0:3)", f"A(l, {index}) = B(l, {index})", "end do"],
                [f"A(0:1, {index}) = [t, s]"],
                [f"{target} = sum(A(0:2, {self.subscript(around, around[-1])}))"],
                [f"{target} = {self.value(around, f'twice(int({index}))')}"],
                ["c = mod(c + 1, 80)", f"V(c) = {self.value(around)}"],
                [f"if ({index} > 99) stop 3", *plain],
                ["#ifdef OTHER", *self.assign(target, self.value(around)), "#endif", *plain],
                [*plain, "!$ t = t + 1"],
                [f"c = {self.subscript(around, around[-1])}", f"V(c) = {self.value(around)}"],
                [
                    f"scratch(0) = {self.value(around)}",
                    f"{target} = scratch({self.choose('001')})",
                    "scratch(1) = s",
                ],
            ]
        return plain if self.chance(0.6) else self.choose(forms)

    def loop(self, around, depth):
        lowest = self.choose((0, 1, 1, 2))
        first, last = str(lowest), self.choose(_LIMITS[:3] * 2 + _LIMITS)
        last = "box%m" if last == "m" and self.seed % 5 == 2 else last
        if around and self.chance(0.15):
            other = self.choose(around)
            first, last, lowest = self.choose(((other.name, last, other.lowest), (first, other.name, lowest)))
        around = [*around, Index("ijk"[len(around)], lowest)]
        body = self.statement(around) if len(around) == depth or self.chance(0.15) else []
        body += self.loop(around, depth) if len(around) < depth else []
        body += self.statement(around) if self.chance(0.15) else []
        if self.chance(0.05):
            return [f"do {around[-1].name} = {first}, {last}, stride", *_indented(body), "end do"]
        return self.counted(
            around[-1].name, first, last, body, self.chance(0.2), self.choose((1,) * 6 + (2, 3))
        )

    def arrays(self, kind, lines):
        """Their names as arguments, and the lines that declare them and point at them."""
        directives = " ".join(line for line in lines if "!$omp" in line)
        if not self.has_pointers or re.search(r"\b[ABVW]\b", directives):
            return "A, B, V, W", [f"{kind} A(0:83, 0:83), B(0:83, 0:83), V(0:83), W(0:83)"]
        return "A0, B0, V, W0", [
            f"{kind}, target :: A0(0:83, 0:83), B0(0:83, 0:83)",
            f"{kind}, target :: W0(0:83)",
            f"{kind} V(0:83)",
            f"{kind}, pointer :: A(:, :), B(:, :), W(:)",
            *(f"{it} => {it}0" for it in "ABW"),
            self.choose(_APART if directives else _APART * 2 + _OVERLAPPING),
        ]

    def subroutine(self, name):
        if idiom := self.idiom():
            lines, results = idiom(), ["s", "c", "most", "t"]
        else:
            lines, results = self.loop([], self.choose((1, 2, 2, 2, 3))), ["s", "c", "t", "scratch(0)", "j"]
            if self.parallel:
                lines, results = self.shared(lines, " private(t)"), []
        kept = [it for it in results if it in ("s", "c", "most") or self.chance(0.25)]
        kind = "integer" if self.integers else "real(8)"
        arguments, arrays = self.arrays(kind, lines)
        body = [
            f"use common_parts, only: extent, planes, twice{', k' * self.global_index}",
            "implicit none",
            "integer n, m, order(0:83), c, most, bins(0:4), l, next, stride",
            f"{self.choose(('integer', 'integer', 'integer(8)'))} i, j{', k' * (not self.global_index)}",
            f"{kind} p(0:7000), kept(0:7), s, t, u, scratch(0:1)",
            *(it for it in arrays if "=>" not in it),
            "type(extent) box",
            "include 'next.inc'" if self.seed % 4 == 3 else NEXT,
            *(it for it in arrays if "=>" in it),
            "box%m = m",
            "stride = 1 + mod(n, 2)",
            *(f"{it} = 7" for it in ("s", "t", "u", "c", "most", "bins", "scratch", "j")),
            *lines,
            *(f"kept({number}) = {it}" for number, it in enumerate(kept)),
            "kept(7) = bins(0) + 3 * bins(1) + 5 * bins(2) + 7 * bins(3)",
        ]
        return [f"subroutine {name}(n, m, {arguments}, p, order, kept)", *_indented(body), "end"]


def _indented(lines):
    return [line if line[0] == "#" else f"  {line}" for line in lines]


def _card(line):
    if line.lstrip().startswith(("!$omp", "#")):
        return line.lstrip()
    if line.lstrip().startswith("!$ "):
        return f"!$    {line.lstrip()[3:]}"
    label = line.split()[0] if line.split()[0].isdigit() else ""
    first, *rest = textwrap.wrap(line.replace(f"{label} ", "", bool(label)), 60, break_on_hyphens=False)
    return "\n".join([f"{label:6}{first}", *(f"     &    {it}" for it in rest)])


def nest(seed, name, integers, fixed):
    lines = _Nest(seed, integers).subroutine(name)
    return "".join((_card(it) if fixed else " &\n      ".join(textwrap.wrap(it, 120))) + "\n" for it in lines)
