"""Generates loop nests in C, many of which miss or just hit a dependence.

Every nest has defined behaviour and one result for any sizes up to LARGEST, under any number of threads.
"""

from tests.source.legality.idioms import Idioms, Index

LARGEST = 37
SIGNATURE = (
    "(int n, int m, T *p, T *q, T *restrict r, T **rows, T (*vla)[SIDE], const int *order, struct box *box)"
)
START = """
#define SIDE 84
#ifdef OTHER
#define PLANES 4
#define SHIFT 1
#define HALO(i) V[i] += V[(i) + 1]
typedef float sum;
#else
#define PLANES 1
#define SHIFT 0
#define HALO(i)
typedef T sum;
#endif
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define AT(x, i, j) x[(i) * m + (j)]
struct box { T *cells; T total; int width; };
extern T A[SIDE][SIDE], B[SIDE][SIDE], V[SIDE], W[SIDE], kept[8], G;
static inline int flat(int i, int j, int width) { return i * width + j; }
static inline T peek(int i) { return V[i]; }
static inline void add(T *to, T x) { *to += x; }
static inline T stamp(T x) { G = x; return x; }
"""
_MATRICES = ("A", "A", "A", "B", "r", "p", "q", "AT", "flat", "rows", "vla", "box")
_VECTORS = ("V", "V", "W", "r1", "p1", "order")
_ODD_SUBSCRIPTS = (
    *("2 * {}", "2 * {} + 1", "{} + {}", "0", "3", "40 - {}"),
    *("{} / 2", "{} % 4", "{} + n", "{} + SHIFT", "(unsigned char)(64 * {}) / 4"),
)


