"""Which of hotloop's features work on this machine, found by trying them, and what would add the rest."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import HotloopError, MissingToolError
from hotloop.lab.compiler_calls.pgo import profiler_of
from hotloop.lab.guard import write_sandbox
from hotloop.lab.progress import Progress
from hotloop.lab.supervisor.process import Launch, run
from hotloop.lab.system.affinity import usable_processors
from hotloop.lab.toolchain import installed, probes
from hotloop.lab.toolchain.identity import Compiler, identify
from hotloop.project_init.builds.plan import compiler_for
from hotloop.source.frontends.c.libclang.bindings import Library


@dataclass(frozen=True)
class Feature:
    name: str
    used_for: str
    works: bool
    detail: str
    """What provides it, or why it does not work."""
    with_root: str | None = None
    without_root: str | None = None


@dataclass(frozen=True)
class Diagnosis:
    features: tuple[Feature, ...]
    can_tune: bool


@dataclass(frozen=True)
class _Need:
    name: str
    used_for: str
    probe: Callable[[], str]
    """Says what provides it, or raises HotloopError."""
    debian: str = ""
    conda: str = ""


def _programs(*names: str) -> str:
    if missing := [name for name in names if not shutil.which(name)]:
        raise MissingToolError(f"no {' or '.join(missing)} on PATH")
    return ", ".join(names)


def _any_program(*names: str) -> str:
    return _programs(next(filter(shutil.which, names), names[0]))


def _compiler(name: str) -> Compiler:
    _programs(name)
    return identify(shutil.which(name) or name)


def _titled(compiler: Compiler) -> str:
    return f"{compiler.name} {'.'.join(map(str, compiler.version))}".strip()


def _lab() -> str:
    if not installed.glibc_release():
        raise MissingToolError("this is not Linux with glibc")
    _programs("bash")
    with tempfile.TemporaryDirectory(prefix="hotloop-probe-") as scratch:
        folder = Path(scratch)
        launch = Launch(
            "true",
            folder,
            folder,
            write_sandbox.logging(folder / "log", trace=False),
            (write_sandbox.library(),),
        )
        if run(launch, 60).status or not write_sandbox.read_activity(folder / "log").pids:
            raise MissingToolError(f"a preloaded library does not take effect:\n{launch.last_lines()}")
    cores = usable_processors()
    return f"{cores} core{'s' * (cores > 1)}, glibc {'.'.join(map(str, installed.glibc_release()))}"


def _language(language: str) -> str:
    compiler = _compiler(compiler_for(language))
    plain, threaded = ("-O2",), ("-fopenmp",)
    works = probes.accepted(compiler, [plain, threaded])
    if plain not in works:
        raise MissingToolError(f"{compiler.name} cannot build and run a small program")
    return f"{_titled(compiler)}, {'with' if threaded in works else 'without'} OpenMP"


def _libclang() -> str:
    _ = Library().createIndex
    return "libclang, which comes with hotloop"


def _profile_guided() -> str:
    compiler = _compiler(compiler_for("c"))
    profiler = profiler_of(compiler)
    if not profiler or not probes.can_be_profile_guided(compiler, profiler):
        raise MissingToolError(f"{compiler.name} lacks its profiling library or llvm-profdata")
    return _titled(compiler)


def _passes() -> str:
    clang = _compiler(_any_program("clang", *(f"clang-{release}" for release in range(30, 13, -1))))
    if not clang.llvm_tool("opt"):
        raise MissingToolError(f"no opt of the same release as {_titled(clang)}")
    return _titled(clang)


def _allocators() -> str:
    if not (found := installed.allocators(os.environ)):
        raise MissingToolError("none in the system, the active conda environment or LD_LIBRARY_PATH")
    return ", ".join(found)


_NEEDS = (
    _Need("building and timing", "all that runs your program", _lab, "gcc libc6-dev", "gcc"),
    _Need("C", "programs in it", lambda: _language("c"), "gcc", "gcc"),
    _Need("C++", "programs in it", lambda: _language("c++"), "g++", "gxx"),
    _Need("Fortran", "programs in it", lambda: _language("fortran"), "gfortran", "gfortran"),
    _Need("reading C and C++", "loop changes, survey", _libclang),
    _Need("object code", "tune", lambda: _programs("objdump", "nm"), "binutils", "binutils"),
    _Need("source lines", "profile, tune", lambda: _programs("addr2line", "c++filt"), "binutils", "binutils"),
    _Need("profile-guided builds", "tune", _profile_guided, "llvm libclang-rt-dev", "llvm-tools compiler-rt"),
    _Need("LLVM passes", "tune --space passes", _passes, "clang llvm", "clang llvm-tools"),
    _Need(
        "other allocators",
        "tune --space runtime",
        _allocators,
        "libjemalloc2 libmimalloc2.0",
        "jemalloc mimalloc",
    ),
    _Need("MPI", "programs that use it", lambda: _any_program("mpiexec", "mpirun", "srun"), "mpich", "mpich"),
    _Need("Slurm", "--executor slurm", lambda: _programs("sbatch", "squeue", "scancel")),
    _Need("git", "compare of two revisions", lambda: _programs("git"), "git", "git"),
)


def _features(needs: Iterable[_Need], progress: Progress) -> Iterator[Feature]:
    for need in needs:
        progress.step(f"trying {need.name}")
        try:
            yield Feature(need.name, need.used_for, True, need.probe())
        except HotloopError as error:
            yield Feature(
                need.name,
                need.used_for,
                False,
                str(error).partition(" On Debian")[0],
                f"apt-get install {need.debian}" if need.debian else None,
                f"micromamba install -c conda-forge {need.conda}" if need.conda else None,
            )


def diagnose(llvm_taint: Callable[[], str], progress: Progress) -> Diagnosis:
    """`llvm_taint` is the probe of a package that this one may not import."""
    debian, conda = (
        "clang-19 llvm-19-dev libomp-19-dev flang-19",
        "clangxx=19 llvmdev=19 llvm-openmp flang=19",
    )
    taint = _Need("taint in one run", "taint, model; counts stand in", llvm_taint, debian, conda)
    features = tuple(_features((*_NEEDS, taint), progress))
    return Diagnosis(features, can_tune=features[0].works)
