"""A build without optimisation, or with checks left on. The cost is measured by building it without them."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from hotloop.errors import ProgramError
from hotloop.findings.assembly import excerpt
from hotloop.findings.attribution import listed
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.compiler_calls.calls import CompilerCall, is_source_text
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.toolchain.identity import identify
from hotloop.results.profiling.findings import Cause, CostlyPlace, Finding

_CHECKS = re.compile(
    r"-fcheck=(?!no-|array-temps$).*|-fbounds-check|-fsanitize=.*|-ftrapv|-D_GLIBCXX_(DEBUG|ASSERTIONS)(=.*)?"
    r"|-pg|--coverage|-fprofile-(arcs|generate.*)|-ftest-coverage|-finstrument-functions"
    r"|-fno-inline|-ffloat-store|-fno-(tree-)?vectorize"
)
_UNOPTIMISED = ("-O0", "-Og")
_LEAST_SHARE = 0.1
_PAIRS, _NOISE = 2, 0.03
_BUILD_FILES = re.compile(
    r"(?i)(.*/)?(.*makefile.*|cmakelists\.txt|meson\.build|make\..*|.*\.(mk|cmake|sh|inc|def))"
)
_FLAGS_LINE = re.compile(
    r"(?i)^\s*\w*(flags|opts?)\w*\s*[:+?]?=|CMAKE_BUILD_TYPE|^\s*project\s*\(|\b(gcc|g\+\+|gfortran|clang)"
)
_GENERATED = re.compile(rb"(?i)\A(#.*\n){0,4}#.*(generated (by|file|from)|do not edit)")
_RELEASE = {
    "CMakeLists.txt": ("CMakeFiles", "-DCMAKE_BUILD_TYPE=Release"),
    "meson.build": ("build.ninja", "--buildtype=release"),
}
"""By a generator's own file: a name among what it writes, and its option for an optimised build."""


@dataclass(frozen=True)
class SlowOptions:
    options: tuple[str, ...]
    """As the build gives them."""
    unoptimised: tuple[str, ...]
    """The sources that are compiled without optimisation."""

    @property
    def summary(self) -> str:
        checks = [option for option in self.options if option not in _UNOPTIMISED]
        parts = ["is not optimised"] * bool(self.unoptimised) + [
            f"has {listed(checks)} on" for _ in checks[:1]
        ]
        return f"The build {' and '.join(parts)}."

    @property
    def change(self) -> str:
        parts = [f"without {listed(self.options, 8)}" for _ in self.options[:1]]
        return " and ".join(parts + ["with `-O2`"] * bool(self.unoptimised))


@dataclass(frozen=True)
class BuildCost:
    slow: SlowOptions
    variant: Variant
    """Built without them."""
    seconds: tuple[float, float]
    """The processor time with them and without."""

    @property
    def share(self) -> float:
        return max(1 - self.seconds[1] / self.seconds[0], 0.0)


def _is_unoptimised(call: CompilerCall) -> bool:
    levels = [option for option in call.options if re.fullmatch(r"-O\w*", option)]
    return (
        levels[-1] in _UNOPTIMISED if levels else identify(call.compiler).family in ("gcc", "clang", "flang")
    )


def slow_options(bench: Bench, profile: Profile) -> SlowOptions | None:
    """Those of the calls that compiled a good part of the hot code."""
    shares: dict[str, float] = defaultdict(float)
    for stack in profile.stacks:
        shares[str(bench.root / stack.lines[0][0])] += stack.share
    reads = bench.original.build.calls
    suspects = [
        it for it in reads if it.compiles and (_is_unoptimised(it) or any(map(_CHECKS.fullmatch, it.options)))
    ]
    if (
        sum(share for file, share in shares.items() if any(file in reads[it] for it in suspects))
        < _LEAST_SHARE
    ):
        return None
    options = (
        it
        for call in suspects
        for it in call.options
        if _CHECKS.fullmatch(it) or (it in _UNOPTIMISED and _is_unoptimised(call))
    )
    sources = (str(source) for call in filter(_is_unoptimised, suspects) for source in call.sources)
    return SlowOptions(tuple(sorted(set(options))), tuple(sorted(set(sources))))


