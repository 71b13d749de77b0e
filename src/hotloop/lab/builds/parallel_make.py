"""Runs make on all cores, for as long as the makefile stands that."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from hotloop.errors import ProgramError
from hotloop.lab.builds.records import Build
from hotloop.lab.system.affinity import usable_processors
from hotloop.lab.timing.budget import Budget

_MOST_JOBS = 8
"""The machine may be a login node."""


class ParallelMake:
    def __init__(self, budget: Budget, project_env: Mapping[str, str]) -> None:
        self._budget = budget
        self._has_own_flags = bool({**os.environ, **project_env}.get("MAKEFLAGS"))
        self._jobs = 1
        self._binaries = frozenset[str]()

    def expect(self, original: Build) -> None:
        """Until this is called, builds get one core."""
        self._binaries = frozenset(name for name, file in original.products.items() if file.is_elf)
        compiles = sum(call.compiles and not call.is_probe for call in original.calls)
        if compiles > 1 and not self._has_own_flags:
            self._jobs = min(usable_processors(), _MOST_JOBS)

    def build(
        self, build_with: Callable[[Mapping[str, str]], Build], env: Mapping[str, str], limit: float
    ) -> Build:
        """If all cores fail or leave something out where one core does not, the makefile lacks a dependency, and
        gets one core from then on. A build that used up its `limit` is not tried again."""
        if self._jobs == 1:
            return build_with(env)
        made: Collection[str] = ()
        began = self._budget.spent
        try:
            build = build_with({"MAKEFLAGS": f"-j{self._jobs}", **env})
            if self._binaries <= (made := build.products.keys()):
                return replace(build, is_clean=False)
        except ProgramError:
            if self._budget.spent - began >= limit:
                raise
        build = build_with(env)
        if build.products.keys() - made:
            self._jobs = 1
        return build
