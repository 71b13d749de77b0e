"""Which of the legal source changes a policy admits, and why it turns the others down."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

from hotloop.lab.toolchain.constructs import honours
from hotloop.results.changes import Change, Refusal
from hotloop.source.analysis.dependence.claims import sentences
from hotloop.source.compilation import Compilation
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import SourceFile
from hotloop.source.mutations import Allowances, Legality, Mutation, Reading, find_mutations

_RESHAPING = {
    "interchange",
    "tile",
    "distribute",
    "fuse",
    "unroll-and-jam",
    "scalar-replacement",
    "restrict",
    "expand",
    "split",
    "skew",
}
_IN_BOTH = {"tile", "parallelize", "schedule", "nowait", "merge"}


@dataclass(frozen=True)
class SourcePolicy:
    spaces: frozenset[str]
    """Of `openmp` and `loops`."""
    trust_tests: bool = False
    proven_only: bool = False
    reorder: bool = False
    allow_parallel: bool = False
    modernize: bool = False

    def covers(self, kind: str, title: str = "") -> bool:
        if kind in _IN_BOTH and "+" not in title:
            return bool(self.spaces & {"openmp", "loops"})
        return ("loops" if kind in _RESHAPING else "openmp") in self.spaces

    def objection(self, mutation: Mutation) -> str:
        """Empty if it admits the change."""
        if mutation.legality is Legality.UNPROVEN and (self.proven_only or not self.trust_tests):
            return f"not proven: {mutation.doubt}"
        if mutation.facts and self.proven_only:
            return f"not proven: it assumes that {mutation.facts[0].sentence}"
        return ""


@dataclass(frozen=True)
class Offers:
    mutations: tuple[Mutation, ...]
    refusals: tuple[Refusal, ...]

    def given(self, findings: Mapping[str, bool], is_complete: bool) -> Offers:
        def objection(mutation: Mutation) -> str:
            for fact in sorted(mutation.facts, key=lambda fact: fact.id not in findings):
                if findings.get(fact.id) is False:
                    return f"it assumes that {fact.sentence}, which a run showed to be false"
                if is_complete and fact.id not in findings and mutation.legality is Legality.ASSUMED:
                    return f"it assumes that {fact.sentence}, which the run could not confirm"
            return ""

        return _sifted(self.mutations, self.refusals, objection)


def _sifted(
    mutations: Iterable[Mutation], refusals: Iterable[Refusal], objection: Callable[[Mutation], str]
) -> Offers:
    kept, declined = [], list(refusals)
    for mutation in mutations:
        if reason := objection(mutation):
            declined.append(Refusal(mutation.kind, reason, mutation.file, mutation.line))
        else:
            kept.append(mutation)
    declined.sort(key=lambda it: (it.file or "", it.line or 0))
    return Offers(tuple(kept), tuple(dict.fromkeys(declined)))


def offers_for(
    files: Sequence[SourceFile],
    compilations: Mapping[str, Sequence[Compilation]],
    policy: SourcePolicy,
    wanted: Callable[[str, Span], bool] = lambda _file, _span: True,
) -> Offers:
    by_file: dict[str, list[SourceFile]] = defaultdict(list)
    for source in files:
        by_file[source.file].append(source)
    allowances = Allowances(policy.reorder, policy.allow_parallel, policy.modernize, _probe)
    mutations: list[Mutation] = []
    refusals: list[Refusal] = []
    for file, sources in sorted(by_file.items()):
        found = find_mutations(
            _readings(sources, compilations.get(file, ())), allowances, partial(wanted, file)
        )
        # Tiles of one loop change no order. The MUPPET paper has them, and so does its mode here.
        useful = (it for it in found.mutations if policy.trust_tests or it.kind != "tile" or "×" in it.title)
        mutations += [it for it in useful if policy.covers(it.kind, it.title)]
        refusals += [
            Refusal(it.kind, it.reason, it.file, it.line) for it in found.refused if policy.covers(it.kind)
        ]
    return _sifted(mutations, refusals, policy.objection)


@cache
def _probe(call: Compilation, construct: str, fortran: bool) -> bool:
    return honours(call.compiler, call.options, construct, fortran=fortran)


def _readings(sources: list[SourceFile], calls: Sequence[Compilation]) -> list[Reading]:
    if len(calls) == len(sources):
        return list(map(Reading, sources, calls))
    return [Reading(source, call) for source in sources for call in calls or (None,)]


def change_of(mutation: Mutation) -> Change:
    caveats = [f"assumes that {sentence}" for sentence in sentences(mutation.facts)]
    if mutation.legality is Legality.UNPROVEN:
        caveats.append(f"only the output check vouches for it: {mutation.doubt}")
    if mutation.reorders:
        caveats.append("reorders floating-point arithmetic")
    place = mutation.file, mutation.line, mutation.loop
    return Change(
        mutation.kind, mutation.title, mutation.reason, *place, mutation.legality.value, tuple(caveats)
    )
