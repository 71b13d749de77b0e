"""Screens many source changes with one build: each hot nest gets a version for each of its candidates."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hotloop.lab.recipe import Recipe
from hotloop.lab.toolchain.identity import source_language
from hotloop.lab.versions.dispatch import MOST_NESTS, NestVersion, version_of, whole_statement, with_switches
from hotloop.lab.versions.timing import VersionTiming
from hotloop.tuning.domain import Choice, without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.testbed import Round
from hotloop.tuning.measurement.hot_nests import find_nests, nest_lines
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces


@dataclass(frozen=True)
class Switched:
    recipe: Recipe
    choices: Sequence[Sequence[Choice]]
    """By nest, those of versions 1, 2 and so on."""

    def parts(
        self, timings: Sequence[VersionTiming], noise: float
    ) -> tuple[tuple[str, str, float, float], ...]:
        """Each change's gain for the whole run, and its error beside the `noise` of a whole run's timing."""
        parts = []
        for it in timings:
            left = 1 - it.share * (1 - it.ratio)
            error = it.share * it.ratio * math.expm1(policy.error_in_place(it.error, it.rounds, noise)) / left
            parts.append((*self.choices[it.nest][it.version - 1], -math.log(left), error / noise))
        return tuple(parts)


class InPlace:
    def __init__(self, candidates: CandidateSpaces) -> None:
        self._candidates = candidates
        self.read_domain()

    def read_domain(self) -> None:
        source, domain = self._candidates.source, self._candidates.union.domain
        self._nests = (
            find_nests(source.space, domain, self._candidates.profile)[:MOST_NESTS] if source else []
        )

    def region(self, choice: Choice) -> str:
        """Empty if it cannot be timed in place."""
        return next((nest.name for nest in self._nests if choice in nest.hopes), "")

    def switched(self, held: Round) -> Switched:
        """The round's reference, with a version for each of its changes that lies within one nest."""
        union, source = self._candidates.union, self._candidates.source
        assert source
        base = union.realise(held.reference)
        own = tuple(it for it in held.reference if union.space_of(it) is source.space)
        places = nest_lines(self._nests, source.space, own)
        recipes: dict[str, dict[Choice, Recipe]] = defaultdict(dict)
        for point in held.points:
            choice = without(point, held.reference)[0]
            changes = [it for it in point if union.space_of(it) is source.space]
            recipes[self.region(choice)][choice] = source.space.written(changes, replace(base, files={}))
        files, flags = dict(base.files), list(base.compiler.flags)
        choices: list[list[Choice]] = []
        for file in {nest.file for nest in self._nests if nest.name in recipes}:
            is_fortran = source_language(file) == "fortran"
            lines = base.files.get(file, source.space.text_of(file).text).splitlines(keepends=True)
            switches = []
            for name in (nest.name for nest in self._nests if nest.file == file and nest.name in recipes):
                start, end = whole_statement(lines, *places[name], is_fortran=is_fortran)
                versions: dict[Choice, NestVersion] = {}
                for choice, recipe in recipes[name].items():
                    if recipe.files.get(file) == base.files.get(file):
                        continue  # it changes another file
                    changed = recipe.files[file].splitlines(keepends=True)
                    if version := version_of(lines, start, end, changed, is_fortran=is_fortran):
                        versions[choice] = version
                        flags += recipe.compiler.flags
                if versions:
                    switches.append((len(choices), start, end, list(versions.values())))
                    choices.append(list(versions))
            if switches:
                files[file] = with_switches(lines, switches, is_fortran=is_fortran)
        compiler = replace(base.compiler, flags=tuple(dict.fromkeys(flags)))
        return Switched(replace(base, files=files, compiler=compiler), choices)
