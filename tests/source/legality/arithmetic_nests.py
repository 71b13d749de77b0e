"""Nests with invariant calls, divisions, powers and sums, among the things that make changing them wrong."""

import random

LARGEST = 6

C_START = """\
#include <math.h>
#ifdef OTHER
typedef float real;
#define GAMMA 1.4
#else
typedef double real;
#define GAMMA 1.5
#endif
struct box { real dx; int dim; };
static int ticks, dim = 3;
static double rate(double t) { return 1 / (2 + sin(t)); }
static double tick(double t) { return t + ++ticks % 3; }
"""
C_SIGNATURE = "(int n, int m, int order, real t, real *u, real *x, struct box *g)"
C_DRIVER = """
#include <stdio.h>
static void trial(const char *name, void (*nest)SIGNATURE) {
    printf("%s", name);
    for (int round = 0; round < 18; round++) {
        real u[64], x[64];
        struct box box = {0.3, 2 + round % 2};
        int n = round % 3 * 3, m = (int[]){0, 1, 6}[round / 3 % 3];
        for (int i = 0; i < 64; i++) u[i] = 1 + 0.01 * i, x[i] = 0.5 + 0.03 * i;
        ticks = 0;
        /* With nothing to do, there is nothing to read. */
        nest(n, m, round % 5, 0.7, u, !n ? 0 : round > 8 ? u + round % 2 : x, n ? &box : 0);
        for (int i = 0; i < 64; i++) printf(" %a", (double)u[i]);
    }
    puts("");
}
""".replace("SIGNATURE", C_SIGNATURE)

FORTRAN_START = """\
module common
  implicit none
#ifdef OTHER
  integer, parameter :: wp = kind(1.0)
  real(wp), parameter :: gamma = 1.4_wp
#else
  integer, parameter :: wp = kind(1.0d0)
  real(wp), parameter :: gamma = 1.5_wp
#endif
  type box
    real(wp) :: dx
    integer :: dim
  end type
  integer :: ticks, dim = 3
contains
  pure real(wp) function rate(t)
    real(wp), intent(in) :: t
    rate = 1 / (2 + sin(t))
  end function
  real(wp) function tick(t)
    real(wp), intent(in) :: t
    ticks = ticks + 1
    tick = t + mod(ticks, 3)
  end function
end module
"""
FORTRAN_DRIVER = """\
subroutine trial(name, nest)
  use common
  character(*) name
  external nest
  real(wp) :: u(0:63), x(0:63)
  integer :: round, i, sizes(0:2) = [0, 1, 6]
  write (*, '(a)', advance='no') name
  do round = 0, 17
    u = [(1 + 0.01_wp * i, i = 0, 63)]
    x = [(0.5_wp + 0.03_wp * i, i = 0, 63)]
    ticks = 0
    call nest(mod(round, 3) * 3, sizes(mod(round / 3, 3)), mod(round, 5), 0.7_wp, u, x, box(0.3, 2 + mod(round, 2)))
    write (*, '(64es26.17e3)', advance='no') u
  end do
  print *
end
"""


class Writer:
    def __init__(self, seed, fortran):
        self.pick, self.fortran = random.Random(seed).choice, fortran

    def either(self, c, fortran):
        return fortran if self.fortran else c

    def at(self, array, subscript):
        return self.either(f"{array}[{subscript}]", f"{array}({subscript})")

    def number(self, text):
        return self.either(text, self.pick([f"{text}_wp", f"{text}d0", text]))

    def leaf(self):
        fixed = ["t", "t", self.either("g->dx", "g%dx"), self.at("x", "2"), self.at("u", "1"), "a", "b"]
        return self.pick([*fixed, self.at("x", "j"), self.at("x", "j"), self.at("x", "i"), "(j + t)"])

    def value(self):
        a, b = self.leaf(), self.leaf()
        exponent = self.pick([*map(self.number, ("3.0", "1.5", "0.25")), "order", "gamma", "(-2.5)"])
        power = self.either(f"pow({a}, {exponent.replace('gamma', 'GAMMA')})", f"{a}**{exponent}")
        calls = [f"exp(-{a} * {b})", f"rate({a})", f"sqrt({a} + {self.number('0.1')})", f"log(1 + {a})"]
        quotients = [f"{a} / {b}", f"{a} / {self.number('3.0')}", f"{a} / n", f"{a} / b + {b} / b"]
        return self.pick([*calls, *quotients, power, power, self.pick([f"tick({a})", a])])

    def statement(self):
        element, end = self.at("u", f"2 + i * {LARGEST} + j"), self.either(";", "")
        target = self.pick([element, element, element, self.at("u", "j")])
        store = f"{target} = ({target} + {self.value()} + {self.value()}) * 0.25{end}"
        test = self.pick(["j > 1", "order > 1", f"{self.at('x', 'j')} > 0.55"])
        skip = f"if ({test}) {self.either('continue;', 'cycle')}"
        plain = [store] * 5 + [f"s = s + {self.at('x', 'j')} * {self.leaf()}{end}"] * 3
        sets = [f"b = 1 + {self.pick(['t', self.at('x', 'j'), self.value()])} * 0.125{end}"] * 2
        shared = f"a = 1 + {self.at('x', 'j')}; {target} = {target} / a + t / a{end}"
        return self.pick([*plain, shared, *sets, f"if ({test}) {store}", skip])

    def nest(self):
        limit = self.pick(["m", "m", "dim", self.either("g->dim", "g%dim"), "4", "i"])
        inner = [self.statement() for _ in range(self.pick([1, 1, 2, 3]))]
        end = self.either(";", "")
        before = self.pick([[], [], [f"a = 1 + {self.at('x', 'i')}{end}"]])
        before += self.pick([[], [f"b = 2 * t{end}"]])
        after = self.pick([[], [f"{self.at('u', '60')} = s{end}"]])
        if self.fortran:
            return ["do i = 0, n - 1", *before, f"do j = 0, {limit} - 1", *inner, "end do", *after, "end do"]
        declared = self.pick(["int ", ""])
        heads = f"for ({declared}i = 0; i < n; i++) {{", f"for ({declared}j = 0; j < {limit}; j++) {{"
        own = self.pick([[], [], [f"const real b = 1 + {self.pick(['t', 'x[j]'])};"]])
        inner = [it for it in inner if not (own and it.startswith("b ="))]
        return [heads[0], *before, heads[1], *own, *inner, "}", *after, "}"]


def c_nest(seed, name, writing=Writer):
    writer = writing(seed, False)
    last = writer.pick(["s", "s + b"])
    lines = ["real a = 1.5, b = 1.25, s = 0;", "int i, j;", *writer.nest(), f"u[63] = {last};"]
    return f"void {name}{C_SIGNATURE} {{\n" + "".join(f"    {it}\n" for it in lines) + "}\n"


def fortran_nest(seed, name, writing=Writer):
    writer = writing(seed, True)
    lines = [
        "use common",
        "implicit none",
        "integer :: n, m, order, i, j",
        "real(wp) :: t, u(0:63), x(0:63), a, b, s",
        "type(box) :: g",
        *("a = 1.5", "b = 1.25", "s = 0"),
        *writer.nest(),
        f"u(63) = {writer.pick(['s', 's + b'])}",
    ]
    return f"subroutine {name}(n, m, order, t, u, x, g)\n" + "".join(f"  {it}\n" for it in lines) + "end\n"
