"""Tells the user how to make their own build take a result, with the edit where it needs one."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import join, quote

from hotloop.lab.compiling.calls import CompilerCall
from hotloop.lab.compiling.settings import CompilerSettings
from hotloop.lab.compiling.wrapper import wrapper_script
from hotloop.lab.toolchain.identity import driven_language

_MPI_WRAPPERS = ("mpicc", "mpicxx", "mpic++", "mpiCC", "mpif90", "mpif77", "mpifort")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_INCLUDE = re.compile(r"^[-s]?include\s+(.+)", re.M)
_ASSIGNMENT = re.compile(r"\s*(?:export\s+|override\s+)?(\w+)\s*[:?+]?=")
_FLAG_VARIABLE = re.compile(r"(C|CXX|F|FC|F77|F90|OPT|LD|C?LINK|FLINK)_?FLAGS")
_PASSING_ON = "if|or|foreach|strip"  # make's functions that can yield an argument
_SUBSTITUTION = rf"\$\((?!(?:{_PASSING_ON})\s)(?:[^()]|\([^()]*\))*\)|`[^`]*`"
_LOOKUP = re.compile(r"(?:\$\(|`)\s*(?:shell\s+)?(?:which|command -v|type -[pP]|firstword|lastword)\s")
_CONDITION = (
    r"^\s*(?:else\s+)?ifn?eq\b.*|\b(?:el)?if\s+(?:!\s+)?(?:\[|(?:test|which|command|type)\b).*?(?:\bthen\b|$)"
)
_VARIABLES = {"c": ("CC", "C"), "c++": ("CXX", "CXX"), "fortran": ("FC", "Fortran")}  # make's, CMake's
_MOST_EDITS = 8
_MOST_NESTING = 4


@dataclass(frozen=True)
class _Line:
    place: str
    text: str


def how_to_keep(
    settings: CompilerSettings,
    calls: Sequence[CompilerCall],
    build_command: str,
    *,
    root: Path | None = None,
    wrapper: Path = Path("/path/to/compiler-wrapper"),
) -> Sequence[str]:
    """`root` is the copy in which `calls` ran, and `wrapper` is where the user finds `wrapper_script`."""
    wrapped = wrapper_script(settings) is not None
    if not calls or not (wrapped or settings.flags):
        return ()
    root = root or Path(os.path.commonpath([call.folder for call in calls]))
    names = {name for call in calls for name in (call.compiler, os.path.basename(call.compiler))}
    spelled = "|".join(map(re.escape, sorted({*names, *_MPI_WRAPPERS}, key=len, reverse=True)))
    compiler = re.compile(rf"(?<![\w./+-])(?:/[\w./+-]*/)?(?:{spelled})(?![\w./+=-])")
    languages = dict.fromkeys(driven_language(call.compiler) for call in calls)
    cmake = any("CMakeFiles/" in word for call in calls for word in call.arguments)
    if not wrapped:
        flags = join(settings.flags)
        opening = f"Add these after the build's own flags, in every compile and link: {flags}"
        if cmake:
            edit = f"add_compile_options({flags}) and add_link_options({flags})"
            return (opening, f"In CMakeLists.txt, after project(), add {edit}.")
        return (opening, *_adding(flags, compiler, build_command, _build_lines(calls, build_command, root)))
    script = quote(str(wrapper))
    lines = [f"Put {wrapper} before the compiler in every compile and link. It adds the flags itself."]
    used = {driven_language(call.compiler): os.path.basename(call.compiler) for call in calls}
    variables = " ".join(f"{_VARIABLES[name][0]}={quote(f'{script} {used[name]}')}" for name in languages)
    if cmake and "fortran" in languages:  # CMake 3 ignores a launcher for its linker
        lines.append(f"Configure a new build folder with this in the environment: {variables}")
    elif cmake:
        steps = ("COMPILER", "LINKER")
        options = (
            f"-DCMAKE_{_VARIABLES[name][1]}_{step}_LAUNCHER={script}" for name in languages for step in steps
        )
        lines.append(f"Configure with {' '.join(options)}")
    elif edits := _wrapping(script, compiler, build_command, _build_lines(calls, build_command, root)):
        lines += edits
    else:
        lines.append(f"Give the build {variables}")
    if settings.profile_guided:
        lines.append(
            "Build twice, from clean: first with HOTLOOP_PROFILE=generate in the environment, then"
            " run the program on a typical input, and build again with HOTLOOP_PROFILE=use."
            " An OpenMP program trains much faster with OMP_THREAD_LIMIT=1."
        )
    return lines


def _adding(flags: str, compiler: re.Pattern[str], command: str, lines: Sequence[_Line]) -> list[str]:
    """Flags go last: `make CC="gcc -O3"` loses to the Makefile's -O, and `make CFLAGS=` drops its flags."""
    call = re.compile(
        rf"((?:^|[;&|(])\s*{compiler.pattern}(?:'[^']*'|\"[^\"]*\"|[^;&|)\n'\"])*?)(\s*(?:$|[;&|)]))", re.M
    )
    if call.search(command):
        return [f"Build with: {call.sub(lambda found: f'{found[1]} {flags}{found[2]}', command)}"]
    given = [name for name in re.findall(r"(\w+)=", command) if _FLAG_VARIABLE.fullmatch(name)]
    edits = [f"In the build command, add them at the end of {name}." for name in given]
    last: dict[str, str] = {}
    for line in lines:
        assigned = _ASSIGNMENT.match(line.text)
        if assigned and _FLAG_VARIABLE.fullmatch(assigned[1]) and assigned[1] not in given:
            last[assigned[1]] = f"{line.place}: add them at the end of {assigned[1]}."
        elif not (assigned or "FLAGS" in line.text) and compiler.search(re.sub(_CONDITION, "", line.text)):
            edits.append(f"{line.place}: add them at the end of `{line.text.strip()}`.")
    return [*edits, *last.values()][:_MOST_EDITS]


