"""What each thread, or SIMD lane, would have for itself: `errno`, the floating-point environment, its stack."""

from collections.abc import Iterator

from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.summaries import exits_of
from hotloop.source.ir.expressions import Call, Kind
from hotloop.source.ir.loops import Declare, Node, walk
from hotloop.source.legality.openmp.stack import local_fits_stack
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, unproven

_LARGEST_FRAME = 32 << 10
"""gfortran keeps larger local arrays in static memory unless it compiles for OpenMP."""
_ENVIRONMENT = frozenset(
    """fesetround fesetenv feupdateenv feenableexcept fetestexcept fegetexceptflag _mm_setcsr _mm_set_rounding_mode
    _mm_set_flush_zero_mode _mm_set_denormals_zero_mode ieee_set_rounding_mode ieee_set_underflow_mode
    ieee_set_halting_mode ieee_set_status ieee_get_flag""".split()  # noqa: SIM905
)
_NEVER_SET_ERRNO = {"fabs", "abs", "min", "max", "fmin", "fmax", "floor", "ceil", "copysign"}


def watches_arithmetic(site: Site) -> set[str]:
    """By what the program or its build may notice an operation whose result is not used."""
    words = site.view.program.words
    errno = "errno" in site.style.words or {"errno", "edom"} <= words or {"errno", "erange"} <= words
    traps = {it for it in site.style.options if it.startswith(("-ffpe-trap", "-fpe0", "-Ktrap", "-fp-trap"))}
    return {*["errno"] * (errno and not site.flow.fortran), *traps, *_ENVIRONMENT & words}


def side_by_side(site: Site, threads: bool) -> Iterator[Verdict]:
    """What stands against running iterations at once, on new threads or in SIMD lanes."""
    yield preconditions(site)
    body = site.loop.body
    for place in sorted(exits_of(body)):
        yield refused(f"it may stop the program at {place}, and only the first iteration to get there should")
    yield from on_another_thread(site, body) if threads else _errno(site, body)


def _errno(site: Site, body: tuple[Node, ...]) -> Iterator[Verdict]:
    called = [it for it in calls(body) if isinstance(it, Call)]
    for call in called if "errno" in watches_arithmetic(site) else ():
        if call.type.kind in (Kind.REAL, Kind.COMPLEX) and not _NEVER_SET_ERRNO & {call.name, call.name[:-1]}:
            yield refused(
                f"{call.name} may set errno, which the program reads and which each thread has for itself"
            )


def on_another_thread(site: Site, body: tuple[Node, ...]) -> Iterator[Verdict]:
    """What stands against another thread than the caller's running these statements."""
    yield from _errno(site, body)
    if any(it.reference.type.kind in (Kind.REAL, Kind.COMPLEX) for it in mentions(body)):
        for name in sorted(_ENVIRONMENT & site.view.program.words):
            yield refused(f"the program calls {name}, and each thread has its own floating-point environment")
    for call in calls(body):
        if isinstance(call, Call) and (call.stack is None or call.stack > _LARGEST_FRAME):
            yield unproven(f"the local arrays of {call.name} may be too large for a thread's stack")
    for node in walk(body):
        if isinstance(node, Declare) and (node.variable.type.kind is Kind.ARRAY or node.variable.shape):
            yield local_fits_stack(site, node.variable)
