"""A script is a sequence of transforms, each at a place. It is the identity of a source change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

from hotloop.source.emit.edits import Edit
from hotloop.source.emit.files import FileEdits, routine_edits
from hotloop.source.ir.expressions import Literal, Span, Variable
from hotloop.source.ir.loops import Bounds, Loop, Node, Routine
from hotloop.source.ir.ranges import INT
from hotloop.source.legality.runtime_tests.guards import Guards, Test
from hotloop.source.legality.runtime_tests.versioning import versioned
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import PROVEN, Legality, Verdict, sentences, unproven, weakest
from hotloop.source.refusal import RefusalError

_MOST_STEPS = 100


@dataclass(frozen=True)
class Rewritten:
    view: RoutineView
    """The changed routine, in the changed program."""
    verdict: Verdict
    words: str
    """What was done, after the transform's verb."""
    made: tuple[Node, ...]
    """The statements at which later steps may go on, in an order that the transform states."""


@dataclass(frozen=True)
class Transform(ABC):
    """Its fields are its arguments."""

    verb: ClassVar[str]
    """Starts its part of a title."""
    stored_as: ClassVar[str] = ""
    """Its name in results, journals and evidence, where that is not its verb."""

    @property
    def step_name(self) -> str:
        return self.stored_as or self.verb or type(self).__name__.lower()

    @property
    def figures(self) -> str:
        """Those of its arguments that evidence keeps. They must name nothing in the source."""
        return ""

    @abstractmethod
    def apply(self, site: Site) -> Rewritten:
        """Raises `RefusalError` unless every result is kept, at least under what the verdict assumes."""


def replaced(site: Site, new: tuple[Node, ...], verdict: Verdict, words: str = "") -> Rewritten:
    """With these statements in the place of the site's."""
    return Rewritten(site.view.spliced((site.node,), new), verdict, words, new)


@dataclass(frozen=True)
class ScriptStep:
    transform: Transform
    path: tuple[int, ...]
    """Its place in the routine as the steps before have left it."""
    words: str = field(compare=False)
    routine: str = ""
    """The name of that routine, if it is not the one in which the script starts."""


Script = tuple[ScriptStep, ...]


def title_of(script: Script) -> str:
    """Steps with one verb are named together, where the first of them is."""
    by_verb: dict[str, dict[str, None]] = {}
    for step in script:
        by_verb.setdefault(step.transform.verb, {})[step.words] = None
    return " + ".join(
        verb + "".join(words)
        if len(words) == 1
        else f"{verb}{','.join(words)}"
        if verb == "unroll-and-jam"
        else " + ".join(verb + it for it in words)
        for verb, words in by_verb.items()
    )


