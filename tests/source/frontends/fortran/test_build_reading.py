"""The reading that rewrites rely on: the build's own view of a file, exact spans, and honest aliasing."""

import textwrap

import pytest

from hotloop.source.compilation import Compilation
from hotloop.source.frontends.fortran.reader import read
from hotloop.source.ir.expressions import Field, Follow, Pointee, Storage
from hotloop.source.ir.loops import Assign, Block, Evaluate, Jump, Loop, placed_loops, walk


@pytest.fixture
def reading(tmp_path):
    def run(text, *options, name="s.F90", openmp=None):
        (tmp_path / name).write_text(text if name.endswith(".f") else textwrap.dedent(text).lstrip("\n"))
        (source,) = read(
            [Compilation(tmp_path / name, tmp_path, "gfortran", options, openmp=openmp)], tmp_path
        )
        assert source.diagnostics == ()
        return source

    return run


def loop_of(reading, declarations, statement, arguments=""):
    source = reading(f"subroutine s({arguments})\n{declarations}\ndo i = 1, 9\n{statement}\nend do\nend")
    return next(placed_loops(source)).loop


def is_unknown(node):
    return isinstance(node, Evaluate) and node.value.effects is None


def test_spans_give_back_the_text_as_written(reading):
    source = reading("""
        #define LAST (n - 1)
        subroutine s(a, n)
          real :: a(n, n)
          rows: Do j = 2, & ! to the edge
               & LAST, 2
            A(1, j) = 0 ! first
          End Do rows
        end
    """)
    loop = next(placed_loops(source)).loop

    def text(span):
        return source.text[span.start : span.end].decode()

    assert text(loop.span).startswith("rows: Do") and text(loop.span).endswith("End Do rows")
    assert text(loop.header) == "Do j = 2, & ! to the edge\n       & LAST, 2"
    assert [text(each.span) for each in (loop.bounds.first, loop.bounds.limit, loop.bounds.step)] == [
        "2",
        "LAST",
        "2",
    ]
    assert not loop.bounds.limit.span.editable
    assert (text(loop.body[0].span), text(loop.body[0].target.span)) == ("A(1, j) = 0", "A(1, j)")


@pytest.mark.parametrize(("options", "line"), [((), 7), (("-DROWS",), 3), (("-D", "LEVEL=3"), 5)])
def test_the_builds_defines_pick_one_branch(reading, options, line):
    text = "subroutine s\n#ifdef ROWS\n{0}#elif LEVEL * 2 > 4 && !defined(NO)\n{0}#else\n{0}#endif\nend"
    source = reading(text.format("do i = 1, 9; end do\n"), *options)
    assert [placed.loop.span.line for placed in placed_loops(source)] == [line]


def test_a_condition_that_only_the_compiler_can_decide_blocks_rewrites(reading):
    loop = loop_of(reading, "real a(9)", "#ifdef __AVX2__\na(i) = a(i - 1)\n#endif")
    assert any(map(is_unknown, loop.body)) and any(isinstance(node, Assign) for node in loop.body)


def test_options_set_form_kinds_and_conditional_lines(reading):
    text = (
        "      subroutine s(a)\n      real a(9)\n      do i = 1, 9\nc$    a(i) = 1\n      end do\n      end\n"
    )
    assert next(placed_loops(reading(text, name="s.f"))).loop.body == ()
    (assign,) = next(placed_loops(reading(text, "-fdefault-real-8", name="s.f", openmp=201511))).loop.body
    assert assign.target.type.size == 8


def test_subscripts_are_slowest_first(reading):
    (assign,) = loop_of(reading, "real a(9, 9)", "a(i, 3) = 0").body
    slow, fast = (step.value for step in assign.target.path)
    assert (slow.value, fast.variable.name) == (3, "i")


@pytest.mark.parametrize(
    ("declaration", "arguments", "pointee"),
    [
        ("real a(9)", "a", Pointee.RESTRICT),
        ("real, target :: a(:)", "a", Pointee.ANY),
        ("real, pointer :: a(:)", "", Pointee.ANY),
        ("real, allocatable :: a(:)", "", Pointee.OWNED),
        ("real, allocatable, target :: a(:)", "", Pointee.ANY),
    ],
)
def test_what_an_array_may_overlap(reading, declaration, arguments, pointee):
    (assign,) = loop_of(reading, declaration, "a(i) = 0", arguments).body
    assert assign.target.path[0] == Follow(pointee)


