"""Finds an LLVM that can load the pass, and compiles the pass and its runtime with it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import MissingToolError
from hotloop.lab.system import native
from hotloop.lab.system.atomic_write import write_whole
from hotloop.lab.toolchain.identity import identify
from hotloop.lab.toolchain.installed import on_path
from hotloop.lab.toolchain.tools import ask

HERE = Path(__file__).parent
_OLDEST = 17
_TESTED = 19


def packages(major: int = _TESTED) -> str:
    return (
        f"On Debian or Ubuntu: apt install clang-{major} llvm-{major}-dev libomp-{major}-dev, and flang-{major} "
        f"for Fortran. Without root: conda install -c conda-forge clangxx={major} llvmdev={major} llvm-openmp "
        f"flang={major}. Or use `--method counts`, which needs no LLVM."
    )


@dataclass(frozen=True)
class Llvm:
    major: int
    clang: str
    flang: str | None
    config: str

    def compiler(self, language: str) -> str:
        if language != "fortran":
            return self.clang
        if not self.flang:
            raise MissingToolError(
                f"the program has Fortran, and there is no flang {self.major}. {packages(self.major)}"
            )
        return self.flang

    @property
    def libraries(self) -> str:
        return ask([self.config, "--libdir"]).out.strip()

    def openmp_header(self) -> Path:
        """A folder with flang's `omp_lib.h` alone. flang does not look for it, and its own folder also holds the
        intrinsic modules, which must not be found there as the user's."""
        header = Path(ask([self.config, "--includedir"]).out.strip(), "flang", "omp_lib.h")
        copy = native.cache_folder() / f"flang-openmp-{self.major}" / header.name
        if header.is_file() and not copy.exists():
            write_whole(copy, header.read_bytes())
        return copy.parent

    def plugin(self) -> Path:
        # Optimising the pass would cost more, once, than it saves on all but huge programs.
        options = (*shlex.split(ask([self.config, "--cxxflags"]).out), "-O0", "-w", "-shared", "-fPIC")
        return native.compiled(HERE / "pass" / "plugin.cpp", (*options, "-lstdc++"), self.clang)

    def runtime(self, label_bytes: int) -> Path:
        return self._library("runtime", label_bytes, ("-lstdc++", "-ldl"))

    def mpi_models(self, label_bytes: int, includes: Sequence[str]) -> Path:
        return self._library("mpi", label_bytes, tuple(f"-I{folder}" for folder in includes))

    def _library(self, folder: str, label_bytes: int, options: tuple[str, ...]) -> Path:
        first, *others = sorted((HERE / folder).glob("*.c*"))
        common = ("-shared", "-fPIC", "-pthread", "-fvisibility=hidden", "-D_GNU_SOURCE")
        options = (*common, f"-DLABEL_TYPE=uint{8 * label_bytes}_t", *options)
        return native.compiled(first, options, self.clang, tuple(others))

    def mpi_module(self, header: Path) -> Path:
        """A folder with a module `mpi` made of `mpif.h`, since flang cannot read another compiler's modules."""
        facts = header.stat()
        folder = native.cache_folder() / f"mpi-module-{self.major}-{facts.st_ino}-{facts.st_mtime_ns}"
        if not (folder / "mpi.mod").exists():
            write_whole(source := folder / "mpi.f90", b"module mpi\ninclude 'mpif.h'\nend module\n")
            command = [self.compiler("fortran"), "-fsyntax-only", f"-I{header.parent}", str(source)]
            if (complaint := native.make_cached(folder / "mpi.mod", command)) is not None:
                raise MissingToolError(f"flang cannot read {header}:\n{complaint}\nUse `--method counts`.")
        return folder


def _clangs() -> list[str]:
    return list({path.resolve(): str(path) for path in on_path("clang")}.values())


def _usable(clang: str) -> Llvm | str:
    compiler = identify(clang)
    if compiler.family != "clang" or compiler.version < (_OLDEST,):
        return f"{clang} is not clang {_OLDEST} or later"
    config = compiler.llvm_tool("llvm-config")
    if (
        not config
        or not Path(ask([config, "--includedir"]).out.strip(), "llvm/Passes/PassBuilder.h").is_file()
    ):
        return f"{clang} is installed without LLVM's headers"
    flang = compiler.llvm_tool("flang-new") or compiler.llvm_tool("flang")
    return Llvm(compiler.version[0], clang, flang, config)


def find_llvm() -> Llvm:
    """Of those on PATH, one with flang if there is any, and the nearest to the release that is tested."""
    found = list(map(_usable, _clangs()))
    if usable := [each for each in found if isinstance(each, Llvm)]:
        return min(usable, key=lambda llvm: (not llvm.flang, abs(llvm.major - _TESTED)))
    reason = "; ".join(map(str, found)) or "there is no clang on PATH"
    raise MissingToolError(f"the LLVM method cannot run: {reason}. {packages()}")
