"""Makes a loop call an empty function in each iteration, so that its laps can be timed though it calls no other."""

import codecs
import os
import re

from hotloop.lab.bench import Bench
from hotloop.lab.builds.compiled_sources import read_sources
from hotloop.lab.calltimes.paths import MARK, Mark
from hotloop.source.ir.loops import Language, placed_loops

# Weak, so that a header may hold it and no compiler looks inside.
_C_FUNCTION = f"""#ifdef __cplusplus
extern "C"
#endif
__attribute__((weak)) void {MARK}(void);
void {MARK}(void) {{}}
#line 1
""".encode()
_C_CALL = f" if ({MARK}(), 0) {{}} else ".encode()
_FORTRAN_FUNCTION = f"\n      subroutine {MARK[:-1]}\n      end subroutine\n".encode()
_FORTRAN_CALL = f"\n      call {MARK[:-1]}".encode()
_REST_OF_LINE = re.compile(rb"(?![ \t]*;)[^\r\n]*|")


def mark_in_loop(bench: Bench, file: str, line: int) -> Mark | None:
    """`file` is named from the project's folder. None if no loop is written there, as when a macro makes it."""
    name = os.path.relpath(bench.project.folder / file, bench.project.root)
    for source in read_sources(bench, bench.original, [name]).files:
        for loop in (placed.loop for placed in placed_loops(source)):
            if loop.span.line == line and loop.header.editable:
                if source.language in (Language.C, Language.CXX):
                    return Mark(name, loop.header.end, is_fortran=False)
                rest = _REST_OF_LINE.match(source.text, loop.header.end)
                return rest and Mark(name, rest.end(), is_fortran=True)
    return None


def marked(text: bytes, mark: Mark) -> bytes:
    before, after = text[: mark.offset], text[mark.offset :]
    if mark.is_fortran:
        return before + _FORTRAN_CALL + after + _FORTRAN_FUNCTION
    return _C_FUNCTION + before.removeprefix(codecs.BOM_UTF8) + _C_CALL + after
