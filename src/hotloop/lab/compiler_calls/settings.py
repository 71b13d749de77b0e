"""What a variant changes in the build's compiler calls. wrapper.py says the same in a shell script."""

import os
import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.pgo import GCC, Profiler
from hotloop.lab.compiler_calls.pipeline import NO_OBJECT, Command, Pipeline
from hotloop.lab.compiler_calls.remarks import with_remarks
from hotloop.lab.toolchain.identity import driven_language

HUGE_STATIC = Path(__file__).with_name("huge_static.c")
HUGE_STATIC_OPTIONS = ("-O2", "-fPIC", "-c")
NO_PROGRAM = ("-c", "-S", "-shared", "-r")

# These act after the counters are placed, so counts taken without them fit a build with them.
_AFTER_COUNTING = (
    "-falign-",
    "-ffp-contract=",
    "-fno-plt",
    "-fno-unroll-loops",
    "-fprefetch-loop-arrays",
    "-fschedule-insns",
    "-fsched-pressure",
    "-funroll-loops",
    "-fvect-cost-model=",
    "-g",
    "-mprefer-vector-width=",
    "-mtune=",
    "--param=max-unroll-times=",
)


def ties_to_processor(flag: str) -> bool:
    return bool(re.fullmatch(r"-(march|mcpu|tp)=native|-xHost", flag))


def steers_code(option: str) -> bool:
    """Whether its place among the other options may change the code that comes out."""
    is_orderless = re.match(r"-f(openmp|PI[CE]|pi[ce]|free|fixed|diagnostics|\w+-prefix-map)|-module", option)
    return option.startswith(("-O", "-f", "-m", "--param", "-xHost", "-qopt", "-tp")) and not is_orderless


@dataclass(frozen=True)
class CompilerSettings:
    flags: tuple[str, ...] = ()
    """Added after the build's own, to every call that compiles or links."""
    file_flags: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """(ending, flags): added after those where a source's real path so ends: `/src/a.c`, or `.f90`."""
    without: tuple[str, ...] = ()
    """Options of the build's own that are left out, to measure their cost. No wrapper script does this."""
    libraries: tuple[str, ...] = field(default=(), repr=False)
    """Linked in, for a build that only measures. No wrapper script does this."""
    pipeline: Pipeline | None = None
    """A profile-guided build does not take it: clang's counters are passes of its own pipeline."""
    profile_guided: bool = False
    profiler: Profiler = GCC
    compilers: tuple[tuple[str, str], ...] = ()
    """(language, compiler): called in place of the build's own for that language."""
    huge_static: str | None = None
    """The C compiler that builds huge_static.c into each program, if that is wanted."""
    script: Path | None = None
    """A wrapper that every call goes through, in place of all the above but `flags`."""
    step: tuple[str, Path] | None = None
    """In a profile-guided build: `generate` or `use`, and the folder of counts."""

    def commands(self, call: CompilerCall, root: Path, scratch: Path) -> tuple[Command, ...]:
        """What to run, in order and in the call's folder, in place of the call."""
        if not (call.compiles or call.links):
            return ((call.compiler, *call.arguments),)
        if self.script:
            step: Command = ()
            if self.step:
                step = ("env", f"HOTLOOP_PROFILE={self.step[0]}", f"HOTLOOP_PROFILE_DIR={self.step[1]}")
            return ((*step, "bash", str(self.script), call.compiler, *call.arguments, *self.flags),)
        sources, made = _sources(call), self.applied_to(call)
        argv = (made.compiler, *made.arguments, *(f"-Wl,{it}" for it in self.libraries if call.links))
        if self.step:
            name, data = self.step
            argv += (
                self.profiler.generate_flags(data) if name == "generate" else self.profiler.use_flags(data)
            )
        advice: tuple[Command, ...] = ()
        if self.huge_static and self.links_huge_static(made):
            advised = str(scratch / "huge_static.o")
            advice = ((self.huge_static, *HUGE_STATIC_OPTIONS, str(HUGE_STATIC), "-o", advised),)
            argv += (f"-Wl,{advised}",)
        if (
            (pipeline := self.pipeline_in_use)
            and any(path.endswith(pipeline.files) for path in sources.values())
            and not set(NO_OBJECT).intersection(argv)
        ):
            return (*advice, *pipeline.commands(argv, tuple(sources), scratch))
        return (*advice, with_remarks(argv, call, root))

    def links_huge_static(self, call: CompilerCall) -> bool:
        return bool(self.huge_static) and call.links and set(NO_PROGRAM).isdisjoint(call.arguments)

    def applied_to(self, call: CompilerCall) -> CompilerCall:
        """The call with this variant's compiler and flags."""
        arguments = (*(word for word in call.arguments if word not in self.without), *self.flags)
        for ending, flags in self.file_flags:
            if any(str(source).endswith(ending) for source in call.sources):
                arguments += flags
        compiler = dict(self.compilers).get(driven_language(call.compiler), call.compiler)
        return CompilerCall(compiler, arguments, call.folder)

    def with_line_tables(self) -> "CompilerSettings":
        """They change no instruction, and cost little where everything is compiled anyway."""
        recompiles = self.flags or self.profile_guided or self.compilers
        if not recompiles or any(flag.startswith("-g") for flag in self.flags):
            return self
        return replace(self, flags=(*self.flags, "-g1"))

    @property
    def all_flags(self) -> tuple[str, ...]:
        return (*self.flags, *(flag for _, flags in self.file_flags for flag in flags))

    @property
    def pipeline_in_use(self) -> Pipeline | None:
        return None if self.profile_guided or self.compilers else self.pipeline

    def training(self, data: Path) -> "CompilerSettings":
        """The first step of a profile-guided build: its program writes counts under `data`."""
        return replace(self, step=("generate", data))

    def trained(self, data: Path) -> "CompilerSettings":
        """The second step. Raises ProgramError if the training run left no usable counts."""
        if failure := self.profiler.collect(data):
            raise ProgramError(failure)
        return replace(self, step=("use", data))

    @property
    def training_key(self) -> Hashable:
        """Settings with the same key may share a training run, given the same sources and knobs."""

        def early(flags: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(flag for flag in flags if not flag.startswith(_AFTER_COUNTING))

        by_file = tuple((ending, early(flags)) for ending, flags in self.file_flags if early(flags))
        return (early(self.flags), by_file, self.profiler, self.compilers, self.script)

    def through(self, script: Path) -> "CompilerSettings":
        """The same build, made by the wrapper that the user is handed."""
        return CompilerSettings(profile_guided=self.profile_guided, profiler=self.profiler, script=script)


def _sources(call: CompilerCall) -> dict[int, str]:
    """The real path of each C, C++ and Fortran source, by its position in argv."""
    real = set(map(str, call.sources))
    found = {
        position: os.path.realpath(call.folder / word)
        for position, word in enumerate(call.arguments, 1)
        if not word.startswith("-")
    }
    return {position: path for position, path in found.items() if path in real}
