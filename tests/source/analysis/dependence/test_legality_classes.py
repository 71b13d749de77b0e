"""The class that each kind of dependence gives a change. Lines count from a kernel's first, which is 0."""

import pytest

from tests.source.rewrites.kernels import c_kernel, kernel_in

EACH = "for (int i = 2; i < n; i++)\n"
BOTH = "for (int i = 1; i < n; i++)\n for (int j = 1; j < n; j++)\n"
PARALLEL = "#pragma omp parallel for\n"

SIMD = {
    "a[i + n] = a[i] + b[i];": "proven",  # i < n, so the halves cannot meet
    "a[i + count] = a[i] + b[i];": "assumed",
    "p[i] = p[i - 2] + q[i];": "refused",
    "a[idx[i]] += b[i];": "unproven",
    "a[i] = a[i + 1] + b[i];": "proven",
    "{ b[i] = a[i]; a[i + 1] = s; }": "refused",
    "s += a[i];": "refused",
    "count += idx[i];": "proven",
    "count += 0.5 * idx[i];": "refused",
    "{ count += idx[i]; a[i] = count; }": "refused",
    "a[2 * i] = a[2 * i - 1];": "proven",
    "a[i / 2] = b[i];": "unproven",
    "{ int k = i - 1; a[i] = a[k]; }": "refused",
    "{ int k = 2 * i; a[k] = a[k + 1]; }": "proven",
    "{ if (i == 5) a[0] = b[i]; }": "proven",
    "{ if (b[i] > 5) a[0] = b[i]; }": "refused",
    "{ if (b[i] > 5) break; a[i] = 0; }": "refused",
    "{ if (b[i] > 5) continue; a[i] = 0; }": "proven",
    "a[i] = unknown(i);": "unproven",
    "p[i] = q[i];": "assumed",
    "p[i] = idx[i];": "proven",
    "p[i] = s;": "assumed",
    "{ a[i] = 1; n--; }": "refused",
    "{ s = b[i]; a[i] = s; }": "refused",
    "a[i + 4294967295u] = a[i];": "proven",
    "a[i] = a[i + 4294967295u];": "refused",
    "a[(unsigned char)(i * 128)] += b[i];": "unproven",
    "{ double t[2]; t[0] = b[i]; t[1] = a[i]; a[i] = t[0] * t[1]; }": "proven",
}

NESTS = {
    "A[i][j] = A[i - 1][j + 1] + 1;": "refused",
    "A[i][j] = (A[i - 1][j] + A[i][j - 1]) / 2;": "proven",
    "A[i][j] = A[j][i];": "refused",
    "s += A[i][j];": "refused",
    "count += idx[j];": "proven",
    "a[j] += A[i][j];": "proven",
    "p[i * n + j] = 2 * p[i * n + j];": "proven",
    "p[i * (n + 2) + j] = p[(i - 1) * (n + 2) + j];": "proven",
    "p[i * n + j] = p[(i - 1) * n + j + 1];": "refused",
    "p[i * count + j] += 1;": "assumed",
    "p[i * 64 + j] += 1 + p[i * 64 + j];": "assumed",
    "r[i][j] = r[i][j] * r[i][j];": "assumed",
    "r[i][j] = r[i - 1][j + 1];": "refused",
    "{ double *row = p + i * n; row[j] = j; }": "proven",
    "A[idx[i]][j] = j;": "proven",
}


@pytest.mark.parametrize("statement", SIMD)
def test_simd(tmp_path, statement):
    assert c_kernel(tmp_path, EACH + statement).legality("simd") == SIMD[statement]


@pytest.mark.parametrize("statement", NESTS)
def test_interchange_and_tile(tmp_path, statement):
    kernel = c_kernel(tmp_path, BOTH + statement)
    assert [kernel.legality("interchange"), kernel.legality("tile")] == [NESTS[statement]] * 2


def test_a_tolerance_admits_a_reduction(tmp_path):
    kernel = c_kernel(tmp_path, EACH + "s += a[i];", reorder=True)
    (simd,) = kernel.offers("simd")
    assert simd.reorders
    assert "#pragma omp simd reduction(+:s)\n" in kernel.after(simd)


def test_a_scratch_array_declared_outside(tmp_path):
    kernel = c_kernel(tmp_path, f"double t[2];\n{EACH} {{ t[0] = a[i]; t[1] = b[i]; a[i] = t[0] * t[1]; }}")
    assert kernel.legality("simd", 1) == "refused"
    assert "parallel for private(t)" in kernel.after(*kernel.offers("parallelize", 1))


