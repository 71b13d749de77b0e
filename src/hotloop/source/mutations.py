"""A change to the source, ready to be made: its script, its legality and its edits."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from hotloop.source.emit.edits import Edit
from hotloop.source.emit.files import FileEdits
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Routine
from hotloop.source.legality.sites import RoutineView
from hotloop.source.legality.verdicts import Legality, sentences, weakest
from hotloop.source.scripts import Draft, Script, title_of
from hotloop.source.transforms.threads.unroll import Unroll

_NEVER_INSIDE = {
    ("collapse", "simd"),
    ("parallelize", "parallelize"),
    ("fuse", "firstprivate"),
    ("fixed", "firstprivate"),
}
"""Pairs of kinds, the outer first, beyond what their claims rule out."""
_SHARES_CLAIMS = "reference"
"""Changes of this kind to one routine are the same, whichever caller they start at."""


@dataclass(frozen=True)
class Meant:
    """What the edits are to read back as, in one reading."""

    view: RoutineView
    """The routine before the change."""
    routine: Routine


@dataclass(frozen=True)
class Mutation:
    kind: str
    reason: str
    file: str
    line: int
    """Of the outermost loop that it changes or governs."""
    loop: str
    """That loop's id. Empty for a region that holds no loop."""
    scope: Span
    """The loop, the region, the routine or the statement at which it starts."""
    nest: Span
    """The outermost of the perfectly nested loops that the loop is one of, or else the statements that it changes."""
    gain: float
    """The fraction of the time in `scope` that it is expected to save. Negative if it looks slower."""
    claims: tuple[Span, ...]
    flags: tuple[str, ...]
    drafts: tuple[Draft, ...] = field(compare=False, repr=False)
    """One for each reading, all with the same edits."""
    of_routine: bool = False
    """It was found by looking at a routine as a whole."""
    saves: tuple[Span, ...] = ()
    """The lines of whose time `gain` is a fraction, if they are not those of `scope`."""

    # These follow from the drafts. They are fields because they tell one change from another.
    script: Script = field(init=False)
    legality: Legality = field(init=False)
    doubt: str = field(init=False)
    """Why it is unproven."""
    assumptions: tuple[str, ...] = field(init=False)
    """What the patch tests each time, as clauses."""
    reorders: bool = field(init=False)
    edits: tuple[Edit, ...] = field(init=False)
    """Those in `file`."""
    elsewhere: tuple[FileEdits, ...] = field(init=False)
    """Its edits in other files."""

    def __post_init__(self) -> None:
        first, verdict = self.drafts[0], weakest(it.outcome for it in self.drafts)
        vars(self).update(
            script=first.script,
            legality=verdict.legality,
            doubt=verdict.reason,
            assumptions=tuple(sentences(first.outcome.assumptions)),
            reorders=verdict.reorders,
            edits=tuple(first.edits),
            elsewhere=first.elsewhere,
        )

    @cached_property
    def meant(self) -> tuple[Meant, ...]:
        """First the routine in which it starts."""
        others = (Meant(it.root.view.back_in(view), view.routine) for it in self.drafts for view in it.others)
        return (*(Meant(it.root.view, it.routine) for it in self.drafts), *others)

    @property
    def files(self) -> tuple[FileEdits, ...]:
        """All its edits."""
        own = FileEdits(self.file, self.edits, self.meant[0].view.source)
        return (own,) * bool(self.edits) + self.elsewhere

    @cached_property
    def reaches_out(self) -> bool:
        """It edits text outside the routine in which it starts."""
        span = self.meant[0].routine.span
        return bool(self.elsewhere) or any(it.end < span.start or span.end < it.start for it in self.edits)

    @cached_property
    def _claimed(self) -> set[tuple[str, Span]]:
        """It claims the whole of each other routine whose statements it changes."""
        changed = {
            (it.view.source.file, it.routine.span) for it in self.meant if it.routine is not it.view.routine
        }
        changed -= {(self.file, self.meant[0].routine.span)} if self.claims or not self.of_routine else set()
        return {(self.file, it) for it in self.claims} | changed

    @property
    def title(self) -> str:
        return title_of(self.script)

    @property
    def verbs(self) -> tuple[str, ...]:
        """Those of its steps, each once."""
        return tuple(dict.fromkeys(step.transform.verb for step in self.script))

    @property
    def steps(self) -> dict[str, str]:
        """The figures of its transforms, by their names."""
        found: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
        for step in self.script:
            found[step.transform.step_name][step.transform.figures, step.words] = None
        return {name: "×".join(it for it, _ in own if it) for name, own in found.items()}

    @property
    def modernizes(self) -> bool:
        """It is a newer spelling of a directive that is there already."""
        first = self.script[0].transform
        return self.kind in ("atomic", "reduction", "nonmonotonic", "masked") or (
            isinstance(first, Unroll) and first.respells
        )

    @property
    def size(self) -> int:
        """The lines that it writes."""
        return sum(edit.text.count(b"\n") + 1 for it in self.files for edit in it.edits)

    def conflicts(self, other: "Mutation") -> bool:
        for outer, inner in ((self, other), (other, self)) if self.file == other.file else ():
            within = outer.scope.start <= inner.scope.start < outer.scope.end
            kinds = (inner.kind, *inner.verbs)
            if within and any((outer.kind, kind) in _NEVER_INSIDE for kind in kinds):
                return True
        if not self.kind == other.kind == _SHARES_CLAIMS and any(
            here == there and a.start < b.end and b.start < a.end
            for here, a in self._claimed
            for there, b in other._claimed
        ):
            return True
        shared = ((a, b) for a in self.files for b in other.files if a.file == b.file)
        return any(x.collides(y) for a, b in shared for x in a.edits for y in b.edits)
