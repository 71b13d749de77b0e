"""The space of compiler flags: for the whole program, for hot files singly, and profile-guided builds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.pgo import Profiler, profiler_of
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import Recipe
from hotloop.lab.rounding.instructions import FUSED, FloatOperation, disassemble
from hotloop.lab.toolchain.identity import Compiler, identify
from hotloop.lab.toolchain.installed import huge_pages_on_request, other_compilers_for, static_bytes
from hotloop.lab.toolchain.probes import Flags, accepted, can_be_profile_guided
from hotloop.results.tuning.changes import Change, Refusal
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.candidate_list import CandidateChange, CandidateList
from hotloop.tuning.spaces.flag_table import (
    ROUNDING,
    UNTESTED,
    FlagCandidate,
    FlagRow,
    Situation,
    candidates,
    level_of,
)
from hotloop.tuning.spaces.hot_calls import (
    HotSource,
    cost_of_recompiling,
    few_hot_sources,
    hot_sources,
    most_of_the_time,
    real_calls,
)
from hotloop.tuning.spaces.reliance import reliances
from hotloop.tuning.spaces.safeguards import safeguarded

_LINK_TIME_COST = 1.2
"""More than a build, since with it a change to one file has the whole program optimised again."""
_SINGLE_FILES = 3
_LONG_BUILD = 40.0
# With a profile, gcc vectorises at any level.
_GUIDED = FlagRow(
    "profile",
    "",
    "gcc",
    "lays out, inlines and unrolls code by the branches that the run really takes",
    may_round=True,
)
_WITHHELD = {
    "native": "flags that tie the program to this processor are left out, as --portable asks",
    "tolerance": "flags that change rounding are tried only when the check states a tolerance",
    "finite_math": "flags that assume no NaN, or flush small numbers to zero, need their own opt-in",
}


@dataclass(frozen=True)
class _Build:
    calls: Sequence[CompilerCall]
    sources: Sequence[HotSource]
    situation: Situation
    takes: Mapping[Compiler, frozenset[Flags]]
    """Each compiler of the build, with the candidates that passed its probe."""
    focus: Sequence[HotSource]
    """In a long build, the only sources that get flags. Empty if all do."""
    used: frozenset[FloatOperation]
    """The operations in the original's code."""

    def forms_of(self, candidate: FlagCandidate) -> Iterator[FlagCandidate]:
        return safeguarded(
            candidate, self.sources, self.used, tolerance="tolerance" in self.situation.allowed
        )

    @property
    def reach(self) -> float:
        """Flags do nothing for time spent in libraries. The floor allows for a profile that is wrong."""
        return min(1.0, max(0.3, sum(source.share for source in self.sources)))


def flags_space(
    calls: Sequence[CompilerCall],
    root: Path,
    hot_files: Mapping[str, float],
    *,
    tolerance: bool,
    portable: bool,
    finite_math: bool,
    other_compilers: bool,
    build_seconds: float = 0.0,
) -> CandidateList:
    """Call it while the original's build stands in `root`."""
    calls = real_calls(calls)
    sources = hot_sources(calls, root, hot_files)
    if not sources:
        return CandidateList((), [Refusal("flags", "the build called no C, C++ or Fortran compiler")])
    permissions = {"native": not portable, "tolerance": tolerance, "finite_math": finite_math}
    situation = _situation(sources, frozenset(name for name, given in permissions.items() if given))
    compilers = list(dict.fromkeys(identify(call.compiler) for call in calls))
    known = [c for c in candidates(situation) if any(map(c.suits, compilers))]
    wanted = [c for c in known if situation.allowed.issuperset(c.row.needs.split())]
    relied_on = reliances(calls, root)
    unsafe = [c for c in wanted if c.row.takes_away in relied_on]
    wanted = [c for c in wanted if c not in unsafe]
    with ThreadPoolExecutor() as pool:
        guided = pool.submit(_profiler, compilers, situation)
        takes = dict(zip(compilers, pool.map(partial(_takes, wanted), compilers), strict=True))
    focus = few_hot_sources(sources, hot_files, calls) if build_seconds > _LONG_BUILD else []
    build = _Build(calls, sources, situation, takes, focus, _operations(calls))
    wanted = [form for candidate in wanted for form in build.forms_of(candidate)]
    withheld = {need for c in known for need in c.row.needs.split()} - situation.allowed
    found: list[CandidateChange | Refusal] = [Refusal("flags", _WITHHELD[need]) for need in sorted(withheld)]
    found += [
        Refusal("flags", f"{c.title} could change what the program does: {relied_on[c.row.takes_away]}")
        for c in unsafe
    ]
    found += [
        Refusal("flags", f"there is no table of flags for {compiler.path}, which --version does not identify")
        for compiler in compilers
        if compiler.family == "unknown"
    ]
    found += [_whole_program(candidate, build) for candidate in wanted]
    found += _single_files(wanted, build)
    found += [_profile_guided(guided.result(), build), *_huge_static(build)]
    if other_compilers:
        found += _other_compilers(wanted, build, [it for it in found if isinstance(it, CandidateChange)])
    return CandidateList(
        [it for it in found if isinstance(it, CandidateChange)],
        list(dict.fromkeys(refusal for refusal in found if isinstance(refusal, Refusal))),
    )


