"""What stands against any change to the order of a loop's iterations, whatever its dependences."""

import textwrap
from collections.abc import Iterator
from functools import lru_cache

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.ir.expressions import Call
from hotloop.source.ir.loops import Loop, walk
from hotloop.source.nests import counted, loose_jumps
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused, unproven, weakest

_HINTS = {"simd", "unroll"}


@lru_cache(maxsize=8)
def obstacles(site: Site) -> Verdict:
    return weakest(_obstacles(site))


def _obstacles(site: Site) -> Iterator[Verdict]:
    loop = site.loop
    if not counted(loop, site.flow):
        yield refused("it is not a counted loop")
    if not loop.header.editable:
        yield refused("a macro writes the loop's header")
    for jump in loose_jumps(loop.body):
        if jump.kind != "continue":
            yield refused(f"the {jump.kind} at line {jump.span.line} may leave or enter the loop")
    for directive in openmp.inside(loop.body):
        if directive.family in ("omp", "acc") and not _HINTS.issuperset(directive.words):
            name = " ".join((directive.family, *directive.words))
            yield refused(f"it holds `{name}` at line {directive.span.line}")
    for mention in mentions(loop.body):
        if mention.reference.type.volatile:
            yield refused(f"{mention.reference.variable.name} is volatile or atomic")
    for call in calls((loop,)):
        if isinstance(call, Call) and call.exits:
            yield refused(f"{call.name} may stop the program")
        if call.effects is None:
            line = f" at line {call.span.line}" if call.span else ""
            what = call.name if isinstance(call, Call) else f"`{textwrap.shorten(call.text, 90)}`"
            doubt = call.doubt
            because = f", because {doubt.reason}{': ' * bool(doubt.remedy)}{doubt.remedy}" if doubt else ""
            yield unproven(f"the effects of {what}{line} are not known{because}")
            break
    counter = site.analysis.counter(loop)
    if not counter.sign or counter.varies:
        yield refused("its bounds or step may change while it runs")


def indices_die(site: Site, moved: list[Loop]) -> Iterator[Verdict]:
    """No index may be read after the nest, and that of a moved loop not after that loop either."""
    private = site.names(site.worksharing, "private") if site.worksharing else set()
    for loop in walk((site.loop,)):
        if isinstance(loop, Loop) and loop.bounds and not (loop.bounds.declares or loop.implicit):
            index, within = loop.bounds.index, any(loop is it for it in moved)
            if site.worksharing and (loop is site.loop or index.name in private):
                lives = within and any(use.place.variable is index for use in site.analysis.uses)
            elif index.key in site.analysis.declared and not within:
                lives = False
            else:
                lives = site.flow.read_after(index, loop if within else site.loop)
            if lives:
                yield refused(f"the index {index.name} may be read after its loop")
