"""C++ routines that copy, allocate, append and flush. The driver calls them with every overlap of their arguments."""

import random

from tests.source.legality.families import Family, in_turn

HEAD = """\
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <vector>
#include <sys/stat.h>

using Row = std::vector<double>;
struct Table { double w[20]; };
struct Mesh { Row x; std::vector<Row> rows; Table table; };
Row shared;
std::ofstream stream;
FILE *file, *other;
static long on_disk(const char *name) { struct stat found; stat(name, &found); return found.st_size; }
static void bump(Row &row) { row[0] += 1; }
static void drain(Row &row) { if (row.size() > 8) row.clear(); }
static double checked(long i) { if (i == 2) throw i; return i; }
static double first(const double *values) { return values[0]; }

"""
_DRIVER = """
// A machine with little memory.
void *operator new(std::size_t size) { return size > 1 << 15 ? throw std::bad_alloc() : malloc(size); }
void operator delete(void *memory) noexcept { free(memory); }
void operator delete(void *memory, std::size_t) noexcept { free(memory); }

static unsigned long digest;
static void note(double value) { digest = digest * 1000003 + (unsigned long)(long)(value * 4); }
static void trial(double (*entry)(Row &, Row &, double *, Mesh &, int), int round) {
    Row own;
    Mesh m = {};
    m.rows.resize(2);
    Row *rows[] = {&own, &shared, &m.x, &m.rows[0], &m.rows[1]};
    int count = 0;
    for (Row *row : rows) {
        row->reserve(64);
        row->resize(6);
        for (int i = 0; i < 6; i++) (*row)[i] = ++count;
    }
    double *p = round % 5 < 4 ? rows[round % 5]->data() : m.table.w;
    try { note(entry(*rows[round / 5 % 4], *rows[round / 20], p, m, round % 3 * 2)); } catch (long) { note(-1); }
    for (Row *row : rows) for (unsigned i = 0; i < row->size(); i++) note((*row)[i]);
    note(m.table.w[0]), note(on_disk("stream.txt")), note(on_disk("file.txt")), note(on_disk("other.txt"));
}
int main(int, char **arguments) {
    double (*entries[])(Row &, Row &, double *, Mesh &, int) = {ENTRIES, nullptr};
    for (auto *entry = entries + atoi(arguments[1]); *entry; entry++) {
        stream.open("stream.txt"), file = fopen("file.txt", "w"), other = fopen("other.txt", "w");
        digest = 0;
        for (int round = 0; round < 80; round++) trial(*entry, round);
        stream.width(0), stream.close(), fclose(file), fclose(other);
        printf("%lx\\n", digest), fflush(stdout);
    }
}
"""
_EACH = "for (int i = 0; i < n; i++)"
_THREADS = "\n#pragma omp parallel for"
_PARAMETERS = (
    ("Row", "a", "in"),
    ("Row", "a", "in"),
    ("Row", "a", "in"),
    ("Mesh", "m", "in.x"),
    ("std::vector<Row>", "m.rows", "in[0]"),
    ("Table", "m.table", "in.w"),
)
"""The type of the copy, the argument, and its numbers."""
_STORES = (
    "s += 1;",
    "out[0] += 1;",
    "*p += 1;",
    "shared[0] += 1;",
    "m.x[0] += 1;",
    "m.rows[0][0] += 1;",
    "m.x = shared;",
    "out.assign(7, 2.0);",
    "out.swap(m.rows[1]);",
    "bump(out);",
    "bump(shared);",
    "[&] { out[0] += 1; }();",
    "Row &same = out; same[0] += 1;",
    "double *at = out.data(); *at += 1;",
    "for (double &x : out) x += 1;",
    "std::fill(out.begin(), out.end(), 3.0);",
    "std::swap(out[0], out[1]);",
    "m.table = Table{{5}};",
)
_INTERRUPTIONS = (
    "",
    "",
    "",
    "if (n == 2) return s;",
    "s += checked(n);",
    "if (n) s += run_@(out, shared, p, m, n / 2);",
)
_COPIES = (
    f"{_EACH} out[i] = 2 * {{read}}[i];",
    f"{_EACH} {{{{ out[i] = 1; s += {{read}}[i]; }}}}",
    f"{_EACH} out[i + 1] = {{read}}[i];",
    f"{_EACH} out[i] = {{read}}[i] + 1; {_EACH} s += {{read}}[i];",
    "{store} s += {read}[0];",
    "{store} {interrupt} s += {read}[0];",
    "Row old = {row}; {store} s += old[0];",
    "const Row &near = {row}; Row old(near); {store} s += old[0];",
    "for (Row row : m.rows) {{ {store} s += row[0]; }}",
    "Table old = m.table; {store} s += old.w[0];",
)
_SCRATCH = (
    "std::vector<double> w({length}); w[0] += n; {interrupt} s += w[0] + w.size();",
    "std::vector<double> w({length}, s), u{{1, s}}; w[0] += u[1]++; {interrupt} s += w[0];",
    f"{_EACH} {{{{ std::vector<double> w({{length}}); s += w[0]++; if (i == 2) break; }}}}",
    "std::vector<double> w({length}); auto old = [=] {{ return w[0]; }}; w[0] = 5; s += old();",
    "Row w = {row}; w[0] += 1; {store} {interrupt} s += w[0];",
    "double *w = {new}; w[0] += n; s += first(w) + w[1]; {delete}",
    "double *w = {new}; w[0] += n; if (n) s += run_@(out, out, p, m, n / 2); s += w[0]; {delete}",
    "double *w = {new}; auto old = [=] {{ return w[0]; }}; w[0] = 5; s += old(); {delete}",
    f"double *w = {{new}};{_THREADS}{{clause}}\nfor (int i = 0; i < 3; i++) w[i] += i + n;\ns += w[2]; {{delete}}",
    f"double *w = {{new}}; w[1] = n;{_THREADS}{{clause}}\n{_EACH} out[i] = w[1];\n{{delete}}",
)
_ALLOCATIONS = (
    ("(double *)calloc({length}, sizeof(double))", "free(w);"),
    ("new double[{length}]()", "delete[] w;"),
    ("new double[{length}]{{1, 2}}", "delete[] w;"),
)
_APPENDS = (
    "for (int i = {low}; i {below} {high}; i++) v.push_back(i);",
    f"{_EACH} for (int j = {{low}}; j {{below}} {{high}}; j++) {{{{ v.push_back(j); v.emplace_back(i); }}}}",
    "for (double x : out) {{ v.push_back(x); s += x; }}",
    "for (int i = 0; i < 1100 * n; i++) {{ v.push_back(i); {shrink} }}",
    "long most = 1L << 40; for (long i = 0; i < most; i++) {{ v.push_back(i); {end} }}",
    "long most = 1L << 40; for (long i = 0; i < most; i++) v.push_back(checked(i));",
)
_OUTPUT = (
    f'{_EACH} {{{{ stream << i << std::endl; s += on_disk("stream.txt"); }}}}',
    f"{_EACH} {{{{ stream << i << std::endl; s += checked(i); }}}}",
    f"{_EACH} {{{{ stream << {{item}}std::endl; {{event}} }}}}",
    f"{_EACH} for (int j = 1; j < n; j++) {{{{ stream << j << std::flush; {{event}} }}}}",
    f'{_EACH} {{{{ fprintf(file, "%d", i); fflush(file); {{event}} }}}}',
    f"{_EACH} {{{{ record_@(stream, i); {{event}} }}}} {{later}}",
    f'FILE *f = file, **to = &f; {_EACH} {{{{ fputs("x", f); fflush(f); {{redirect}} }}}}',
)
_EVENTS = (
    *[""] * 4,
    "if (i == 1) break;",
    "if (i == 1) continue;",
    "if (i == 1) return s;",
    "s += checked(i);",
    's += on_disk("stream.txt") + on_disk("file.txt");',
)
_SHAPES = (*_COPIES, *_SCRATCH, *(f"Row v; {it} s += v.size();" for it in _APPENDS), *_OUTPUT)


