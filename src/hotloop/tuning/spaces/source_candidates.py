"""Which of the legal source changes a policy admits, and why it turns the others down."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

from hotloop.lab.toolchain.constructs import honours
from hotloop.results.tuning.changes import Change, ChangeStep, Refusal
from hotloop.source.compilation import Compilation
from hotloop.source.enumeration import find_mutations
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import SourceFile
from hotloop.source.ir.program import Program, Reading, UnreadSources
from hotloop.source.legality.sites import Allowances
from hotloop.source.legality.verdicts import Legality
from hotloop.source.mutations import Mutation
from hotloop.source.verification import faults_of

_OF_OPENMP = {"collapse", "simd", "firstprivate", "atomic", "reduction", "unroll", "nonmonotonic", "masked"}
_IN_BOTH = {"tile", "parallelize", "schedule", "nowait", "merge"}
_BETWEEN_THREADS = {"schedule", "nowait"}


@dataclass(frozen=True)
class SourcePolicy:
    spaces: frozenset[str]
    """Of `openmp` and `loops`."""
    trust_tests: bool = False
    proven_only: bool = False
    reorder: bool = False
    allow_parallel: bool = False
    modernize: bool = False
    has_time: Callable[[], bool] = lambda: True
    has_one_thread: bool = False

    def covers(self, kind: str, steps: int = 1) -> bool:
        if kind in _IN_BOTH and steps == 1:
            return bool(self.spaces & {"openmp", "loops"})
        return ("openmp" if kind in _OF_OPENMP else "loops") in self.spaces

    def objection(self, mutation: Mutation) -> str:
        """Empty if it admits the change."""
        if mutation.legality is Legality.UNPROVEN and (self.proven_only or not self.trust_tests):
            return f"not proven: {mutation.doubt}"
        if mutation.assumptions and self.proven_only:
            return f"not proven: it assumes that {mutation.assumptions[0]}"
        if self.has_one_thread and mutation.kind in _BETWEEN_THREADS and not mutation.modernizes:
            return "the run has one thread, so it cannot show how threads should share the work"
        return ""


@dataclass(frozen=True)
class SourceCandidates:
    mutations: tuple[Mutation, ...]
    refusals: tuple[Refusal, ...]

    def read_back(self) -> SourceCandidates:
        """Without the changes whose text is not what their scripts made."""
        faults = faults_of(self.mutations)
        return _sifted(self.mutations, self.refusals, lambda it: faults.get(it, ""))


def _sifted(
    mutations: Iterable[Mutation], refusals: Iterable[Refusal], objection: Callable[[Mutation], str]
) -> SourceCandidates:
    kept, declined = [], list(refusals)
    for mutation in mutations:
        if reason := objection(mutation):
            declined.append(Refusal(mutation.kind, reason, mutation.file, mutation.line))
        else:
            kept.append(mutation)
    declined.sort(key=lambda it: (it.file or "", it.line or 0))
    return SourceCandidates(tuple(kept), tuple(dict.fromkeys(declined)))


def source_candidates_of(
    files: Sequence[SourceFile],
    compilations: Mapping[str, Sequence[Compilation]],
    policy: SourcePolicy,
    wanted: Callable[[str, Span], bool] = lambda _file, _span: True,
    unread: UnreadSources | None = None,
    share: Callable[[str, Span], float] = lambda _file, _span: 1.0,
) -> SourceCandidates:
    by_file: dict[str, list[SourceFile]] = defaultdict(list)
    for source in files:
        by_file[source.file].append(source)
    readings = (it for file, own in by_file.items() for it in _readings(own, compilations.get(file, ())))
    unread = unread or UnreadSources()
    program = Program(tuple(readings), unread.files, includers=unread.includers)
    # Tiles of one loop change no order. The MUPPET paper has them, and so does its mode here.
    allowances = Allowances(
        policy.reorder, policy.allow_parallel, policy.modernize, policy.trust_tests, _probe, policy.has_time
    )
    mutations: list[Mutation] = []
    refusals: list[Refusal] = []
    for file in by_file:
        found = find_mutations(program, file, allowances, partial(wanted, file), wanted)
        mutations += [it for it in found.mutations if policy.covers(it.kind, len(it.script))]
        refusals += [
            Refusal(it.kind, it.reason, it.file, it.line) for it in found.refused if policy.covers(it.kind)
        ]
    return _sifted(_each_once(mutations, share), refusals, policy.objection)


def _each_once(mutations: list[Mutation], share: Callable[[str, Span], float]) -> list[Mutation]:
    """Every hot caller offers to move a function to its header. The offer that saves most stands for all."""

    def saving(mutation: Mutation) -> float:
        return mutation.gain * sum(share(mutation.file, it) for it in mutation.saves or (mutation.scope,))

    moves = sorted((it for it in mutations if it.kind == "header"), key=saving, reverse=True)[::-1]
    best = {frozenset((own.file, edit) for own in it.files for edit in own.edits): id(it) for it in moves}
    return [it for it in mutations if it.kind != "header" or id(it) in best.values()]


@cache
def _probe(call: Compilation, construct: str, fortran: bool) -> bool:
    return honours(call.compiler, call.options, construct, fortran=fortran)


def _readings(sources: list[SourceFile], calls: Sequence[Compilation]) -> list[Reading]:
    if len(calls) == len(sources):
        return list(map(Reading, sources, calls))
    return [Reading(source, call) for source in sources for call in calls or (None,)]


def change_of(mutation: Mutation) -> Change:
    caveats = [f"assumes that {it}, which the patch tests each time" for it in mutation.assumptions]
    if mutation.legality is Legality.UNPROVEN:
        caveats.append(f"only the output check vouches for it: {mutation.doubt}")
    if mutation.reorders:
        caveats.append("reorders floating-point arithmetic")
    place = mutation.file, mutation.line, mutation.loop
    steps = tuple(ChangeStep(*it) for it in mutation.steps.items())
    about = mutation.kind, mutation.title, mutation.reason
    return Change(*about, *place, mutation.legality.value, tuple(caveats), steps=steps)
