"""Works out running counters from the indices: `out[k++]` becomes `out[k + i * n + j]`."""

from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.counters import RunningCounter, increments, running_counters
from hotloop.source.ir.editing import read_of, substituted, with_value
from hotloop.source.ir.expressions import Expression, Opaque, Operation
from hotloop.source.ir.loops import Arm, Assign, Branch, Loop, Node
from hotloop.source.ir.ranges import TRUTH, Linear, combined
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class SubstituteCounter(Transform):
    """Makes the loop, then the statement that gives the counter its last value, if that is read."""

    verb = "substitute"
    counter: str

    def apply(self, site: Site) -> Rewritten:
        found = (it for it in running_counters(site.loop, site.flow) if it.variable.name == self.counter)
        if (counter := next(found, None)) is None:
            raise RefusalError(f"{self.counter} does not move by the same amount in each iteration")
        verdict = required([preconditions(site)])
        inner = counter.loops[-1]
        body = _without_increments(counter)
        if not body:
            raise RefusalError(f"the loop does nothing but move {self.counter}")
        loop: Loop = substituted(site.loop, lambda it: replace(inner, body=body) if it is inner else None)
        last = [_last_value(site, counter)] if site.flow.read_after(counter.variable, site.loop) else []
        return replaced(site, (loop, *last), verdict, f" {self.counter}")


def _without_increments(counter: RunningCounter) -> tuple[Node, ...]:
    body, done = [], Linear()
    for node in counter.loops[-1].body:
        step = next((it for it in increments(node) if it.variable is counter.variable), None)
        if step is None:
            body.append(_with_counter(node, counter, counter.value(done)))
            continue
        if isinstance(part := step.part, Opaque):
            body.append(_with_part(node, part, counter.value(done + part.increment * part.prefix)))
        done += step.amount
    return tuple(body)


def _with_counter(node: Node, counter: RunningCounter, value: Expression) -> Node:
    return with_value(node, counter.variable, lambda _: value)


def _with_part(node: Node, part: Opaque, value: Expression) -> Node:
    return substituted(node, lambda it: value if it is part else None)


def _last_value(site: Site, counter: RunningCounter) -> Node:
    span, own = site.loop.span.anchor, read_of(counter.variable)
    entered = (
        Operation(it.bounds.comparison, (it.bounds.first, it.bounds.limit), TRUTH)
        for it in counter.loops
        if it.bounds
    )
    moved = Assign(own, combined("+", own, counter.scaled(*counter.trips)), span)
    return Branch((Arm(combined("&&", *entered), (moved,)),), span)
