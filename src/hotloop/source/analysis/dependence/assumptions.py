"""What would rule out a dependence that exists only where pointers overlap or subscripts repeat."""

from dataclasses import dataclass, field

from hotloop.source.analysis.dependence.places import Shape
from hotloop.source.analysis.dependence.subscripts import Row


@dataclass(frozen=True)
class Apart:
    """Two arrays do not overlap."""

    shapes: tuple[Shape, Shape]
    names: tuple[str, str] = field(compare=False)
    """The one that is written first."""
    unless_same: bool = False
    """They may also start at one address, as they do in a routine that works in place."""


@dataclass(frozen=True)
class SeparateRows:
    """The rows of `p[i][j]` or `a[i*n+j]` do not overlap."""

    shape: Shape
    name: str = field(compare=False)
    pointers: bool
    """Each row has a pointer of its own."""
    spills: tuple[Row, ...]
    """The subscripts that may run on into another row."""


@dataclass(frozen=True)
class NoRepeats:
    """No element comes up in two iterations, as one may in `a[idx[i]]` or in `a[i] = a[i+m]`."""

    shape: Shape
    name: str = field(compare=False)


Separation = Apart | SeparateRows | NoRepeats
