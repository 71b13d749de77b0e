"""Finds the scalars and scratch arrays that start afresh in each iteration."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source import openmp
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.scratch import scratch_scope
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.analysis.nests import Run
from hotloop.source.ir.expressions import Kind, Variable
from hotloop.source.ir.loops import Loop


@dataclass(frozen=True, eq=False)
class Temporary:
    """A variable whose value never passes from one iteration of `loops` to another, nor out of them."""

    variable: Variable
    loops: tuple[Loop, ...]
    runs: tuple[Run, ...]
    declared: bool
    """Declared inside the nest."""


def temporaries_of(
    uses: list[Use], changed: set[str], root: Loop, flow: Flow, declared: dict[str, int]
) -> tuple[dict[Use, tuple[Loop, ...]], list[Temporary]]:
    """For each use of a temporary, the loops in each of whose iterations it starts afresh; and the temporaries."""
    scopes: dict[Use, tuple[Loop, ...]] = {}
    webs: dict[tuple[str, int], list[Use]] = defaultdict(list)
    fresh: dict[tuple[str, int], bool] = {}
    arrays: dict[str, list[Use]] = defaultdict(list)
    for use in uses:
        variable = use.place.variable
        if variable.key not in changed or use.place.last_follow is not None:
            continue
        if variable.type.kind is Kind.ARRAY and variable.key not in declared:
            arrays[variable.key].append(use)
            continue
        floor = declared.get(variable.key, 0)
        loops = use.run.loops[: len(use.counters)]
        while len(loops) > floor:
            key = variable.key, id(loops[-1])
            if key not in fresh:
                unread = flow.set_before_use(variable, loops[-1])
                fresh[key] = unread and not flow.read_after(variable, loops[-1])
            if fresh[key] and not use.place.legs:
                break
            loops = loops[:-1]
        if loops:
            scopes[use] = loops
            webs[variable.key, id(loops[-1])].append(use)
    directives = openmp.directives_of(root)
    for name, own in arrays.items():
        private = any(own[0].place.variable.name in openmp.named(it, "private") for it in directives)
        if loops := scratch_scope(own, root, flow, private):
            scopes.update(dict.fromkeys(own, loops))
            webs[name, id(loops[-1])] = own
    found = []
    for (name, _), web in webs.items():
        runs = tuple(dict.fromkeys(use.run for use in web))
        found.append(Temporary(web[0].place.variable, scopes[web[0]], runs, name in declared))
    return scopes, [*found, *_declarations(webs, declared)]


def _declarations(webs: dict[tuple[str, int], list[Use]], declared: dict[str, int]) -> Iterator[Temporary]:
    """A declaration must stay around all uses, even those of an inner loop that sets the variable afresh."""
    for key, depth in declared.items():
        own = [web for (name, _), web in webs.items() if name == key]
        runs = sorted({use.run for web in own for use in web}, key=lambda run: run.number)
        if len(own) > 1 and len(runs) > 1:
            yield Temporary(own[0][0].place.variable, runs[0].loops[:depth], tuple(runs), True)
