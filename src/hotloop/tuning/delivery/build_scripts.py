"""For builds without a build system: edits their shell scripts, or writes one around the build command."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from hotloop.lab.compiler_calls.wrapper import NATIVE
from hotloop.tuning.delivery.edits import PURPOSE, BuildEdits, EditRequest, inserted
from hotloop.tuning.delivery.shell import calls_compiler, simple_commands

_COMPILER_VARIABLE = r"\$\{?(?:MPI)?(?:CC|CXX|FC|F77|F9[05]|FORTRAN|\w*COMPILER)\b"
_STAND_IN = """\
#!/usr/bin/env bash
# Stands first in PATH during ../build, and calls the compiler of this name through the wrapper.
here=$(dirname "$0")
PATH=${PATH//"$here:"/}
exec "$here/../compiler-wrapper" "${0##*/}" "$@"
"""


def _definitions(request: EditRequest, script: Path) -> Iterator[str]:
    prefix = request.prefix
    yield f"# {PURPOSE}\n"
    if request.wrapped:
        wrapper = shlex.quote(os.path.relpath(request.wrapper, script.parent))
        yield f'{prefix}_WRAPPER=$(dirname "$(readlink -f "$0")")/{wrapper}\n'
        return
    if request.native:
        yield f'# {NATIVE}\n{prefix}_NATIVE="{" ".join(request.native)}"\n'
    yield f'{prefix}_FLAGS="{" ".join(request.spelled(f"${{{prefix}_NATIVE-}}", str))}"\n'


def _at_compilers(request: EditRequest, text: str) -> list[tuple[int, str]]:
    compiler = re.compile(f"{request.compiler.pattern}|{_COMPILER_VARIABLE}")
    return [
        (words[0].start, f'"${request.prefix}_WRAPPER" ')
        if request.wrapped
        else (words[-1].end, f" ${request.prefix}_FLAGS")
        for words in simple_commands(text)
        if calls_compiler(words, compiler)
    ]


def edit_scripts(request: EditRequest) -> BuildEdits:
    edits = BuildEdits()
    for path in {Path(name).resolve() for name in request.bench.original.build.read}:
        text = (
            request.text(path) if path.suffix in ("", ".sh", ".bash") and path.name != "configure" else None
        )
        is_shell = text and (re.match(r"#!.*\b(ba|da|k)?sh\b", text) or path.suffix)
        if text and is_shell and (places := _at_compilers(request, text)):
            opening = re.match(r"(#.*\n)*", text)
            places.append((opening.end() if opening else 0, "".join(_definitions(request, path)) + "\n"))
            edits |= BuildEdits(frozenset((path, *place) for place in places))
    return edits


def _script(request: EditRequest, settings: str, command: str) -> BuildEdits:
    text = (
        "#!/usr/bin/env bash\n# Builds the program.\nset -o pipefail\n"
        f'{settings}cd "$(dirname "$(readlink -f "$0")")/.." || exit\n{command}\n'
    )
    return BuildEdits(added={request.folder / "build": text}, script=request.folder / "build")


def edit_command(request: EditRequest) -> BuildEdits:
    """For a build command that calls the compiler itself."""
    if not (places := _at_compilers(request, request.command)):
        return BuildEdits()
    definitions = "".join(_definitions(request, request.folder / "build"))
    return _script(request, definitions, inserted(request.command, places))


def edit_search_path(request: EditRequest) -> BuildEdits:
    """For any build that finds its compilers by name."""
    if not request.wrapped:
        return BuildEdits()
    names = {os.path.basename(call.compiler) for call in request.bench.original.build.calls}
    stand_ins = BuildEdits(added={request.folder / "bin" / name: _STAND_IN for name in names})
    settings = f'# {PURPOSE}\nexport PATH="$(dirname "$(readlink -f "$0")")/bin:$PATH"\n'
    return stand_ins | _script(request, settings, request.command)
