"""One call of a compiler, and what its arguments mean."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

C_SUFFIXES = frozenset({".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP"})
FORTRAN_SUFFIXES = frozenset(
    suffix
    for lower in (".f", ".for", ".ftn", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18")
    for suffix in (lower, lower.upper())
)
_INCLUDED_SUFFIXES = frozenset({".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".fh"})

_TAKES_VALUE = frozenset(
    "-o -I -D -U -L -l -J -B -F -T -u -z -e -x -MF -MT -MQ -MJ -include -include-pch -imacros -isystem "  # noqa: SIM905
    "-iquote -idirafter -iprefix -iwithprefix -isysroot --sysroot -Xlinker -Xclang -Xflang -Xassembler "
    "-Xpreprocessor -mllvm -module -module-dir -target -arch --param -rpath -dumpdir -dumpbase".split()
)
_DEPENDENCY_OUTPUT = ("-MD", "-MMD", "-MP", "-MG", "-MF", "-MT", "-MQ", "-MJ", "-Wp,-MD", "-Wp,-MMD")
_MAKES_NO_CODE = frozenset({"-E", "-M", "-MM", "-fsyntax-only", "-###", "--version", "--help"})
_PROBE_FOLDERS = ("CMakeTmp", "CMakeScratch", "CompilerId", "meson-private", ".sconf_temp")


@dataclass(frozen=True)
class CompilerCall:
    compiler: str
    """Absolute, by the name that it was called by: `clang++` is a link to `clang`, but acts differently."""
    arguments: tuple[str, ...]
    folder: Path

    @cached_property
    def parts(self) -> tuple[tuple[str, ...], ...]:
        """The arguments, each option together with its separate value."""
        words = iter(self.arguments)
        return tuple((word, next(words, "")) if word in _TAKES_VALUE else (word,) for word in words)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """Sources, objects and archives, as written."""
        return tuple(part[0] for part in self.parts if not part[0].startswith("-"))

    @cached_property
    def sources(self) -> tuple[Path, ...]:
        """The C, C++ and Fortran files among the inputs: absolute, with links resolved."""
        return tuple(
            (self.folder / name).resolve()
            for name in self.inputs
            if os.path.splitext(name)[1] in C_SUFFIXES | FORTRAN_SUFFIXES
        )

    @cached_property
    def output(self) -> Path | None:
        """What `-o` names, or the compiler's default for a single output."""
        for part in reversed(self.parts):
            if part[0] == "-o":
                return self.folder / part[1]
            if part[0].startswith("-o") and not part[0].startswith(("-openmp", "-opt", "-objc")):
                return self.folder / part[0][2:]
        if self.links:
            return self.folder / "a.out"
        if "-c" in self.arguments and len(self.inputs) == 1:
            return self.folder / f"{Path(self.inputs[0]).stem}.o"
        return None

    @cached_property
    def options(self) -> tuple[str, ...]:
        """The arguments without inputs, `-c`, `-o` and dependency-file options."""
        return tuple(
            word
            for part in self.parts
            if part[0].startswith("-")
            and part[0] != "-c"
            and not part[0].startswith(_DEPENDENCY_OUTPUT)
            and not (part[0] == "-o" or self.folder / part[0][2:] == self.output)
            for word in part
        )

    @property
    def compiles(self) -> bool:
        return bool(self.sources) and _MAKES_NO_CODE.isdisjoint(self.arguments)

    @property
    def links(self) -> bool:
        return bool(self.inputs) and (_MAKES_NO_CODE | {"-c", "-S"}).isdisjoint(self.arguments)

    @property
    def is_probe(self) -> bool:
        """A build system is asking what the compiler can do. The answer must not depend on the variant."""
        places = [str(self.folder / name) for name in self.inputs]
        return any(
            any(f"/{folder}" in place for folder in _PROBE_FOLDERS)
            or os.path.basename(place).startswith(("conftest.", "CMakeCCompiler", "CMakeCXXCompiler"))
            or "/Modules/CMake" in place
            for place in places
        )


def expand_response_files(arguments: Sequence[str], folder: Path, depth: int = 0) -> Iterator[str]:
    """The arguments with each `@file` replaced by the words in that file."""
    for word in arguments:
        if word.startswith("@") and depth < 8 and (folder / word[1:]).is_file():
            try:
                words = shlex.split(os.fsdecode((folder / word[1:]).read_bytes()))
            except ValueError:
                yield word
            else:
                yield from expand_response_files(words, folder, depth + 1)
        else:
            yield word


def is_source_text(name: str) -> bool:
    """Whether a file's name says that it is compiled or included."""
    suffix = os.path.splitext(name)[1]
    return suffix in C_SUFFIXES or suffix in FORTRAN_SUFFIXES or suffix.lower() in _INCLUDED_SUFFIXES
