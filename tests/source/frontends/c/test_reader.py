"""Whole files: builds, headers, templates, errors and compilation databases."""

import json
from dataclasses import replace

import pytest

from hotloop.errors import InputError
from hotloop.source.analysis.effects.accesses import statement_accesses
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.c.libclang.compile_commands import read_database
from hotloop.source.frontends.c.reader import read, read_without_build
from hotloop.source.ir.loops import Language, placed_loops
from tests.source.frontends.c.notation import loops_of, read_text, statements, value

LOOP = "for (int i = 0; i < 9; i++)"


def compiled(folder, text, *options, name="main.c", compiler="gcc"):
    (folder / name).write_text(text)
    return Compilation(folder / name, folder, compiler, options)


def is_trusted(loop):
    return statement_accesses(loop.body) is not None


def test_options_decide_what_the_text_means(tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/shift.h").write_text("#ifdef _OPENMP\n#define STEP 2\n#else\n#define STEP 1\n#endif\n")
    text = f'#include "shift.h"\nvoid f(double *a) {{ {LOOP} a[i + SHIFT] = STEP; }}'
    compilation = compiled(tmp_path, text, "-I", "inc", "-DSHIFT=3", "-fipa-pta", "-Werror", "-fopenmp")
    for openmp, step in ((None, "1.0"), (201511, "2.0")):
        (source,) = read(replace(compilation, openmp=openmp), tmp_path)
        assert statements(loops_of(source)[0].body) == f"a^[(i+3)] = {step}"


def test_headers_under_the_root_are_read_through_links(tmp_path):
    root = tmp_path / "project"
    (root / "real").mkdir(parents=True)
    (root / "real/sum.h").write_text(
        "template <class T> void fill(T *a) { for (T i = 0; i < 9; i++) a[i] = i; }"
    )
    (root / "sum.h").symlink_to("real/sum.h")
    (tmp_path / "foreign.h").write_text(f"inline void g(int *a) {{ {LOOP} a[i] = 0; }}")
    text = '#include "sum.h"\n#include "../foreign.h"\nvoid f(int *a, long *b) { fill(a); fill(b); g(a); }'
    main, header = read(compiled(root, text, compiler="g++"), root)
    assert (main.file, header.file, header.language) == ("main.c", "real/sum.h", Language.CXX)
    indices = [loop.bounds.index.type for loop in loops_of(header)]
    assert sorted((it.size, it.spelling) for it in indices) == [(4, "T"), (8, "T")]


@pytest.mark.parametrize(
    ("use", "trusted"),
    [
        ("void f(int *a) { fill(a); }", [True]),
        ("", [False]),
        ("void f(int *a) { fill(a); }\ntemplate void fill<long>(long *);", [False, True]),
    ],
)
def test_a_template_is_trusted_only_as_instantiated(tmp_path, use, trusted):
    source = read_text(
        tmp_path, f"template <class T> void fill(T *a) {{ {LOOP} a[i] = 0; }}\n{use}", "code.cpp"
    )
    assert sorted(map(is_trusted, loops_of(source))) == trusted


GRID = f"""namespace sea {{ template <class T> class Grid {{ T *a; void hidden(); public:
    void fill(); void twice(int); void twice(long) {{}} }};
template <class T> void Grid<T>::fill() {{ {LOOP} a[i] = 0; }}
template <class T> void Grid<T>::hidden() {{ {LOOP} a[i] = 1; }}
template <class T> void Grid<T>::twice(int) {{ {LOOP} a[i] = 2; }} }}
struct Odd {{ void operator=(int); }};
#define MAKE(T) template class sea::Grid<T>;
"""


@pytest.mark.parametrize(
    ("use", "trusted"),
    [
        ("template class sea::Grid<float>; // no line end", [True]),
        ("namespace sea { template class Grid<float>; }\nMAKE(double)", [True, True]),
        ("template class sea::Grid<float>;\nMAKE(Odd)", [False, True]),
        ("template class sea::Grid<float>;\ntemplate void sea::Grid<Odd>::fill();", [False, True]),
        ("extern template class sea::Grid<float>;", [False]),
    ],
)
def test_the_methods_of_an_explicit_instantiation_are_read_with_its_types(tmp_path, use, trusted):
    (source,) = read(compiled(tmp_path, GRID + use, name="grid.cpp", compiler="g++"), tmp_path)
    found = {}
    for placed in placed_loops(source):
        is_plain = is_trusted(placed.loop) and "operator" not in statements(placed.loop.body)
        found.setdefault(placed.routine.name.rpartition("::")[2], []).append(is_plain)
    assert sorted(found["fill"]) == sorted(found["hidden"]) == trusted
    assert found["twice"] == [False]
    assert not source.diagnostics


def test_loops_in_lambdas_and_methods_are_found_once(tmp_path):
    text = f"""namespace physics {{ struct Grid {{ double a[9]; void clear(); }};
    void Grid::clear() {{ auto work = [&] {{
    #pragma omp simd
    {LOOP} a[i] = 0; }}; work(); }} }}"""
    (placed,) = placed_loops(read_text(tmp_path, text, "code.cpp"))
    assert placed.routine.name == "physics::Grid::clear::lambda"
    assert statements(placed.loop.body) == "this^.a[i] = 0.0"
    assert placed.loop.directives[0].words == ("simd",)


CONDITIONAL = f"""#include <stdio.h>
void f(double *a) {{ {LOOP}
#if defined(__clang__)
    a[i] = 1;
#elif __GNUC__ >= 5
    a[i] = 2;
#endif
}}"""


@pytest.mark.parametrize(("compiler", "body"), [("gcc", "a^[i] = 2.0"), ("clang-19", "a^[i] = 1.0")])
def test_conditionals_see_the_real_compiler(tmp_path, compiler, body):
    (source,) = read(compiled(tmp_path, CONDITIONAL, compiler=compiler), tmp_path)
    assert statements(loops_of(source)[0].body) == body
    assert source.text == CONDITIONAL.encode()


def test_conditionals_under_an_unknown_compiler_are_not_trusted(tmp_path):
    (source,) = read(compiled(tmp_path, CONDITIONAL, compiler="nvc"), tmp_path)
    assert not is_trusted(loops_of(source)[0])


def test_an_error_spoils_its_routine_and_the_callers_but_no_other(tmp_path):
    text = f"""static void broken(double *a) {{ {LOOP} {{ a[i] = 0; a[i + 1] = missing; }} }}
    void caller(double *a) {{ {LOOP} broken(a); }}
    void sound(double *a) {{ {LOOP} a[i] = 0; }}"""
    for source in (read(compiled(tmp_path, text), tmp_path)[0], read_text(tmp_path, text)):
        assert [is_trusted(loop) for loop in loops_of(source)] == [False, False, True]
        assert [(it.line, "missing" in it.message) for it in source.diagnostics] == [(1, True)]


@pytest.mark.parametrize("start", ["typedef unknown_t real;", '#include "absent.h"\ntypedef double real;'])
def test_an_error_outside_routines_spoils_a_build(tmp_path, start):
    (source,) = read(compiled(tmp_path, f"{start}\nvoid f(real *a) {{ {LOOP} a[i] = 0; }}"), tmp_path)
    assert source.diagnostics and not any(map(is_trusted, loops_of(source)))


def test_missing_headers_lose_no_loop_and_few_operations(tmp_path):
    text = """#include <absent.h>
    void scale(Real *a, Count n) {
        for (Count i = 0; i < n; i++) a[i] = a[i] * 2.0;
    }
    void Mesh::refine(int n) {
        for (auto cell : cells)
            if (cell) do { n--; } while (n); else
                while (busy()) {}
    }"""
    source = read_text(tmp_path, text, "code.cpp")
    found = [(it.routine.name, it.loop.span.line, it.path) for it in placed_loops(source)]
    assert found == [
        ("scale", 3, (0,)),
        ("Mesh::refine", 6, (0,)),
        ("Mesh::refine", 7, (0, 0)),
        ("Mesh::refine", 8, (0, 1)),
    ]
    assert value(loops_of(source)[0].body[0].value) == "(a^[i]*2.0)"
    assert not any(map(is_trusted, loops_of(source)))
    assert "absent.h" in source.diagnostics[0].message


@pytest.mark.parametrize(
    "text", [b"", b"\0\xff\xfe{{{(", b"void f() { for (", b"/* for (;;)", b"void f() { do"]
)
def test_rubbish_is_read_without_a_crash(tmp_path, text):
    assert not any(map(is_trusted, loops_of(read_text(tmp_path, text))))


def test_a_very_long_sum_is_read(tmp_path):
    source = read_text(tmp_path, f"void f(double *a) {{ {LOOP} a[i] = {' + '.join(['a[i]'] * 1500)}; }}")
    assert is_trusted(loops_of(source)[0])


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"absent\.c"):
        read_without_build(tmp_path / "absent.c", tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_compilation_database(tmp_path, encoding):
    entries = [
        {
            "directory": str(tmp_path),
            "file": "a b.c",
            "command": 'ccache cc -DS=\\"x\\" -fopenmp -o a.o -c "a b.c"',
        },
        {
            "directory": "build",
            "file": "../b.cpp",
            "arguments": ["c++", "-MD", "-MF", "b.d", "-c", "../b.cpp"],
        },
        {"directory": ".", "file": "c.f90", "command": "gfortran -c c.f90"},
    ]
    path = tmp_path / "compile_commands.json"
    path.write_text(json.dumps(entries), encoding=encoding)
    assert read_database(path) == (
        Compilation(tmp_path / "a b.c", tmp_path, "cc", ('-DS="x"', "-fopenmp"), openmp=201511),
        Compilation(tmp_path / "b.cpp", tmp_path / "build", "c++", ()),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [("[\n{,", "json:2: this is not JSON"), ("{}", "is a list"), ("[{}]", "entry 1 needs")],
)
def test_a_bad_compilation_database_is_explained(tmp_path, text, message):
    (tmp_path / "calls.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_database(tmp_path / "calls.json")


@pytest.mark.parametrize("option", ["-march=znver99", "-std=gnu2y", "-mavx99", "-std=c++17"])
def test_an_option_that_libclang_does_not_know_costs_nothing(tmp_path, option):
    (source,) = read(compiled(tmp_path, f"void f(int *a) {{ {LOOP} a[i] = 0; }}", option), tmp_path)
    assert is_trusted(loops_of(source)[0])


@pytest.mark.parametrize(
    ("name", "standard", "declaration"),
    [
        ("main.c", 202311, "bool done;"),
        ("main.c", 201710, "#include <math.h>\n_Float128 wide;"),
        ("main.cc", 202100, "#include <expected>\nstd::expected<int, int> answer;"),
    ],
)
def test_the_compilers_own_dialect_is_read(tmp_path, name, standard, declaration):
    compilation = replace(compiled(tmp_path, declaration, name=name), standard=standard)
    assert not read(compilation, tmp_path)[0].diagnostics


def test_a_file_that_libclang_cannot_read_gets_a_diagnostic(tmp_path):
    (source,) = read(
        compiled(tmp_path, "int x;", "-stdlib=none", "-fpack-struct=x", "-include", "."), tmp_path
    )
    assert source.diagnostics
    assert not source.routines


def test_a_constructor_that_the_library_instantiates_is_not_trusted(tmp_path):
    text = f"""
#include <memory>
template <class T> struct Grid {{
    T a[9];
    Grid() {{ clear(); }}
    void clear() {{ {LOOP} a[i] = 0; }}
    void scale() {{ {LOOP} a[i] *= 2; }}
}};
void f() {{ Grid<int>().scale(); std::make_unique<Grid<volatile float>>(); }}
"""
    (source,) = read(compiled(tmp_path, text, name="main.cc"), tmp_path)
    untrusted = {it.routine.name for it in placed_loops(source) if not is_trusted(it.loop)}
    assert untrusted == {"Grid::clear"}
