"""Asks the user's compiler, with the user's options, how it rounds: by reading what it makes of small kernels."""

import re
import tempfile
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.rounding.instructions import (
    CALLS,
    FUSED,
    Arithmetic,
    FloatOperation,
    ObjectCode,
    disassemble,
)
from hotloop.lab.toolchain.probes import Flags
from hotloop.lab.toolchain.tools import ask

# The options that can bear on arithmetic, without those that name files or put off making code.
_TELLING = re.compile(r"-(O|f|m|x[A-Z]|K|h|M[a-z]|tp|no-|nostdinc|std=|-param=|-target=).*")
_UNWANTED = re.compile(r"-(flto|fplugin|fprofile-|module|mllvm$|fmodule|fdiagnostics|fopt-info|fdump).*")
_WITH_VALUE = ("-fp-model", "-tp", "-h", "-target", "--param")


@dataclass(frozen=True)
class Hazard:
    """One way in which a flag changes bits. Its Fortran reads the same in fixed and in free form."""

    c: str
    fortran: str
    remedies: tuple[str, ...]
    """For any compiler, mildest first. Those that one does not know fail the experiment."""
    effect: str
    routines: str = ""
    """It matters only to a program that calls one of these."""


def _subroutine(name: str, declarations: str, statement: str) -> str:
    lines = (
        f"subroutine {name}(n, a, b, c)",
        "integer n, i",
        declarations,
        "do i = 1, n",
        statement,
        "end do",
        "end",
    )
    return "".join(f"      {line}\n" for line in lines)


def _function(name: str, statement: str) -> str:
    arrays = "double *__restrict a, double *__restrict b, double *__restrict c"
    return f"void {name}(long n, {arrays}) {{ long i; for (i = 0; i < n; i++) {{ {statement} }} }}\n"


# In C++, math.h takes ten times as long to compile as a kernel.
_DECLARATIONS = '#ifdef __cplusplus\nextern "C"\n#endif\ndouble exp(double), pow(double, double);\n'
_REALS = "real(8) a(n), b(n), c(n)"
_MATMUL = Hazard(
    "",
    _subroutine("mm", "real(8) a(n, n), b(n, n), c(n, n)", "c = matmul(a, b)"),
    ("-finline-matmul-limit=0",),
    "MATMUL stays a call",
    r"_gfortran_matmul.*",
)
_HAZARDS = (
    Hazard(
        _function("fuse", "c[i] += a[i] * b[i];"),
        _subroutine("fuse", _REALS, "c(i) = c(i) + a(i) * b(i)"),
        ("-ffp-contract=off", "-no-fma", "-Mnofma"),
        "products are rounded before they are added",
    ),
    # gcc 12's vectoriser fuses complex products whatever -ffp-contract says, and AVX-512 brings its own FMA.
    Hazard(
        _function(
            "product",
            "c[2*i] = a[2*i]*b[2*i] - a[2*i+1]*b[2*i+1]; c[2*i+1] = a[2*i]*b[2*i+1] + a[2*i+1]*b[2*i];",
        ),
        _subroutine("times", "complex(8) a(n), b(n), c(n)", "c(i) = a(i) * b(i)"),
        ("-mno-fma", "-mno-fma -mno-fma4", "-mno-fma -mno-avx512f", "-fno-tree-slp-vectorize"),
        "complex products are not fused",
    ),
    # gfortran learns of libmvec from a header that only -nostdinc keeps out, along with its own modules.
    Hazard(
        _function("grow", "c[i] = exp(a[i]);"),
        _subroutine("grow", _REALS, "c(i) = exp(a(i))"),
        ("-nostdinc -fintrinsic-modules-path={finclude}", "-fveclib=none"),
        "exp, log, sin and their kin stay scalar",
        r"(?!_ZGV|__powi).*(sin|cos|tan|exp|log|pow|cbrt|erf|hypot).*",
    ),
    Hazard(
        _function("square", "c[i] = pow(a[i], 2);"),
        _subroutine("square", _REALS, "c(i) = a(i)**2d0") + _subroutine("fifth", _REALS, "c(i) = a(i)**5"),
        ("-fno-builtin-pow -fno-builtin-powf", "-fdisable-tree-powcabs", "-fdisable-tree-sincos"),
        "powers stay calls",
        r"powf?|__powi.*",
    ),
    Hazard(
        _function("root", "c[i] = pow(a[i], 0.5);"),
        "",
        ("-fno-builtin-pow -fno-builtin-powf",),
        "powers stay calls",
        r"powf?",
    ),
    _MATMUL,
)
REMEDY_FLAGS = frozenset(
    flag.partition("=")[0] for hazard in _HAZARDS for remedy in hazard.remedies for flag in remedy.split()
)
_REORDERING = (
    "double f(double a, double b) { return (a + b - b) / 3; }\n",
    "      real function f(a, b)\n      real a, b\n      f = (a + b - b) / 3\n      end\n",
)