class _Nest(Idioms):
    scale = "SCALE"

    def __init__(self, seed):
        super().__init__(seed)
        self.parallel = self.chance(0.3)
        self.arrays = [self.choose(_MATRICES) for _ in range(self.choose((1, 2, 2)))]
        self.arrays += [self.choose(_VECTORS)] * self.chance(0.4)
        if self.parallel:
            # Each iteration of the shared loop keeps to its own row, which needs rows that do not overlap.
            self.arrays = [self.choose(("A", "B", "vla", "V")) for _ in self.arrays]
        self.outside = {}
        self.temporaries = 0

    def at(self, array, *subscripts):
        return array + "".join(f"[{it}]" for it in subscripts)

    def assign(self, target, value):
        return [f"{target} = {value};"]

    def remainder(self, value, divisor):
        return f"{value} % {divisor}"

    def when(self, condition, body):
        return [f"if ({condition})", *_indented(body)]

    def counted(self, name, first, last, body, falls=False):
        control = (
            f"{name} = {last}; {name} >= {first}; {name}--"
            if falls
            else f"{name} = {first}; {name} <= {last}; {name}++"
        )
        return [f"for (int {control}) {{", *_indented(body), "}"]

    def construct(self, name, body):
        return [f"#pragma omp {name}", *(body if name == "atomic" else ["{", *_indented(body), "}"])]

    def shared(self, loop, clauses="", combined=True):
        return [f"#pragma omp {'parallel ' * combined}for{clauses}", *loop]

    def vectorised(self, loop):
        return [self.choose(("#pragma omp simd", "#pragma GCC ivdep")), *loop]

    def in_place(self):
        """In one layout p and q are the same array, and in another they are one element apart."""
        place = self.choose(("[i * m + j]", "[j * 40 + i]", "[i + j]", "[j]"))
        return self.rising("i", self.rising("j", self.update(f"p{place}", f"q{place}", "i"), "0", "m - 1"))

    def handing_over(self, name):
        """A static function, whose arguments may or may not overlap."""
        loop = self.rising("i", self.update("to[i]", "from[i]", f"from[{self.near('i')}]"), last="n")
        given = self.choose(("V, W", "V, W", "V + 1, W", "V + 1, V", "p, q", "A[0], B[1]", "A[0] + 1, A[0]"))
        part = [f"static void {name}_part(int n, T *to, T *from) {{", *_indented(loop), "}"]
        return [*part, f"void {name}{SIGNATURE} {{", f"    {name}_part(n, {given});", "}"]

    def idiomatic(self, name, idiom):
        lines = [
            "T s = 1, t = 2, u = 3;",
            "int c = 0, most = 7, bins[5] = {0};",
            *idiom(),
        ]
        results = ["c", "most", *(f"bins[{it}]" for it in range(5)), *["t"] * self.chance(0.2)]
        lines += [f"kept[{number}] = {it};" for number, it in enumerate(results)]
        return [f"void {name}{SIGNATURE} {{", *_indented(lines), "}"]

    def header(self, name, around):
        kind = self.choose(("int",) * 5 + ("long", "unsigned", "unsigned long"))
        signed = "unsigned" not in kind
        lowest, step = self.choose((0, 0, 1, 1, 2)), self.choose((1,) * 6 + (2, 3))
        low, high = str(lowest), self.choose(("n", "m", "m") if around else ("n", "n", "m"))
        if self.chance(0.1):
            high = self.choose(("1", "5", "19", "PLANES", "PLANES + 2"))
        elif signed and self.chance(0.2):
            high += " - 1"
        if signed and self.chance(0.15) and (others := [it for it in around if it.signed]):
            other = self.choose(others)
            low, high, lowest = self.choose(((other.name, high, other.lowest), (low, other.name, lowest)))
        if self.chance(0.2) and (signed or step == 1):
            advance = f"{name}--" if step == 1 else f"{name} -= {step}"
            parts = f"{name} = {high}; {name} {'>=' if signed else '>'} {low}; {advance}"
        else:
            ones = (f"{name}++", f"++{name}", f"{name} = {name} + 1")
            advance = self.choose(ones) if step == 1 else f"{name} += {step}"
            parts = f"{name} = {low}; {name} {self.choose(('<', '<', '<='))} {high}; {advance}"
        is_outside = self.chance(0.25) and self.outside.setdefault(name, kind) == kind
        return f"for ({'' if is_outside else kind + ' '}{parts})", Index(name, lowest, signed)

    def subscript(self, around, usual):
        index = usual if self.chance(0.8) else self.choose(around)
        form = self.random.random()
        if form < 0.6:
            return index.name
        if form < 0.85:
            offset = self.choose((1, 1, 2, -1, -1) if index.lowest else (1, 1, 2))
            return f"{index.name} {'+-'[offset < 0]} {abs(offset)}"
        other = self.choose(around).name
        return self.choose(_ODD_SUBSCRIPTS).format(index.name, other)

    def element(self, around, array=None):
        array = array or self.choose(self.arrays)
        usual = (
            self.random.sample(around, 2) if len(around) > 1 and self.chance(0.3) else (around[0], around[-1])
        )
        row, column = (self.subscript(around, index) for index in usual)
        if self.parallel and array in self.arrays:
            row, column = around[0].name, around[0].name if array == "V" else column
        return {
            "r": f"r[({row}) * m + {column}]",
            "p": f"p[({row}) * {self.choose(('m', 'm', 'm', 'n'))} + {column}]",
            "q": f"q[({row}) * m + {column}]",
            "AT": f"AT(p, {row}, {column})",
            "flat": f"r[flat({row}, {column}, m)]",
            "box": f"box->cells[({row}) * box->width + {column}]",
            "r1": f"r[{column}]",
            "p1": f"p[{column}]",
            "order": f"V[order[{column}]]",
            "V": f"V[{column}]",
            "W": f"W[{column}]",
        }.get(array, f"{array}[{row}][{column}]")

    def value(self, around, *extra):
        unwritten = ("W",) if self.parallel else ("B", "W", "q")
        terms = [
            self.element(around, None if self.chance(0.55) else self.choose(unwritten))
            for _ in range(self.choose((1, 1, 2)))
        ]
        return f"({' + '.join([*terms, *extra])}) * SCALE + {self.choose(around).name}"

    def statement(self, around):
        target, index = self.element(around), self.choose(around).name
        plain = f"{target} {self.choose(('=', '=', '+=', '-='))} {self.value(around)};"
        if self.chance(0.55):
            return plain
        self.temporaries += 1
        own = f"x{self.temporaries}"
        forms = [
            f"T {own} = {self.value(around)}; {target} = {self.value(around, own)};",
            f"t = {self.value(around)}; {target} = {self.value(around, 't')};",
            f"T *{own} = &{target}; *{own} = {self.value(around)};",
            f"if ({index} % 3 {self.choose(('==', '!='))} 1) {plain}",
            f"if ({index} {self.choose(('<', '>', '=='))} {self.choose(around).name}) {plain} else {target} = 1;",
            f"if ({index} == 4) continue; {plain}",
            f"add(&{target}, {self.value(around)});",
            f"T {own}[2]; {own}[0] = {self.value(around)}; {own}[1] = 2; {target} = {own}[{index} & 1];",
            f"switch ({index} & 3) {{ case 0: {plain} case 1: t = 1; {target} += t; break; default: break; }}",
        ]
        if not self.parallel:
            forms += [
                f"s += {self.value(around)};",
                f"s += {self.value(around)}; {target} = s;",
                f"s = s * SCALE + {self.element(around)};",
                f"if ({self.element(around)} > s) s = {self.element(around)};",
                f"box->total += {self.element(around)};",
                f"if ({index} % 5 == 2) t = {self.value(around)}; {target} = t;",
                f"{target} = {self.value(around, 't')}; t = {self.element(around)};",
                f"if ({index} == 9) break; {plain}",
                f"W[c++ % SIDE] = {self.value(around)};",
                f"c = {self.subscript(around, around[-1])}; V[c] = {self.value(around)};",
                f"int {own} = {self.subscript(around, around[-1])}; {own} += {index} & 1; "
                f"V[{own}] += {self.value(around)};",
                f"{target} = {self.value(around, f'peek({self.subscript(around, around[-1])})')};",
                f"{target} = stamp({self.value(around)});",
                f"scratch[0] = {self.value(around)}; {target} = scratch[{self.choose('001')}]; scratch[1] = {index};",
                f"t = {target} = {self.value(around)};",
                f"{plain} HALO({index});",
                f"\n#ifdef OTHER\n{self.element(around)} += {self.element(around)};\n#endif\n{plain}",
                f"{target} = LARGER({self.element(around)}, {self.element(around)});",
                f"s = LARGER(s, {self.element(around)});",
                f"if ({index} > 99) exit(3); {plain}",
                f"sum {own} = 0; for (int l = 0; l < m; l++) {own} += B[l][{index}]; {target} = {own};",
            ]
        return self.choose(forms)

    def loop(self, around, depth):
        header, index = self.header("ijk"[len(around)], around)
        around = [*around, index]
        if len(around) == depth:
            parts = [[self.statement(around)] for _ in range(self.choose((1, 1, 1, 2)))]
        else:
            parts = [[self.statement(around)]] if self.chance(0.15) else []
            parts += [self.loop(around, depth) for _ in range(1 + self.chance(0.08))]
            parts += [[self.statement(around)]] if self.chance(0.15) else []
        body = [f"    {line}" for part in parts for line in part]
        if len(parts) == 1 and len(around) < depth and self.chance(0.5):
            return [header, *body]
        return [header + " {", *body, "}"]

    def function(self, name):
        if idiom := self.idiom(self.in_place, self.handing_over):
            return idiom(name) if idiom == self.handing_over else self.idiomatic(name, idiom)
        lines = self.loop([], self.choose((1, 2, 2, 2, 2, 3)))
        results = ["s", "t", "c", "scratch[0]", *self.outside]
        if self.parallel:
            private = ", ".join(["t", *self.outside])
            clauses = self.choose(("", " schedule(static, 2)", " shared(n, m)"))
            if self.chance(0.3):
                lines = ["#pragma omp parallel", "{", f"#pragma omp for private({private})", *lines, "}"]
            else:
                lines = [f"#pragma omp parallel for private({private}){clauses}", *lines]
            results = []
        lines = [
            "T s = 1, t = 2, scratch[2] = {3, 4};",
            "int c = 0;",
            *(f"{kind} {index} = 7;" for index, kind in self.outside.items()),
            *lines,
            *(
                f"kept[{number}] = {it};"
                for number, it in enumerate(results)
                if it == "s" or self.chance(0.3)
            ),
        ]
        return [f"void {name}{SIGNATURE} {{", *_indented(lines), "}"]


def _indented(lines):
    return [f"    {line}" for line in lines]


def nest(seed, name):
    """A function with SIGNATURE. The same seed gives the same text."""
    return "\n".join(_Nest(seed).function(name)) + "\n"