@pytest.mark.parametrize(
    ("declaration", "storage", "escapes"),
    [
        ("real x", Storage.LOCAL, False),
        ("real, target :: x", Storage.LOCAL, True),
        ("real :: x = 1", Storage.STATIC, True),
        ("data x /1.0/", Storage.STATIC, True),
        ("save", Storage.STATIC, True),
        ("common x", Storage.STATIC, True),
        ("common /c/ x\n!$omp threadprivate(/c/)", Storage.THREAD, True),
    ],
)
def test_how_long_a_scalar_lives(reading, declaration, storage, escapes):
    variable = loop_of(reading, declaration, "x = 0").body[0].target.variable
    assert (variable.storage, variable.escapes) == (storage, escapes)


def test_equivalence_joins_its_partners_and_their_common_block(reading):
    (assign,) = loop_of(reading, "real a(9), b(3), c(6)\ncommon b, c\nequivalence (a, b)", "a(i) = c(i)").body
    assert assign.target.variable.key == assign.value.variable.key
    assert all(
        isinstance(each.path[0], Field) and each.path[0].overlaid for each in (assign.target, assign.value)
    )


@pytest.mark.parametrize(
    ("declarations", "statement"),
    [
        ("", "call t(i)"),
        ("", "print *, i"),
        ("real a(9)\npointer (p, a)", "a(i) = 0"),
        ("use absent\nimplicit none\ninteger i", "a(i) = 0"),
        ("character(:), allocatable :: a", "a = 'text'"),
        ("type t\nreal, allocatable :: x(:)\nend type\ntype(t) :: a(9)", "a(i) = a(1)"),
        ("type t\ncontains\nfinal :: f\nend type\ntype(t) :: a(9)", "a(i) = a(1)"),
        ("real, pointer :: p\nreal, target :: a(9)", "p => a(i)"),
    ],
)
def test_what_is_not_modelled_has_unknown_effects(reading, declarations, statement):
    body = list(walk(loop_of(reading, declarations, statement).body))
    assert any(map(is_unknown, body)) and not any(isinstance(node, Assign) for node in body)


def test_two_names_for_one_common_block_are_not_taken_as_distinct(reading):
    source = reading("""
        subroutine s
          common /c/ a(9)
        contains
          subroutine t
            common /c/ b(9)
            do i = 2, 9
              b(i) = a(i - 1)
            end do
          end subroutine
        end
    """)
    assert is_unknown(next(placed_loops(source)).loop.body[0])


def test_functions_are_pure_only_if_known_to_be(reading):
    (assign,) = loop_of(reading, "twice(x) = x * factor", "y = max(twice(y), other(y))").body
    twice, other = assign.value.arguments
    assert (assign.value.intrinsic, assign.value.effects, other.effects) == (True, (), None)
    assert [access.reference.variable.name for access in twice.effects] == ["y", "factor"]


def test_an_array_statement_is_an_implicit_loop(reading):
    (implicit,) = loop_of(reading, "real a(9, 9)", "a(:, i) = 0").body
    assert isinstance(implicit, Loop) and implicit.implicit
    _, section = implicit.body[0].target.path
    assert section.whole and section.value.variable == implicit.bounds.index
    assert (implicit.kind, implicit.bounds.first.value, implicit.bounds.limit.value) == ("elemental", 1, 9)


def test_jumps_and_their_labels_are_kept(reading):
    loop = loop_of(reading, "", "if (x > 0) go to 5\nif (x > 1) cycle\nif (x > 2) exit\n5 x = 1\n6 x = 2")
    assert [node.kind for node in walk(loop.body) if isinstance(node, Jump)] == [
        "goto",
        "continue",
        "break",
        "label",
    ]


@pytest.mark.parametrize(("step", "comparison"), [("-2", ">="), ("2", "<="), ("k", "<=")])
def test_a_loop_with_any_step_is_counted(reading, step, comparison):
    loop = next(placed_loops(reading(f"subroutine s(k)\ndo i = 1, 9, {step}\nend do\nend"))).loop
    assert (loop.bounds and loop.bounds.comparison) == comparison


def test_directives_join_their_loops_and_regions(reading):
    source = reading(
        """
        subroutine s
          !$OMP PARALLEL PRIVATE(I)
          !$omp do schedule(static, 4) &
          !$omp& reduction(+: x)
          do i = 1, 9
          end do
          !$omp end do nowait
          !$omp end parallel
        end
        """,
        openmp=201511,
    )
    (placed,) = placed_loops(source)
    (region,) = placed.ancestors
    assert isinstance(region, Block) and region.directives[0].words == ("parallel",)
    opening, closing = placed.loop.directives
    assert [(each.name, each.argument) for each in opening.clauses] == [
        ("schedule", "static, 4"),
        ("reduction", "+: x"),
    ]
    assert (closing.words, closing.clauses[0].name) == (("end", "do"), "nowait")
