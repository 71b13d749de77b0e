"""A script is a sequence of transforms, each at a place. It is the identity of a source change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

from hotloop.source.emit.edits import Edit
from hotloop.source.emit.files import routine_edits
from hotloop.source.ir.expressions import Literal, Variable
from hotloop.source.ir.loops import Bounds, Loop, Node, Routine
from hotloop.source.ir.ranges import INT
from hotloop.source.legality.guards import Guards, Test
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import PROVEN, Legality, Verdict, sentences, unproven, weakest
from hotloop.source.legality.versioning import versioned
from hotloop.source.refusal import RefusalError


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
    _guards: dict[int, Guards] = field(default_factory=dict)

    @staticmethod
    def at(site: Site, verdict: Verdict = PROVEN) -> Draft:
        return Draft(site, site.view, (), verdict, (site.node,), {id(site.node): site})

    def site(self, node: Node) -> Site:
        return self._sites.setdefault(id(node), Site(self.view, node))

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
        result = transform.apply(self.site(node))
        script = (*self.script, ScriptStep(transform, self.view.path_to(node), result.words))
        verdict = weakest([self.verdict, result.verdict])
        draft = Draft(self.root, result.view, script, verdict, result.made, _guards=self._guards)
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
        *path, at = self.root.view.path_to(self.root.node)
        old, new = (it.inside(tuple(path))[at:] for it in (self.root.view, self.view))
        while len(old) > 1 and old[-1] is new[-1]:
            old, new = old[:-1], new[:-1]
        return old, new

    @cached_property
    def _guard(self) -> Guards:
        old = self._stretches[0]
        if len(old) not in self._guards:
            alone = len(old) == 1 and isinstance(old[0], Loop)
            self._guards[len(old)] = Guards(
                self.root if alone else self.root.with_loop(once(old), instead=old)
            )
        return self._guards[len(old)]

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
            return self.view.routine
        old, new = self._stretches
        return self.view.spliced(
            new, versioned(self.root, self.tests, self.outcome.assumptions, new, old)
        ).routine

    @cached_property
    def is_printable(self) -> bool:
        try:
            return bool(self._unguarded_edits)
        except RefusalError:
            return False

    @cached_property
    def _unguarded_edits(self) -> list[Edit]:
        return routine_edits(self.view.origins, self.view.routine)

    @cached_property
    def edits(self) -> list[Edit]:
        return routine_edits(self.view.origins, self.routine) if self.tests else self._unguarded_edits


def once(nodes: tuple[Node, ...]) -> Loop:
    """The dependence test compares the iterations of one nest, so neighbours go into a loop that runs once."""
    zero, one = Literal(0, INT), Literal(1, INT)
    bounds = Bounds(Variable("", "once", INT), zero, "<", one, one, declares=True)
    return Loop(bounds, nodes, nodes[0].span.anchor, replace(nodes[0].span.anchor, editable=True))