def _situation(sources: Sequence[HotSource], allowed: frozenset[str]) -> Situation:
    hottest = sources[0]
    compiler = identify(hottest.call.compiler)
    options = frozenset(option for source in most_of_the_time(sources) for option in source.call.options)
    return Situation(options, level_of(hottest.call.options, compiler), allowed)


def _operations(calls: Sequence[CompilerCall]) -> frozenset[FloatOperation]:
    binaries = {call.output for call in calls if call.links and call.output and call.output.is_file()}
    return frozenset[FloatOperation]().union(*(disassemble(binary).operations for binary in binaries))


def _takes(wanted: Sequence[FlagCandidate], compiler: Compiler) -> frozenset[Flags]:
    suited = [candidate.flags for candidate in wanted if candidate.suits(compiler)]
    return accepted(compiler, suited) if suited else frozenset()


def _editing(edit: Callable[[CompilerSettings], CompilerSettings]) -> Callable[[Recipe], Recipe]:
    return lambda recipe: replace(recipe, compiler=edit(recipe.compiler))


def _adding(flags: Flags, endings: Sequence[str] = ()) -> Callable[[Recipe], Recipe]:
    def edit(settings: CompilerSettings) -> CompilerSettings:
        if not endings:
            return replace(settings, flags=tuple(dict.fromkeys((*settings.flags, *flags))))
        by_file = dict(settings.file_flags)
        by_file |= {ending: (*by_file.get(ending, ()), *flags) for ending in endings}
        return replace(settings, file_flags=tuple(by_file.items()))

    return _editing(edit)


def _applying(candidate: FlagCandidate, endings: Sequence[str] = ()) -> Callable[[Recipe], Recipe]:
    """Adds its flags, and its safeguards, to the sources with these endings or else to all."""

    def apply(recipe: Recipe) -> Recipe:
        recipe = _adding(candidate.flags, endings)(recipe)
        for ending, flags in candidate.added:
            both = [
                max(ending, other, key=len)
                for other in endings or [""]
                if ending.endswith(other) or other.endswith(ending)
            ]
            if both:
                recipe = _adding(flags, [each for each in both if each])(recipe)
        return recipe

    return apply


def _change(candidate: FlagCandidate, build: _Build, file: str | None = None) -> Change:
    untested = [
        f"hotloop's flags for {compiler.name} have not been tested with that compiler"
        for compiler in build.takes
        if compiler.family in UNTESTED
    ]
    caveats = (*candidate.caveats, *untested)
    return Change("flags", candidate.title, candidate.reason, file=file, caveats=caveats)


def _whole_program(candidate: FlagCandidate, build: _Build) -> CandidateChange | Refusal:
    refusing = {compiler.path for compiler, flags in build.takes.items() if candidate.flags not in flags}
    if candidate.row.links and len({(c.family == "gcc", c.version[:1]) for c in build.takes}) > 1:
        return Refusal("flags", f"{' '.join(candidate.flags)} needs compilers of one suite and release")
    endings: list[str] = []
    share = build.reach
    if refusing:
        # In a mixed build it still goes to the languages whose compilers take it.
        barred = {
            source.suffix for call in build.calls if call.compiler in refusing for source in call.sources
        }
        served = [source for source in build.sources if Path(source.file).suffix not in barred]
        endings = sorted({Path(source.file).suffix for source in served})
        share = sum(source.share for source in served)
        if candidate.row.links or not share:
            names = ", ".join(sorted(Path(path).name for path in refusing))
            return Refusal("flags", f"{' '.join(candidate.flags)} does not work with {names}")
    prior_gain = candidate.prior_gain * share
    if candidate.row.links and len(build.sources) == 1:
        prior_gain /= 4  # there is no other file to inline from
    change, cost = _change(candidate, build), _LINK_TIME_COST if candidate.row.links else 1.0
    focus = [source for source in build.focus if source.call.compiler not in refusing]
    if focus and not candidate.row.links:
        endings = [source.ending for source in focus]
        cost = cost_of_recompiling([source.call for source in focus], build.calls)
        change = replace(change, caveats=(*change.caveats, "only the files that take the time get the flags"))
    return CandidateChange(
        f"flags: {candidate.row.dimension}", change, prior_gain, _applying(candidate, endings), cost
    )


