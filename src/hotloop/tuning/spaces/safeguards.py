"""What goes with a flag so that the program keeps its meaning and its bits: the flag's exact twin."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.rounding.experiments import REMEDY_FLAGS, ExactTwin, arithmetic_options, exact_twin
from hotloop.lab.rounding.instructions import FloatOperation, disassemble
from hotloop.lab.toolchain.identity import identify, source_language
from hotloop.lab.toolchain.probes import accepted
from hotloop.tuning.spaces.flag_table import ROUNDING, FlagCandidate, level_of
from hotloop.tuning.spaces.hot_calls import HotSource

# Code that has only been built without an assumption may break it, and only on some inputs. Each flag takes one
# back: at the levels that did not make it, unless one of the build's own options has a say on it.
_ASSUMPTIONS = {
    "-fwrapv": (("O0",), r"-f(no-)?(wrapv|strict-overflow)|-ftrapv", "signed overflow still wraps"),
    "-fno-strict-aliasing": (
        ("O0", "O1"),
        r"-f(no-)?strict-aliasing",
        "pointers of any type may still alias",
    ),
    "-fno-aggressive-loop-optimizations": (
        ("O0",),
        r"-f(no-)?aggressive-loop-optimizations",
        "loops may still run past a declared bound",
    ),
}
_NARROW = "-mno-avx"


def safeguarded(
    candidate: FlagCandidate,
    sources: Sequence[HotSource],
    used: frozenset[FloatOperation],
    *,
    tolerance: bool,
) -> Iterator[FlagCandidate]:
    """The forms in which to offer a candidate. `used` has the operations in the original's code."""
    row = candidate.row
    served = [source for source in sources if candidate.suits(identify(source.call.compiler))]
    if row.prior_gain_from:
        candidate = _with(candidate, {source: _guards(source.call) for source in served}, sources)
    if row.needs == "native" and not tolerance and any(map(_is_narrow_vector_call, used)):
        candidate = _with(candidate, {source: _narrow(source.call) for source in served}, sources)
    twins = {source: _twin(candidate, source, used) for source in served if row.may_round}
    if not any(twin.flags for twin in twins.values()):
        yield candidate
        return
    exact = _with(candidate, twins, sources)
    if tolerance:
        yield replace(
            candidate, prior_gain=1.2 * candidate.prior_gain, caveats=(*candidate.caveats, ROUNDING)
        )
    elif row.mostly_exact:
        yield candidate
    yield replace(exact, prior_gain=exact.prior_gain / 3) if tolerance or row.mostly_exact else exact


def without_safeguards(title: str) -> str:
    """A flag's name in any program. Whether it fuses stays part of it, since that changes what it gains."""
    first, *rest = title.split(" ")
    added = (REMEDY_FLAGS | {*_ASSUMPTIONS, _NARROW}) - {"-ffp-contract"}
    return " ".join([first, *(flag for flag in rest if flag.partition("=")[0] not in added)])


def _guards(call: CompilerCall) -> ExactTwin:
    compiler = identify(call.compiler)
    wanted = {
        flag: effect
        for flag, (levels, own, effect) in _ASSUMPTIONS.items()
        if level_of(call.options, compiler) in levels
        and not any(re.fullmatch(own, word) for word in call.options)
    }
    taken = accepted(compiler, [(flag,) for flag in wanted]) if wanted else frozenset()
    flags = tuple(flag for flag in wanted if (flag,) in taken)
    return ExactTwin(flags, tuple(wanted[flag] for flag in flags))


def _is_narrow_vector_call(operation: FloatOperation) -> bool:
    return operation.name.startswith("_ZGVb")


def _narrow(call: CompilerCall) -> ExactTwin:
    """With AVX, gcc calls other routines of libmvec, whatever vector width it is told to prefer."""
    if not (call.output and call.output.is_file()):
        return ExactTwin()
    if not any(map(_is_narrow_vector_call, disassemble(call.output).operations)):
        return ExactTwin()
    return ExactTwin((_NARROW,), ("files that call vector maths do without AVX",))


def _twin(candidate: FlagCandidate, source: HotSource, used: frozenset[FloatOperation]) -> ExactTwin:
    compiler, options = source.call.compiler, arithmetic_options(source.call)
    language = source_language(source.file) or "c"
    if candidate.row.needs == "native" and level_of(source.call.options, identify(compiler)) != "O3":
        # It may be chosen together with a higher level, where more is vectorised and fused.
        options = (*options, "-O3", *exact_twin(compiler, options, language, ("-O3",), used).flags)
    return exact_twin(compiler, options, language, candidate.flags, used, candidate.row.never_with.split())


def _with(
    candidate: FlagCandidate, twins: Mapping[HotSource, ExactTwin], sources: Sequence[HotSource]
) -> FlagCandidate:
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
