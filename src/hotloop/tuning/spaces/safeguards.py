"""What goes with a flag so that the program keeps its meaning and its bits: the flag's exact twin."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.lab.compiling.calls import CompilerCall
from hotloop.lab.rounding.experiments import ExactTwin, arithmetic_options, exact_twin
from hotloop.lab.rounding.instructions import Operation
from hotloop.lab.toolchain.identity import identify, source_language
from hotloop.lab.toolchain.probes import accepted
from hotloop.tuning.spaces.flag_table import ROUNDING, Candidate, level_of
from hotloop.tuning.spaces.hot_calls import HotSource

# Code that has only been built without these assumptions may break them, and only on some inputs. Each flag
# takes one back, unless the build has its own say on it.
_ASSUMPTIONS = {
    "-fwrapv": ("-fwrapv", "-fno-wrapv", "-ftrapv", "-fstrict-overflow", "-fno-strict-overflow"),
    "-fno-strict-aliasing": ("-fno-strict-aliasing", "-fstrict-aliasing"),
    "-fno-aggressive-loop-optimizations": ("-fno-aggressive-loop-optimizations",),
}
_UNASSUMING = "integer overflow, aliasing and array bounds work as they do without optimisation"


def safeguarded(
    candidate: Candidate, sources: Sequence[HotSource], used: frozenset[Operation], *, tolerance: bool
) -> Iterator[Candidate]:
    """The forms in which to offer a candidate. `used` has the operations in the original's code."""
    row = candidate.row
    served = [source for source in sources if candidate.suits(identify(source.call.compiler))]
    if row.promise_from:
        candidate = _with(candidate, {source: _guards(source.call) for source in served}, sources)
    twins = {source: _twin(candidate, source, used) for source in served if row.may_round}
    if not any(twin.flags for twin in twins.values()):
        yield candidate
        return
    exact = _with(candidate, twins, sources)
    if tolerance:
        yield replace(candidate, promise=1.2 * candidate.promise, caveats=(*candidate.caveats, ROUNDING))
    elif row.mostly_exact:
        yield candidate
    yield replace(exact, promise=exact.promise / 3) if tolerance or row.mostly_exact else exact


def _guards(call: CompilerCall) -> ExactTwin:
    compiler = identify(call.compiler)
    if level_of(call.options, compiler) not in ("O0", "O1"):
        return ExactTwin()
    wanted: list[tuple[str, ...]] = [
        (flag,) for flag, own in _ASSUMPTIONS.items() if set(own).isdisjoint(call.options)
    ]
    taken = accepted(compiler, wanted)
    flags = tuple(flag for (flag,) in wanted if (flag,) in taken)
    return ExactTwin(flags, (_UNASSUMING,) if flags else ())


def _twin(candidate: Candidate, source: HotSource, used: frozenset[Operation]) -> ExactTwin:
    compiler, options = source.call.compiler, arithmetic_options(source.call)
    language = source_language(source.file) or "c"
    if candidate.row.needs == "native" and level_of(source.call.options, identify(compiler)) != "O3":
        # It may be chosen together with a higher level, where more is vectorised and fused.
        options = (*options, "-O3", *exact_twin(compiler, options, language, ("-O3",), used).flags)
    return exact_twin(compiler, options, language, candidate.flags, used, candidate.row.never_with.split())


def _with(
    candidate: Candidate, twins: Mapping[HotSource, ExactTwin], sources: Sequence[HotSource]
) -> Candidate:
    """A flag goes to the whole build if every source needs it, or else to a language, or else to files."""
    flags = {source: twins[source].flags if source in twins else () for source in sources}
    added = dict(candidate.added)
    for flag in dict.fromkeys(flag for own in flags.values() for flag in own):
        needing = [source for source in sources if flag in flags[source]]
        others = {Path(source.file).suffix for source in sources if flag not in flags[source]}
        for ending in {
            "" if not others else source.ending if suffix in others else suffix
            for source in needing
            for suffix in [Path(source.file).suffix]
        }:
            added[ending] = (*added.get(ending, ()), flag)
    effects = dict.fromkeys(effect for twin in twins.values() for effect in twin.effects)
    return replace(candidate, added=tuple(sorted(added.items())), effects=(*candidate.effects, *effects))
