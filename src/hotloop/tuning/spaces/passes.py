"""The space of patches to LLVM's pass pipeline, after Shackleton-GI: a variant is a list of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.pipeline import NO_OBJECT, Pipeline
from hotloop.lab.recipe import Recipe
from hotloop.lab.toolchain.identity import identify
from hotloop.lab.toolchain.llvm import installed_passes, pipeline_of, reproduces
from hotloop.results.tuning.changes import Change, Refusal
from hotloop.tuning.domain import Dimension, DimensionShape, Point
from hotloop.tuning.spaces.flag_table import level_of
from hotloop.tuning.spaces.hot_calls import (
    HotSource,
    cost_of_recompiling,
    hot_sources,
    most_of_the_time,
    real_calls,
)
from hotloop.tuning.spaces.pass_patches import Patch, patched, patches_for


@dataclass(frozen=True)
class PassSpace:
    refusals: Sequence[Refusal]
    pipeline: Pipeline | None = None
    patches: Mapping[str, Patch] = field(default_factory=dict)
    build_cost: float = 0.0
    caveats: tuple[str, ...] = ()

    @property
    def dimensions(self) -> Sequence[Dimension]:
        if not self.patches:
            return ()
        prior_gain = tuple(0.004 if patch.decisive else 0.0005 for patch in self.patches.values())
        return (
            Dimension("passes", DimensionShape.SEQUENCE, tuple(self.patches), prior_gain, self.build_cost),
        )

    def allows(self, choices: Point) -> bool:
        return True

    def realise(self, choices: Point, recipe: Recipe) -> Recipe:
        if not choices or self.pipeline is None:
            return recipe
        passes = patched(self.pipeline.passes, [self.patches[choice.option] for choice in choices])
        return replace(
            recipe, compiler=replace(recipe.compiler, pipeline=replace(self.pipeline, passes=passes))
        )

    def describe(self, choices: Point) -> Sequence[Change]:
        reason = "the order of LLVM's passes is chosen for programs in general, not for this one"
        return tuple(Change("passes", choice.option, reason, caveats=self.caveats) for choice in choices)


def passes_space(calls: Sequence[CompilerCall], root: Path, hot_files: Mapping[str, float]) -> PassSpace:
    """Call it while the original's build stands in `root`: it compiles the hottest file twice."""
    calls = real_calls(calls)
    sources = most_of_the_time(hot_sources(calls, root, hot_files), 0.9)
    if not sources:
        return _refused("the build called no C, C++ or Fortran compiler")
    hottest = sources[0]
    compiler = identify(hottest.call.compiler)
    family, version, level = kind = _kind(hottest)
    if family not in ("clang", "flang"):
        return _refused(
            f"only clang and flang have a pass pipeline to patch, and the build uses {compiler.name}"
        )
    if level == "O0":
        return _refused("the build does not optimise, so it has no pipeline to patch", hottest.file)
    for option in hottest.call.arguments:
        if option in NO_OBJECT or option.startswith(
            ("-flto", "-fprofile-", "-fsanitize=", "-fopenmp-targets")
        ):
            return _refused(f"a call with {option} cannot be split around opt", hottest.file)
    pipeline = pipeline_of(hottest.call, level)
    if isinstance(pipeline, str):
        return _refused(pipeline)
    source = next(path for path in hottest.call.sources if str(path).endswith(hottest.ending))
    same = reproduces(pipeline, hottest.call, source)
    if isinstance(same, str):
        return _refused(same, hottest.file)
    alike = [source for source in sources if _kind(source) == kind]
    differs = (
        f"opt's -{level} pipeline does not reproduce the build's own object, so the search starts from"
        " other code; gains are still measured against the real build"
    )
    return PassSpace(
        refusals=() if same else (Refusal("passes", differs, hottest.file),),
        pipeline=replace(pipeline, files=tuple(sorted(source.ending for source in alike))),
        patches={patch.title: patch for patch in patches_for(pipeline.passes, installed_passes(pipeline))},
        build_cost=cost_of_recompiling([source.call for source in alike], calls),
        caveats=(f"the pipeline is written for LLVM {version[0]}", *(() if same else (differs,))),
    )


def _kind(source: HotSource) -> tuple[str, tuple[int, ...], str]:
    compiler = identify(source.call.compiler)
    return compiler.family, compiler.version, level_of(source.call.options, compiler)


def _refused(reason: str, file: str | None = None) -> PassSpace:
    return PassSpace((Refusal("passes", reason, file),))