@pytest.mark.parametrize(("filled", "legality"), [("k < n", "assumed"), ("k < n - 1", "refused")])
def test_a_scratch_array_must_be_filled_first(tmp_path, filled, legality):
    body = f"{{ for (int k = 0; {filled}; k++) t[k] = A[i][k]; for (int k = 1; k < n; k++) B[i][k] = t[k]; }}"
    assert c_kernel(tmp_path, f"double t[N] = {{0}};\n{EACH}{body}").legality("parallelize", 1) == legality


def test_a_scalar_is_private_only_if_it_dies(tmp_path):
    loop = f"double t = 0;\n{EACH} {{ t = b[i]; a[i] = t * t; }}\n"
    kernel = c_kernel(tmp_path, loop)
    assert "omp simd private(t)" in kernel.after(*kernel.offers("simd", 1))
    assert "may be read after the loop" in c_kernel(tmp_path, loop + "s = t;").reasons("simd", 1)
    assert c_kernel(tmp_path, loop + "t = 1; s = t;").legality("simd", 1) == "proven"
    again = f"double t = 0;\nwhile (count--) {{ s += t;\n{EACH} {{ t = b[i]; a[i] = t; }} }}"
    assert c_kernel(tmp_path, again).legality("simd", 2) == "refused"
    jumped = f"double t = 0; top: s += t;\n{EACH} {{ t = b[i]; a[i] = t; }}\nif (count--) goto top;"
    assert c_kernel(tmp_path, jumped).legality("simd", 1) == "refused"


def test_an_index_that_is_read_after_the_loop(tmp_path):
    kernel = c_kernel(
        tmp_path, "int i, j = 0;\nfor (i = 0; i < n; i++)\n for (j = 0; j < n; j++) A[i][j] = 0;\ncount = j;"
    )
    for kind in ("tile", "interchange"):
        assert "the index j may be read after" in kernel.reasons(kind, 1)


HOST = """program host
  real :: a(99, 99)
  integer{attributes} :: i, j
  do i = 1, 99
    do j = 1, 99
      a(i, j) = i + j
    end do
  end do
  call inner
contains
  subroutine inner
    {inner}
  end subroutine
end program
"""


@pytest.mark.parametrize(
    ("inner", "attributes", "legality"),
    [
        ("print *, a", "", "proven"),
        ("do j = 1, 9; print *, a(1, j); end do", "", "proven"),
        ("print *, a", ", target", "refused"),
        ("print *, J", "", "refused"),
        ("do j = j, 9; print *, a(1, j); end do", "", "refused"),
        ("real :: b(j); print *, size(b)", "", "refused"),
        ("include 'more.inc'", "", "refused"),
    ],
)
def test_an_index_that_an_internal_procedure_can_see(tmp_path, inner, attributes, legality):
    (tmp_path / "more.inc").write_text("real :: b(j)\n")
    kernel = kernel_in(tmp_path / "host.f90", HOST.format(inner=inner, attributes=attributes))
    assert kernel.legality("interchange", 3) == legality


def test_an_internal_procedure_leaves_its_hosts_index_to_the_host(tmp_path):
    nest = "do i = 1, 99\n do j = 1, 99\n a(i, j) = 0\n end do\n end do"
    kernel = kernel_in(tmp_path / "host.f90", HOST.format(inner=nest, attributes=""))
    assert "may be read after" in kernel.reasons("interchange", 11)


@pytest.mark.parametrize(
    ("nest", "legality"),
    [
        (BOTH + "A[i][j] = B[i][j];", "proven"),
        (BOTH + "a[i] += A[i][j];", "refused"),
        (BOTH + "A[i][j] += A[i][j - 1];", "refused"),
        (EACH + "{ double t = 0; for (int j = 0; j < n; j++) A[i][j] = t += B[i][j]; }", "refused"),
        (
            EACH + "for (int j = 0; j < i; j++) for (int k = 0; k < j; k++) p[(i * n + j) * n + k] = 0;",
            "refused",
        ),
    ],
)
def test_collapse(tmp_path, nest, legality):
    assert c_kernel(tmp_path, PARALLEL + nest).legality("collapse", 1) == legality