def _single_files(wanted: Sequence[FlagCandidate], build: _Build) -> Iterator[CandidateChange]:
    """Worth a wrapper only where two files matter, and may want different things."""
    hot = [source for source in build.sources[:_SINGLE_FILES] if source.share >= 0.1]
    for source in hot if len(hot) > 1 else ():
        if len(source.call.sources) > 1:
            continue
        cost = cost_of_recompiling([source.call], build.calls)
        for candidate in wanted:
            if candidate.row.per_file and candidate.flags in build.takes[identify(source.call.compiler)]:
                change = _change(candidate, build, source.file)
                dimension = f"flags: {candidate.row.dimension}"
                yield CandidateChange(
                    f"{dimension} in {source.file}",
                    change,
                    min(candidate.prior_gain, 0.02) * source.share / 3,
                    _applying(candidate, [source.ending]),
                    cost,
                    conflicts=frozenset({Choice(dimension, change.title)}),
                )


def _profiler(compilers: Sequence[Compiler], situation: Situation) -> Profiler | str:
    """How these compilers make a profile-guided build, or why they do not."""
    if situation.has(r"-fprofile-(instr-)?(use|generate).*|-fprofile-arcs|--coverage"):
        return "the build already has profile options of its own"
    profilers = {profiler_of(compiler) for compiler in compilers}
    profiler = profilers.pop()
    if profilers or profiler is None:
        return "it needs gcc's compilers throughout, or clang's with the same release of llvm-profdata"
    failing = [compiler.name for compiler in compilers if not can_be_profile_guided(compiler, profiler)]
    return f"a small profile-guided build failed with {', '.join(failing)}" if failing else profiler


def _profile_guided(profiler: Profiler | str, build: _Build) -> CandidateChange | Refusal:
    if isinstance(profiler, str):
        return Refusal("profile-guided", profiler)
    form = replace(next(build.forms_of(FlagCandidate(_GUIDED, ("-fprofile-use",), 0.0, ()))), flags=())
    change = Change(
        "profile-guided",
        "profile-guided build",
        form.reason + (f" ({form.title})" if form.added else ""),
        caveats=("the build takes two steps, and is fitted to runs like this one", *form.caveats),
    )

    def apply(recipe: Recipe) -> Recipe:
        settings = replace(recipe.compiler, profile_guided=True, profiler=profiler)
        return _applying(form)(replace(recipe, compiler=settings))

    return CandidateChange("flags: profile", change, 0.045 * build.reach, apply, 2.5)


def _huge_static(build: _Build) -> Iterator[CandidateChange]:
    links = [call for call in build.calls if call.links and "-shared" not in call.arguments]
    size = max((static_bytes(call.output) for call in links if call.output), default=0)
    if size < 4 << 20 or not huge_pages_on_request():
        return
    for compiler in (*build.takes, identify("cc")):
        if compiler.family in ("gcc", "clang") and compiler.language == "c":
            change = Change(
                "huge-pages",
                "huge pages for static arrays",
                f"maps {size >> 20} MiB of static data with fewer page faults and address translations",
            )
            apply = _editing(partial(replace, huge_static=compiler.path))
            yield CandidateChange(
                "flags: static arrays", change, 0.08, apply, cost_of_recompiling(links, build.calls)
            )
            return


def _other_compilers(
    wanted: Sequence[FlagCandidate], build: _Build, listed: Sequence[CandidateChange]
) -> Iterator[CandidateChange | Refusal]:
    if any(
        option.startswith("-lmpi") or "/libmpi" in option for call in build.calls for option in call.arguments
    ):
        yield Refusal("compiler", "an MPI library belongs to the compiler that built it")
        return
    alternatives = other_compilers_for(list(build.takes))
    if not alternatives:
        yield Refusal("compiler", "no other compiler for the build's languages is on PATH")
    exact = "tolerance" not in build.situation.allowed
    own = ("-fopenmp",) if build.situation.has("-[fq]openmp.*") else ()
    strict = ("-ffp-contract=off",) if exact and not any(each.kind in FUSED for each in build.used) else ()
    for others in alternatives:
        title = ", ".join(compiler.name for compiler in others)
        if not all(accepted(compiler, [(*own, *strict)]) for compiler in others):
            yield Refusal("compiler", f"a small program built with {title} does not work")
            continue
        whole = [replace(candidate, flags=tuple(candidate.title.split())) for candidate in wanted]
        taken = {" ".join(flags) for flags in frozenset.intersection(*(_takes(whole, c) for c in others))}
        conflicts = frozenset(
            it.choice for it in listed if it.change.kind != "huge-pages" and it.change.title not in taken
        )
        swap = tuple((compiler.language, compiler.path) for compiler in others)
        caveats = ("the program is built by another compiler", *(() if exact else (ROUNDING,)))
        change = Change("compiler", title, "compilers differ widely on the same loop", caveats=caveats)
        apply = partial(_swapping, swap, strict)
        yield CandidateChange("flags: compiler", change, 0.08 * build.reach, apply, 1.0, conflicts)


def _swapping(compilers: tuple[tuple[str, str], ...], flags: Flags, recipe: Recipe) -> Recipe:
    return _adding(flags)(replace(recipe, compiler=replace(recipe.compiler, compilers=compilers)))