def _statement(shape, pick, read):
    length = pick(("3", "3", "n + 3"))
    new, delete = pick(_ALLOCATIONS)
    return shape.format(
        read=read,
        row=pick(("out", "shared", "m.x", "m.rows[0]")),
        store=pick(_STORES),
        interrupt=pick(_INTERRUPTIONS),
        length=length,
        new=new.format(length=length),
        delete=delete,
        clause=pick(("", "", " firstprivate(w)")),
        low=pick(("0", "1", "3", "n")),
        below=pick(("<", "<=")),
        high=pick(("n", "n", "n - 3", "-n")),
        shrink=pick(("if (i % 8 == 0) v.clear();", "drain(v);", "if (i) v.pop_back();")),
        end=pick(("if (i == n) break;", "if (i == n) most = 0;", "i += most / 4;")),
        item=pick(("i << ", "", "std::setw(3) << i << ", "i << std::setw(3) << std::left << ")),
        event=pick(_EVENTS),
        later=pick(("", "", "record_@(stream, 9);")),
        redirect=pick(("", "f = other;", "*to = other;")),
    )


def case(seed):
    pick = random.Random(seed).choice
    copied, argument, read = pick(_PARAMETERS)
    shapes = in_turn(_SHAPES, seed), *[pick(_SHAPES)] * pick((0, 1))
    body = "".join(f"    {{\n        {_statement(it, pick, read)}\n    }}\n" for it in shapes)
    writer = "static void record_@(std::ostream &to, int i) {\n    to << i << std::endl;\n}\n"
    return f"""\
double run_@(Row &a, Row &out, double *p, Mesh &m, int n);
{writer * ("record" in body)}\
static double work_@({copied} in, Row &out, double *p, Mesh &m, int n) {{
    double s = {read}[1];
{body}    return s;
}}
double run_@(Row &a, Row &out, double *p, Mesh &m, int n) {{ return work_@({argument}, out, p, m, n); }}
"""


OBJECTS = Family(
    ".cpp",
    HEAD,
    case,
    lambda entries: _DRIVER.replace("ENTRIES", ", ".join(entries)),
    ("reference", "scratch", "fixed", "reserve", "flush", "firstprivate", "simd"),
    (("g++",), ("g++", "-fsanitize=address")),
)