def test_a_parallel_loop_vouches_for_shared_memory_only(tmp_path):
    assert c_kernel(tmp_path, PARALLEL + EACH + "p[idx[i]] += q[i];").legality("simd", 1) == "proven"
    own = f"#pragma omp parallel\n{{ double t[N] = {{0}};\n#pragma omp for\n{EACH} t[idx[i]] += q[i];\ns = t[0]; }}"
    assert c_kernel(tmp_path, own).legality("simd", 3) == "unproven"
    by_thread = (
        "int omp_get_thread_num(void);\n" + PARALLEL + EACH + "A[omp_get_thread_num()][idx[i]] += b[i];"
    )
    assert c_kernel(tmp_path, by_thread).legality("simd", 2) != "proven"


def test_nowait_may_rely_on_the_schedule(tmp_path):
    loops = f"#pragma omp for nowait\n{EACH} a[i] = 1;\n#pragma omp for\n{EACH} b[i] = a[i];\n"
    kernel = c_kernel(tmp_path, f"#pragma omp parallel\n{{\n{loops}}}")
    assert [kernel.legality("schedule", line) for line in (3, 6)] == ["unproven"] * 2


def test_calls_count_by_their_effects(tmp_path):
    text = """static double total, v[99];
static double twice(double x) { return 2 * x; }
static void add(double x) { total = total / 2 + x; }
static void clear(double *x) { *x = 0; }
void f(void) {
  for (int i = 0; i < 99; i++) v[i] = twice(v[i]);
  for (int i = 0; i < 99; i++) add(v[i]);
  for (int i = 0; i < 99; i++) clear(&v[i]);
}"""
    kernel = kernel_in(tmp_path / "calls.c", text, 6)
    assert [kernel.legality("simd", line) for line in range(3)] == ["proven", "refused", "proven"]


def test_restrict_and_volatile(tmp_path):
    text = """void f(int n, double *restrict x, double *y, volatile double *z) {
  for (int i = 0; i < n; i++) x[i] = y[i];
  for (int i = 0; i < n; i++) z[i] = 0;
} void g(int n, double *restrict x) { double *w = x + 1;
  for (int i = 0; i < n; i++) w[i] = x[i];
}"""
    kernel = kernel_in(tmp_path / "restrict.c", text, 2)
    assert [kernel.legality("simd", line) for line in (0, 1)] == ["proven", "refused"]
    assert kernel.legality("simd", 3) != "proven"


def test_every_instantiation_of_a_template_must_agree(tmp_path):
    text = """double g[99][99];
template <int shift> void sweep() {
  for (int j = 0; j < 98; j++)
    for (int i = 1; i < 99; i++) g[i][j] += g[i - 1][j + shift];
}
void f() { sweep<0>(); %s }"""
    assert kernel_in(tmp_path / "one.cpp", text % "", 3).legality("interchange") == "assumed"
    assert kernel_in(tmp_path / "two.cpp", text % "sweep<1>();", 3).legality("interchange") == "refused"


def test_offloaded_loops_are_left_alone(tmp_path):
    kernel = c_kernel(tmp_path, "#pragma omp target teams distribute parallel for\n" + BOTH + "A[j][i] = 0;")
    assert not kernel.findings.mutations


def test_a_fact_names_its_arrays(tmp_path):
    (simd,) = c_kernel(tmp_path, EACH + "p[i] = q[i] + a[i];").offers("simd")
    assert set(simd.assumptions) == {
        "p does not overlap a",
        "p does not overlap q unless they start at one address",
    }


def test_firstprivate_of_what_a_callee_may_change(tmp_path):
    text = """int puts(const char *); static int level; static double v[9];
static void next(void) { puts(""); level++; }
void f(void) {
#pragma omp parallel for
  for (int i = 0; i < 9; i++) { next(); v[i] = level; }
}"""
    assert kernel_in(tmp_path / "static.c", text, 5).legality("firstprivate") == "unproven"


@pytest.mark.parametrize(
    ("storage", "calls", "offered"),
    [
        ("static", "add(99, u, v); add(98, v + 1, u);", True),
        ("static", "add(99, u, v); add(98, u + 1, u);", False),
        ("static", "add(99, u, v); add(99, u, w);", False),
        ("static", "add(99, u, v); hook = add;", False),
        ("", "add(99, u, v);", False),
    ],
)
def test_restrict_needs_every_call_to_pass_separate_arrays(tmp_path, storage, calls, offered):
    text = f"""double u[99], v[99]; void (*hook)(int, double *, const double *);
{storage} void add(int n, double *x, const double *y) {{
  for (int i = 0; i < n; i++) x[i] += y[i];
}}
void f(double *w) {{ {calls} }}"""
    kernel = kernel_in(tmp_path / "add.c", text, 3)
    assert (
        "double *restrict x, const double *restrict y" in kernel.after(*kernel.offers("restrict"))
    ) == offered
