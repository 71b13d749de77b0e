"""What a build made and read."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hotloop.lab.builds.generated_sources import Origin
from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.object_cache import CachedCall
from hotloop.lab.workspace.trees import File, Tree


@dataclass(frozen=True)
class Build:
    tree: Tree
    products: Mapping[str, File]
    """The files of the tree that the build wrote."""
    calls: Mapping[CompilerCall, frozenset[str]]
    """Each call that compiled or linked, with the files that it read."""
    read: frozenset[str]
    """What make, scripts and the like read."""
    seconds: float
    origins: Mapping[Path, Origin] = field(default_factory=dict)
    """For each source that was compiled as a copy. A call that read the copy counts as having read its origin."""
    is_clean: bool = False
    """Every call was made as the build gave it, with nothing taken from the object cache."""

    @property
    def read_by_compilers(self) -> frozenset[str]:
        return frozenset().union(*self.calls.values())

    @property
    def all_read(self) -> frozenset[str]:
        return self.read | self.read_by_compilers


@dataclass(frozen=True)
class OriginalBuild:
    """The original's build, with all that later builds take from it."""

    build: Build
    configured: Build
    start: Tree
    objects: Mapping[Hashable, Sequence[CachedCall]]
    steady_env: Mapping[str, str]

    @property
    def trees(self) -> tuple[Tree, Tree, Tree]:
        return self.build.tree, self.configured.tree, self.start

    def with_trees(self, built: Tree, configured: Tree, start: Tree) -> "OriginalBuild":
        build, configuring = replace(self.build, tree=built), replace(self.configured, tree=configured)
        return replace(self, build=build, configured=configuring, start=start)