@dataclass(frozen=True)
class ExactTwin:
    """What to add to some flags, so that they round as the build does without them."""

    flags: Flags = ()
    effects: tuple[str, ...] = ()


def arithmetic_options(call: CompilerCall) -> Flags:
    words = call.arguments
    return tuple(
        word
        for before, word in zip(("", *words), words, strict=False)
        if word in _WITH_VALUE
        or before in _WITH_VALUE
        or (
            _TELLING.fullmatch(word)
            and not _UNWANTED.fullmatch(word)
            and not before.startswith(("-X", "-mllvm"))
        )
    )


@cache
def _compiled(compiler: str, options: Flags, language: str, c: str, fortran: str) -> ObjectCode | None:
    name, text = {"c": ("kernel.c", c), "c++": ("kernel.cc", c), "fortran": ("kernel.f90", fortran)}[language]
    if not text:
        return None
    with tempfile.TemporaryDirectory(prefix="hotloop-probe-") as scratch:
        folder = Path(scratch)
        (folder / name).write_text(text if language == "fortran" else _DECLARATIONS + text)
        built = ask([compiler, *options, "-c", name, "-o", "kernel.o"], folder)
        return disassemble(folder / "kernel.o") if built.ok else None


def reorders(compiler: str, options: Flags, language: str) -> bool:
    """Whether the compiler treats floating-point numbers as real numbers, as with -ffast-math, and as Intel's
    do unasked. One that cannot show otherwise is taken to."""
    # A flag such as -ffast-math shows only in optimised code.
    is_optimised = any(option.startswith("-O") and option != "-O0" for option in options)
    code = _compiled(compiler, options if is_optimised else (*options, "-O1"), language, *_REORDERING)
    operations = (
        [each for function in code.functions.values() for each in function.operations.values()]
        if code
        else []
    )
    kinds = [operation.kind for operation in operations]
    return kinds.count(Arithmetic.ADD) < 2 or Arithmetic.DIVIDE not in kinds


def _behaviour(hazard: Hazard, compiler: str, language: str, options: Flags, added: Flags) -> Hashable:
    """Equal for options that treat the hazard's kernels alike. None if they do not compile."""
    code = _compiled(compiler, (*options, *added), language, hazard.c, hazard.fortran)
    # An inlined MATMUL keeps its call too, for large matrices.
    kinds = FUSED if not hazard.routines else frozenset(Arithmetic) if hazard is _MATMUL else CALLS
    return code and frozenset(
        (symbol, each.name if each.kind in CALLS else "")
        for symbol, function in code.functions.items()
        for each in function.operations.values()
        if each.kind in kinds
    )


def inlines_matmul(compiler: str, options: Flags, language: str) -> bool:
    code = _compiled(compiler, options, language, _MATMUL.c, _MATMUL.fortran)
    return code is not None and any(each.kind not in CALLS for each in code.operations)


def exact_twin(
    compiler: str,
    options: Flags,
    language: str,
    flags: Flags,
    used: Collection[FloatOperation],
    barred: Sequence[str] = (),
) -> ExactTwin:
    """`options` are the build's own, and `used` the operations in its code. No flag of `barred` is added.

    A twin makes a variant likely to pass `rounding_difference`, which still has the last word."""
    twin = ExactTwin()
    for hazard in _HAZARDS:
        if hazard.routines and not any(re.fullmatch(hazard.routines, each.name) for each in used):
            continue
        behaviour = partial(_behaviour, hazard, compiler, language, options)
        wanted = behaviour(())
        if wanted is None or behaviour((*flags, *twin.flags)) in (wanted, None):
            continue
        for remedy in hazard.remedies:
            words = tuple(word.replace("{finclude}", _module_folder(compiler)) for word in remedy.split())
            if set(words).isdisjoint(barred) and behaviour((*flags, *twin.flags, *words)) == wanted:
                twin = ExactTwin((*twin.flags, *words), (*twin.effects, hazard.effect))
                break
    return twin


@cache
def _module_folder(compiler: str) -> str:
    return ask([compiler, "-print-file-name=finclude"]).out.strip()