def measure(bench: Bench, slow: SlowOptions) -> BuildCost:
    """One build, and two runs of each. Raises ProgramError if the program needs those options."""
    recipe = bench.original.recipe
    raised = tuple((source, ("-O2",)) for source in slow.unoptimised)
    variant = bench.build(
        replace(recipe, compiler=replace(recipe.compiler, without=slow.options, file_flags=raised))
    )

    def seconds(side: Variant) -> float:
        done = bench.run(side, limit=bench.project.timeout or bench.instrumented_limit)
        if done.failure:
            raise ProgramError(f"`{done.launch.command}` {done.failure}")
        return max(done.usage.cpu_seconds, 1e-6)

    pairs = [(seconds(bench.original), seconds(variant)) for _ in range(_PAIRS)]
    return BuildCost(slow, variant, (min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)))


def finding(bench: Bench, cost: BuildCost, profile: Profile) -> Finding:
    slow, (before, after) = cost.slow, cost.seconds
    hottest = next((function for function in profile.functions if function.file), profile.functions[0])
    command = re.fullmatch(r"(.+):(\d+)", bench.project.where("build"))
    read = sorted(os.path.relpath(path, bench.root) for path in bench.original.build.read)
    generator = _generator_file(bench, read, profile.stacks[0].lines[0][0])
    change = f"build {slow.change}"
    if generator and slow.unoptimised:
        change += f": configure with `{_RELEASE[generator.name][1]}`"
    if place := _place_of(bench, slow, [*read, str(generator)] if generator else read):
        file, line, text = bench.project.from_folder(place[0]), place[1], bench.source(place[0])
    elif command:
        file, line = os.path.basename(command[1]), int(command[2])
        text = bench.source(os.path.relpath(bench.project.folder / file, bench.project.root))
    else:
        name, line = profile.stacks[0].lines[0]
        file, text = bench.project.from_folder(name), bench.source(name)
    return Finding(
        file=file,
        line=line,
        function=hottest.name,
        share=cost.share,
        cause=Cause.BUILD,
        message=slow.summary,
        advice=f"For production runs, {change}. Keep a build with checks for testing."
        if cost.share >= _NOISE
        else "Its cost is too small to tell from noise on this input, so it may stay.",
        fixable=set(slow.options) <= set(_UNOPTIMISED),
        evidence=(
            f"Built {slow.change}, the run takes {after:.3g} s of processor time in place of {before:.3g} s "
            f"(the least of {_PAIRS} runs each). Most of the time is in `{hottest.name}`.",
        ),
        max_speedup=max(before / after, 1.0),
        source=excerpt(text, line),
        places=(CostlyPlace(file, line, hottest.name, cost.share),),
    )


def _generator_file(bench: Bench, read: Sequence[str], source: str) -> PurePosixPath | None:
    """The topmost CMakeLists.txt or meson.build above a source, if the build runs what that generated."""
    parts = {part for name in read for part in name.split("/")}
    names = [name for name, (written, _) in _RELEASE.items() if written in parts]
    files = (folder / name for folder in reversed(PurePosixPath(source).parents) for name in names)
    return next((file for file in files if bench.source(str(file))), None)


def _is_generated(bench: Bench, name: str) -> bool:
    return "CMakeFiles" in name.split("/") or bool(_GENERATED.match(bench.source(name) or b""))


def _place_of(bench: Bench, slow: SlowOptions, read: Sequence[str]) -> tuple[str, int] | None:
    """The line of a build file that gives one of the options, or else the one that sets the flags."""
    names = [name for name in read if not is_source_text(name) or _BUILD_FILES.fullmatch(name)]
    names = [name for name in names if not _is_generated(bench, name)]
    lines = [
        (name, number, line)
        for name in sorted(names, key=lambda name: (not _BUILD_FILES.fullmatch(name), name.count("/")))
        for number, line in enumerate((bench.source(name) or b"").decode(errors="replace").split("\n"), 1)
        if not line.lstrip().startswith("#")
    ]
    named = (it for it in lines if any(option in it[2] for option in slow.options))
    if not (found := next(named, None)) and not any(option in bench.project.build for option in slow.options):
        found = next(
            (it for it in lines if _BUILD_FILES.fullmatch(it[0]) and _FLAGS_LINE.search(it[2])), None
        )
    return found[:2] if found else None
