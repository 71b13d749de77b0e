"""A loop under one compile command: all that a rewrite may look at."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from hotloop.source import openmp
from hotloop.source.analysis.dependence.analysis import Analysis, analyse
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.compilation import Compilation
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Directive, Loop, Node, PlacedLoop
from hotloop.source.nests import Level, nest_of, without
from hotloop.source.printing.dialect import Dialect


@dataclass(frozen=True)
class Allowances:
    reorder: bool = False
    """Floating-point arithmetic may be reordered."""
    parallel: bool = False
    """Loops may be made parallel in a build that has no OpenMP yet."""
    modernize: bool = False
    """Newer spellings of OpenMP are wanted wherever they fit, and not only in the loops that are asked for."""
    probe: Callable[[Compilation, str, bool], bool] | None = None
    """Whether a build's compiler gets a construct right, in Fortran or else in C."""

    def honours(self, compilation: Compilation | None, construct: str, fortran: bool) -> bool:
        """Without a compiler to ask, it is taken to be gcc 12."""
        return (
            self.probe(compilation, construct, fortran)
            if self.probe and compilation
            else construct != "unroll"
        )


@dataclass(frozen=True, eq=False)
class Site:
    placed: PlacedLoop
    flow: Flow
    dialect: Dialect
    compilation: Compilation | None
    """None for a file that is read without a build, which is taken to have OpenMP."""
    allowances: Allowances
    replacements: tuple[tuple[Span, str], ...] = ()
    """Where `placed` is no longer the loop as it was read: the text that makes the two agree."""
    dropped: tuple[Node, ...] = ()
    """Statements of the text that are to go."""
    apart: tuple[Node, ...] = ()
    """Statements that must not be in one run with their neighbours."""

    @cached_property
    def written_nest(self) -> Level:
        return nest_of(self.loop, self.flow, self.dropped + self.apart)

    @cached_property
    def analysis(self) -> Analysis:
        nest = without(self.written_nest, self.dropped)
        return analyse(self.placed, self.flow, nest, "-fno-strict-aliasing" not in self.dialect.options)

    def text_of(self, span: Span) -> str:
        return dict(self.replacements).get(span) or self.dialect.text_of(span)

    @property
    def loop(self) -> Loop:
        return self.placed.loop

    @property
    def nest(self) -> Level:
        return self.analysis.nest

    @cached_property
    def worksharing(self) -> Directive | None:
        return openmp.worksharing(self.loop)

    @property
    def has_openmp(self) -> bool:
        return self.compilation is None or self.compilation.openmp is not None

    def honours(self, construct: str) -> bool:
        return self.allowances.honours(self.compilation, construct, self.flow.fortran)

    @property
    def honours_simd(self) -> bool:
        return self.has_openmp or any(it in ("-fopenmp-simd", "-qopenmp-simd") for it in self.dialect.options)

    @property
    def gnu(self) -> bool:
        """The compiler is one of gcc's."""
        if self.compilation is None:
            return False
        marks = " ".join((self.compilation.compiler, *self.compilation.system_includes))
        return any(it in marks for it in ("gcc", "g++", "gfortran")) and not any(
            it in marks for it in ("clang", "flang", "intel", "nvidia")
        )

    @property
    def can_take_turns(self) -> bool:
        """flang 19's programs die of SIGFPE in loops with `schedule(static, 1)`."""
        return self.compilation is None or "flang" not in PurePath(self.compilation.compiler).name

    def names(self, directive: Directive, *clauses: str) -> set[str]:
        """The variables in these clauses, spelt as `Variable.name` spells them."""
        found = openmp.named(directive, *clauses)
        return found | {case(name) for name in found for case in (str.lower, str.upper) if self.flow.fortran}