@dataclass(frozen=True, eq=False)
class Draft:
    """A script as far as it has come. Drafts that start alike share their work."""

    root: Site
    """Where it starts. That is where the patch tests what any of its steps assumes."""
    view: RoutineView
    script: Script = ()
    verdict: Verdict = PROVEN
    made: tuple[Node, ...] = ()
    _sites: dict[int, Site] = field(default_factory=dict)
    _next: dict[tuple[Transform, int], Draft | RefusalError] = field(default_factory=dict)
    _guards: dict[tuple[int, int], Guards] = field(default_factory=dict)

    @staticmethod
    def at(site: Site, verdict: Verdict = PROVEN) -> Draft:
        return Draft(site, site.view, (), verdict, (site.node,), {id(site.node): site})

    def site(self, node: Node) -> Site:
        return self._sites.setdefault(id(node), Site(self.view, node))

    def visiting(self, view: RoutineView) -> Draft:
        """The same script, to go on in the routine of this view. `made` is that routine as a whole."""
        there = self.view.back_in(view)
        return Draft(self.root, there, self.script, self.verdict, (there.whole,), _guards=self._guards)

    @cached_property
    def _home(self) -> RoutineView:
        return self.view.back_in(self.root.view)

    def then(self, transform: Transform, node: Node | None = None) -> Draft:
        """At `node`, or else at the first statement that the last step made. Raises `RefusalError`."""
        node = node or self.made[0]
        if (transform, id(node)) not in self._next:
            try:
                self._next[transform, id(node)] = self._applied(transform, node)
            except RefusalError as refusal:
                self._next[transform, id(node)] = refusal
        found = self._next[transform, id(node)]
        if isinstance(found, RefusalError):
            raise RefusalError(*found.args)
        return found

    def tried(self, transform: Transform, node: Node | None = None) -> Draft | None:
        """For a step that the script can do without. None unless it is sound, and can be written."""
        try:
            draft = self.then(transform, node)
            return draft if draft.verdict.sound and draft.is_printable else None
        except RefusalError:
            return None

    def _applied(self, transform: Transform, node: Node) -> Draft:
        if not self.view.allowances.has_time():
            raise RefusalError("there was no time to analyse it")
        if len(self.script) >= _MOST_STEPS:
            raise RefusalError(f"it would take more than {_MOST_STEPS} steps")
        result = transform.apply(self.site(node))
        away = self.view.routine.name if self.view is not self._home else ""
        script = (*self.script, ScriptStep(transform, self.view.path_to(node), result.words, away))
        verdict = weakest([self.verdict, result.verdict])
        if away and result.verdict.assumptions:
            doubt = f"it needs that {sentences(result.verdict.assumptions)[0]}, which is not tested in {away}"
            verdict = weakest([verdict, unproven(doubt)])
        return self._next_draft(result.view, script, verdict, result.made)

    def at_home(self) -> Draft:
        """The same script, to go on in the routine in which it starts."""
        return self if self.view is self._home else self.visiting(self.root.view)

    def followed_by(self, later: Draft) -> Draft:
        """`later` starts at one of the `new_statements`. One guard tests what either assumes."""
        verdict = weakest([self.verdict, later.verdict])
        return self._next_draft(later.view, (*self.script, *later.script), verdict, later.made)

    @property
    def new_statements(self) -> tuple[Node, ...]:
        """Those that stand in the place of the ones that it changed, in the routine in which it starts."""
        return self._stretches[1]

    @property
    def extent(self) -> Span:
        """Of the neighbouring statements that it changed, from the one at which it starts."""
        if self.root.view.is_whole(self.root.node):
            return self.root.node.span
        last = self._stretches[0][-1].span
        return replace(self.root.node.span, end=last.end, end_line=last.end_line)

    def _next_draft(
        self, view: RoutineView, script: Script, verdict: Verdict, made: tuple[Node, ...]
    ) -> Draft:
        draft = Draft(self.root, view, script, verdict, made, _guards=self._guards)
        for assumption in verdict.assumptions if verdict.sound else ():
            try:
                draft._guard.tests(assumption)
            except RefusalError as why:
                doubt = f"it needs that {sentences([assumption])[0]}, and the patch cannot test that: {why}"
                return replace(draft, verdict=replace(unproven(doubt), reorders=verdict.reorders))
        return draft

    @cached_property
    def _stretches(self) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
        """The statements from the root on that are gone, and those that stand in their place."""
        pairs = zip(self.root.view.routine.body, self._home.routine.body, strict=False)
        first_change = next((n for n, (a, b) in enumerate(pairs) if a is not b), 0)
        *path, at = self.root.view.path_to(self.root.node) or (first_change,)
        old, new = (it.inside(tuple(path))[at:] for it in (self.root.view, self._home))
        while len(old) > 1 and new and old[-1] is new[-1]:
            old, new = old[:-1], new[:-1]
        return old, new

    @cached_property
    def _guarded(self) -> Site:
        """The statement before which the tests go."""
        first = self._stretches[0][0]
        return self.root if first is self.root.node else Site(self.root.view, first)

    @cached_property
    def _guard(self) -> Guards:
        old, site = self._stretches[0], self._guarded
        key = id(old[0]), len(old)
        if key not in self._guards:
            alone = len(old) == 1 and isinstance(old[0], Loop)
            self._guards[key] = Guards(site if alone else site.with_loop(once(old), instead=old))
        return self._guards[key]

    @cached_property
    def tests(self) -> list[Test]:
        assumptions = self.verdict.assumptions if self.verdict.sound else ()
        return [test for it in assumptions for test in self._guard.tests(it)]

    @cached_property
    def outcome(self) -> Verdict:
        """Without the assumptions that the code before the nest settles."""
        kept = tuple(it for it in self.verdict.assumptions if self.verdict.sound and self._guard.tests(it))
        legality = Legality.PROVEN if self.verdict.sound and not kept else self.verdict.legality
        return replace(self.verdict, legality=legality, assumptions=kept)

    @cached_property
    def routine(self) -> Routine:
        """With its guard, and the old code for when that fails."""
        if not self.tests:
            return self._home.routine
        old, new = self._stretches
        return self._home.spliced(
            new, versioned(self._guarded, self.tests, self.outcome.assumptions, new, old)
        ).routine

    @cached_property
    def is_printable(self) -> bool:
        try:
            return any([self._unguarded_edits, self._further])
        except RefusalError:
            return False

    @cached_property
    def _unguarded_edits(self) -> list[Edit]:
        return routine_edits(self._home.origins, self._home.routine)

    @cached_property
    def edits(self) -> list[Edit]:
        """Those in the file in which it starts."""
        own = routine_edits(self._home.origins, self.routine) if self.tests else self._unguarded_edits
        return list(dict.fromkeys([*own, *self._further.get(self._home.source.file, ())]))

    @cached_property
    def elsewhere(self) -> tuple[FileEdits, ...]:
        """The edits in other files."""
        source = self._home.source
        return tuple(
            FileEdits(file, tuple(dict.fromkeys(edits)), self.view.program.file(file, source.language))
            for file, edits in sorted(self._further.items())
            if file != source.file
        )

    @cached_property
    def others(self) -> tuple[RoutineView, ...]:
        """The routines that it changes besides the one in which it starts."""
        home = self._home.reading, self._home.number
        return tuple(self.view.of(*it) for it in sorted(self.view.changed - {home}))

    @cached_property
    def _further(self) -> dict[str, list[Edit]]:
        """By file, all edits but those to the body in which it starts."""
        found: dict[str, list[Edit]] = {}
        for view in self.others:
            edits = routine_edits(view.origins, view.routine)
            _require_every_reading(view, edits)
            found.setdefault(view.source.file, []).extend(edits)
        for file, edit in self.view.outside:
            found.setdefault(file, []).append(edit)
        return {file: edits for file, edits in found.items() if edits}


def _require_every_reading(view: RoutineView, edits: list[Edit]) -> None:
    """A routine's text may be read in several ways, and a change was checked only for those that it changed."""
    read = view.origins.routine
    for other in view.routines(lambda it: it.span == read.span):
        differs = other.source.file == view.source.file and other.origins.routine != read
        if differs and routine_edits(other.origins, other.routine) != edits:
            raise RefusalError(f"the ways in which {read.name} is compiled need different changes")


def once(nodes: tuple[Node, ...]) -> Loop:
    """The dependence test compares the iterations of one nest, so neighbours go into a loop that runs once."""
    zero, one = Literal(0, INT), Literal(1, INT)
    bounds = Bounds(Variable("", "once", INT), zero, "<", one, one, declares=True)
    return Loop(bounds, nodes, nodes[0].span.anchor, replace(nodes[0].span.anchor, editable=True))
