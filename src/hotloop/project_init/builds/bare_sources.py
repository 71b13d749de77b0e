"""Compiler commands for source files that come with no build."""

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from hotloop.lab.toolchain.identity import source_language
from hotloop.project_init.builds.plan import BuildPlan, compiler_for
from hotloop.project_init.folder import OPENMP, SourceFolder

_MOST_FILES = 200
_MOST_PROGRAMS = 4
_C_MAIN = re.compile(r"^\s*(?:(?:int|void|auto)\s+)?main\s*\(", re.MULTILINE)
_FORTRAN_MAIN = re.compile(r"^[ \t]*program[ \t]+\w", re.MULTILINE | re.IGNORECASE)
_MODULE = re.compile(r"^[ \t]*module[ \t]+(\w+)[ \t]*(?:!.*)?$", re.MULTILINE | re.IGNORECASE)
_USE = re.compile(r"^[ \t]*(?:use\b(?:[^:\n!]*::)?|submodule *\()[ \t]*(\w+)", re.MULTILINE | re.IGNORECASE)
_INCLUDE = re.compile(r"""^[ \t]*#?[ \t]*include[ \t]*["'<]([^"'>]+)""", re.MULTILINE | re.IGNORECASE)
_MPI = re.compile(r"\bmpi_init", re.IGNORECASE)
_LAPACK = re.compile(r"\bcall +[sdcz](?:gemm|gemv|gesv|getrf|syev|heev|potrf|gesvd|geev)\b", re.IGNORECASE)


def _is_fortran(file: PurePosixPath) -> bool:
    return source_language(file.name) == "fortran"


def _in_order(files: list[PurePosixPath], texts: Mapping[PurePosixPath, str]) -> list[PurePosixPath]:
    """With each Fortran module, wherever it is, before the files that use it."""
    modules = {
        name.lower(): file
        for file in (*texts, *files)
        if _is_fortran(file)
        for name in _MODULE.findall(texts[file])
    }
    ordered: dict[PurePosixPath, None] = {}
    seen: set[PurePosixPath] = set()

    def add(file: PurePosixPath) -> None:
        if file not in seen:
            seen.add(file)
            for name in map(str.lower, _USE.findall(texts[file]) if _is_fortran(file) else ()):
                add(modules.get(name, file))
            ordered[file] = None

    for file in files:
        add(file)
    return list(ordered)


def _command(folder: SourceFolder, main: PurePosixPath, files: list[PurePosixPath], text: str) -> str:
    languages = {source_language(file.name) for file in files}
    language = next(name for name in ("fortran", "c++", "c") if name in languages)
    mixes_cpp = "c++" in languages and len(languages) > 1
    driver = "c" if language == "c++" and mixes_cpp else language  # g++ would read the C files as C++
    included = {PurePosixPath(name) for name in _INCLUDE.findall(text)}
    folders = {
        str(file).removesuffix(str(name)).rstrip("/") or "."
        for name in included
        if not any(folder.has(source.parent / name) for source in files)
        for file in folder.files
        if file.parts[-len(name.parts) :] == name.parts
    }
    words = [
        compiler_for(driver, mpi=bool(_MPI.search(text))),
        "-O2",
        *(["-fopenmp"] if OPENMP.search(text) else []),
        *(["-cpp"] if language == "fortran" and re.search(r"(?m)^#", text) else []),
        *(f"-I{place}" for place in sorted(folders)),
        *map(str, files),
        "-o",
        f"{main.stem}.x" if (folder.path / main.stem).is_dir() else main.stem,
        *(["-llapack", "-lblas"] if _LAPACK.search(text) else []),
        *(["-lstdc++"] if mixes_cpp else []),
        *(["-lm"] if driver == "c" else []),
    ]
    return shlex.join(words)


def loose_builds(folder: SourceFolder) -> Iterator[tuple[BuildPlan, ...]]:
    """For each main program: with the other files beside it and in src/, and then with its modules alone."""
    texts = {file: folder.text(file) for file in folder.sources[:_MOST_FILES]}
    included = {PurePosixPath(name).name for text in texts.values() for name in _INCLUDE.findall(text)}
    texts = {file: text for file, text in texts.items() if file.name not in included}
    mains = [
        file for file, text in texts.items() if (_FORTRAN_MAIN if _is_fortran(file) else _C_MAIN).search(text)
    ]
    # Fortran's PROGRAM statement is optional.
    mains = mains or [file for file in texts if _is_fortran(file) and len(texts) == 1]
    mains.sort(key=lambda main: (not re.search("main|app|driver|bench", str(main)), "test" in str(main)))
    for main in mains[:_MOST_PROGRAMS]:
        others = [
            file
            for file in texts
            if file not in mains and (file.parent == main.parent or file.parts[0] in ("src", "lib", "source"))
        ]
        choices = (_in_order(chosen, texts) for chosen in ([*others, main], [main])[: 2 if others else 1])
        commands = (
            _command(folder, main, files, "\n".join(map(texts.__getitem__, files))) for files in choices
        )
        yield tuple(BuildPlan("source files", PurePosixPath(), command) for command in commands)
