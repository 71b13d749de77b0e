"""All that makes a variant differ from the original, in the terms that building and running need."""

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from hotloop.lab.compiler_calls.settings import CompilerSettings


@dataclass(frozen=True)
class Recipe:
    files: Mapping[str, bytes] = field(default_factory=dict)
    """New contents, by path from the project's root with links resolved."""
    compiler: CompilerSettings = field(default_factory=CompilerSettings)
    env: Mapping[str, str] = field(default_factory=dict)
    """Set for the run only."""
    knobs: Mapping[str, str] = field(default_factory=dict)
    """Values for `{name}` that differ from the defaults."""

    @property
    def files_key(self) -> tuple[tuple[str, str], ...]:
        return tuple((name, hashlib.sha256(text).hexdigest()) for name, text in sorted(self.files.items()))

    @property
    def training_key(self) -> Hashable:
        return self.compiler.training_key, self.files_key, tuple(sorted(self.knobs.items()))

    @property
    def digest(self) -> str:
        """The same for recipes that say the same, in any run."""
        parts = (self.files_key, self.compiler, sorted(self.env.items()), sorted(self.knobs.items()))
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


ORIGINAL = Recipe()
