"""All that makes a variant differ from the original, in the terms that building and running need."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hotloop.lab.compiling.settings import CompilerSettings


@dataclass(frozen=True)
class Recipe:
    files: Mapping[str, bytes] = field(default_factory=dict)
    """New contents, by path from the project's root with links resolved."""
    compiler: CompilerSettings = field(default_factory=CompilerSettings)
    env: Mapping[str, str] = field(default_factory=dict)
    """Set for the run only."""
    knobs: Mapping[str, str] = field(default_factory=dict)
    """Values for `{name}` that differ from the defaults."""


ORIGINAL = Recipe()