def _wrapping(script: str, compiler: re.Pattern[str], command: str, lines: Sequence[_Line]) -> list[str]:
    def wrap(text: str, in_shell: bool) -> str:
        def one(found: re.Match[str]) -> str:
            if not found["name"] and not (_LOOKUP.match(found[0]) and compiler.search(found[0])):
                return found[0]  # it asks about the compiler, as `$(shell gcc -dumpversion)` does
            wrapped = f"{script} {found[0]}"
            return f'"{wrapped}"' if in_shell and text[: found.start()].endswith("=") else wrapped

        return re.sub(rf"{_CONDITION}|{_SUBSTITUTION}|(?P<name>{compiler.pattern})", one, text)

    if (edited := wrap(command, in_shell=True)) != command:
        return [f"Build with: {edited}"]
    texts = ((line.place, line.text.strip()) for line in lines)
    return [
        f"{place}: change `{text}` to `{edited}`"
        for place, text in texts
        if (edited := wrap(text, ".sh:" in place)) != text
    ][:_MOST_EDITS]


def _build_lines(calls: Sequence[CompilerCall], command: str, root: Path) -> list[_Line]:
    """The lines of the makefiles and scripts that this build is likely to have read."""
    folders = dict.fromkeys([root, *(call.folder for call in calls)])
    words = re.findall(r"[\w./+-]+", command)
    named = [
        folder / word for word in words if re.search(r"\.(sh|mk)$|[Mm]akefile", word) for folder in folders
    ]
    usual = [] if "-f" in words else [folder / name for folder in folders for name in _MAKEFILES]
    values = dict(re.findall(r"(\w+)=([\w./+-]+)", command))
    seen: set[Path] = set()
    return [line for path in (*named, *usual) for line in _read(path, path.parent, root, values, seen)]


def _read(path: Path, folder: Path, root: Path, values: dict[str, str], seen: set[Path]) -> Iterator[_Line]:
    path = Path(os.path.normpath(path))
    if path in seen or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    seen.add(path)
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(text.splitlines(), 1):
        if not line.lstrip().startswith("#"):
            yield _Line(f"{os.path.relpath(path, root)}:{number}", line)
    values = dict(re.findall(r"^(\w+)\s*[:?]?=\s*(\S+)\s*$", text, re.M)) | values
    for included in _INCLUDE.findall(text):
        for _ in range(_MOST_NESTING):
            included = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], ""), included)
        for name in included.split():
            yield from _read(folder / name, folder, root, values, seen)
