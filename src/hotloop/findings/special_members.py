"""Constructors, destructors and assignments that the compiler writes. Their time is their caller's."""

from dataclasses import replace
from functools import cache
from itertools import takewhile

from hotloop.findings.costs import Cost, Costs
from hotloop.findings.outline import SourceOutline
from hotloop.lab.profiling.call_paths import ProjectLine
from hotloop.lab.profiling.names import plain_name


def class_of(name: str) -> str | None:
    """The class of which this is a constructor or the destructor."""
    scope, _, last = plain_name(name).rpartition("::")
    return scope if scope and scope.rpartition("::")[2] == last.removeprefix("~") else None


def charged_to_callers(costs: Costs, outline: SourceOutline) -> Costs:
    """Debugging information puts such a member at its class's first line, where there is nothing to change.
    What a written copy constructor spends in libraries is its caller's too, since the caller asks for the copy."""

    @cache
    def is_implicit(line: ProjectLine) -> bool:
        is_special = class_of(line.function) or line.function.endswith("::operator=")
        return bool(is_special) and outline.has_no_body(line)

    is_copying = cache(outline.is_in_copy_constructor)

    def at_caller(cost: Cost) -> Cost:
        path = cost.path

        def is_hidden(line: ProjectLine) -> bool:
            return is_implicit(line) or (bool(path.below) and is_copying(line))

        members = [line.function for line in takewhile(is_hidden, path.lines[:-1])]
        below = (*reversed(members), *path.below)
        return replace(cost, path=replace(path, lines=path.lines[len(members) :], below=below))

    return {at_caller(cost): share for cost, share in costs.items()}
