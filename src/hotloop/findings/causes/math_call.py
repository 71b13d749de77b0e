"""Time in `pow` and its kin."""

from hotloop.findings.library import LibraryWork
from hotloop.results.profiling.findings import Cause


def _libm(names: str) -> str:
    return rf"(_ZGV\w+_|__)?({names})[fl]?(_finite|_fma|_avx2?|_sse2)?"


MATHEMATICS = (
    LibraryWork(
        Cause.MATH_CALL,
        _libm("c?pow") + r"|__powi[sdx]f2|_gfortran_pow_\w+|_FortranAc?[zq]?powi",
        "raising to powers with `pow`",
        "Multiply where the exponent is a small whole number, and use `sqrt` or `cbrt` for halves and thirds. "
        "Move a call whose arguments do not change out of the loop. Multiplying can change the last bit.",
        frozenset({"powers", "hoist", "tabulate", "remember"}),
    ),
    LibraryWork(
        Cause.MATH_CALL,
        _libm(
            "floor|ceil|l{0,2}round|l{0,2}rint|nearbyint|trunc|fmin|fmax|fma|fmod|remainder|modf|ldexp|frexp"
        ),
        "calling the library to round, compare or take remainders",
        "Most of these are one instruction with `-march=native`. For `fmin` and `fmax` write a comparison if no "
        "NaN can occur, and for `fmod` subtract the period.",
    ),
    LibraryWork(
        Cause.MATH_CALL,
        _libm(
            "c?(exp|log|sqrt|a?(sin|cos|tan)h?)|exp(2|10|m1)|log(2|10|1p)|sincos|atan2|cbrt|hypot|cabs|carg"
            "|erfc?|[tl]gamma|[jy][01n]"
        ),
        "in elementary functions",
        "Move calls whose arguments do not change out of the loop, and keep values that recur in a table. "
        "Otherwise give the calls a loop of their own, where vector versions can serve if rounding may change.",
        frozenset({"hoist", "tabulate", "remember", "vector-functions", "compact"}),
    ),
    LibraryWork(
        Cause.MATH_CALL,
        r"[delm]?rand(om|48|_r)?|_gfortran_a?random_r\d+|_FortranARandomNumber|gsl_r(ng|an)_\w+"
        r"|std::(mersenne_twister_engine|\w+_distribution|random_device)::.*",
        "drawing random numbers",
        "Seed one generator for each thread, once, and draw a whole array at a time.",
    ),
    LibraryWork(
        Cause.MATH_CALL,
        r"_gfortran_matmul_\w+|_FortranAMatmul\w*|(cblas_|LAPACKE_)\w+|fftwf?_\w+"
        r"|[sdcz](ge|sy|he|tr|po|gb)(mm|mv|sv|sm|r|rk|tr[fis]|qrf|ev[dr]?|svd)_|[sdcz](axpy|dot[cu]?|nrm2|scal)_",
        "in linear algebra or Fourier transforms of a library",
        "Link a tuned library, such as OpenBLAS, and call it on few large problems. Plan a transform once. "
        "Write out a product of very small matrices as loops.",
    ),
)
