"""How a compiler is asked for the two steps of a profile-guided build."""

from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.toolchain.identity import Compiler
from hotloop.lab.toolchain.tools import ask

MERGED = "merged.profdata"
TRAINING_ENV = {"OMP_THREAD_LIMIT": "1"}
"""For the training run. Threads that share counters fight over their cache lines, and run ten times slower
than one thread does. Unlike OMP_NUM_THREADS, a limit leaves omp_get_max_threads() as it was, so the program
still takes the paths that it takes with threads."""


@dataclass(frozen=True)
class Profiler:
    generate: tuple[str, ...]
    """`{}` stands for the folder of counts."""
    use: tuple[str, ...]
    """`{}` stands for that folder, or for the merged file where there is a merger."""
    merger: str | None = None

    @property
    def counts(self) -> str:
        return "*.profraw" if self.merger else "*.gcda"

    def generate_flags(self, data: Path) -> tuple[str, ...]:
        return tuple(flag.replace("{}", str(data)) for flag in self.generate)

    def use_flags(self, data: Path) -> tuple[str, ...]:
        return tuple(flag.replace("{}", str(data / MERGED if self.merger else data)) for flag in self.use)

    def files(self, data: Path) -> tuple[Path, ...]:
        return tuple(sorted(data.rglob(self.counts)))

    def collect(self, data: Path) -> str | None:
        """Make a training run's counts ready for use, or say why they are not."""
        if not (files := self.files(data)):
            return "the training run wrote no counts: a program writes them only when it exits normally"
        if self.merger and not (data / MERGED).exists():
            merged = ask([self.merger, "merge", "-o", data / MERGED, *files])
            if not merged.ok:
                return f"{self.merger} cannot merge the training run's counts: {merged.err.strip()}"
        return None


# Both compilers name a static function by its source's path, and would lose its counts when the project moves.
_GCC_IDS = "--param=profile-func-internal-id=1"
_CLANG_IDS = ("-mllvm", "-static-func-full-module-prefix=false", "-Wno-unused-command-line-argument")

# With -fopenmp gcc counts atomically, which can slow a training run a hundredfold. Plain counters lose a few
# counts to races instead, and -fprofile-correction evens those out.
GCC = Profiler(
    generate=("-fprofile-generate={}", "-fprofile-update=single", _GCC_IDS),
    use=(
        "-fprofile-use={}",
        "-fprofile-correction",
        _GCC_IDS,
        "-Wno-missing-profile",
        "-Wno-error=coverage-mismatch",
    ),
)


def profiler_of(compiler: Compiler) -> Profiler | None:
    if compiler.family == "gcc":
        # Without it, code that the training run did not reach is optimised for size.
        partial = ("-fprofile-partial-training",) if compiler.version >= (10,) else ()
        return Profiler(GCC.generate, (*GCC.use, *partial))
    if compiler.family in ("clang", "flang") and (merger := compiler.llvm_tool("llvm-profdata")):
        quiet = ("-Wno-backend-plugin", "-Wno-profile-instr-unprofiled") if compiler.family == "clang" else ()
        ids = _CLANG_IDS if compiler.family == "clang" else ()
        return Profiler(("-fprofile-generate={}", *ids), ("-fprofile-use={}", *ids, *quiet), merger)
    return None
