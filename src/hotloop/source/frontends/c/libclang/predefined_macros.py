"""Makes the user's conditionals see the real compiler, although libclang reads them.

System headers must go on seeing clang, or they would use built-ins that it lacks. So the macros are
renamed in the user's files alone, to names of the same length, which then get the real compiler's values.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from hotloop.source.compilation import Compilation
from hotloop.source.frontends.c.libclang.options import built_in_headers

_CLANG_ONLY = ("__clang__", "__clang_major__", "__clang_minor__", "__clang_patchlevel__", "__llvm__")
_BEFORE_GCC_14 = ("__has_feature", "__has_extension")
_ANY_COMPILER = re.compile(
    rb"^[ \t]*#[ \t]*(?:if|elif)(?:\\\r?\n|.)*?\b(__clang\w*|__llvm__|__GNU[CG]\w*|__INTEL\w*|__PGI\w*|__NV\w*|_CRAYC"
    rb"|__cray__|__FUJITSU|__FCC_\w*|__xlC__|__ibmxl__|__NEC__)\b",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Disguise:
    macros: tuple[tuple[str, int | None], ...]
    """Each with the real compiler's value, or None where that has no such macro."""

    def renamed(self, text: bytes) -> bytes:
        if not self.macros:
            return text
        names = "|".join(name for name, _ in self.macros).encode()
        return re.sub(rb"\b(?:" + names + rb")\b", lambda match: match[0].swapcase(), text)

    @property
    def arguments(self) -> list[str]:
        return [f"-D{name.swapcase()}={value}" for name, value in self.macros if value is not None]


def disguise_for(compilation: Compilation) -> Disguise | None:
    """None for a compiler that is neither gcc nor clang, whose macros are not known."""
    name = Path(compilation.compiler).name
    if re.match(r"icc|icpc|icx|icpx|nvc|pgc|cray|xl[cC]|fcc|FCC|ncc|nc\+\+", name):
        return None
    folders = " ".join(compilation.system_includes)
    if version := re.search(r"/clang/(\d+)", folders):
        return Disguise((("__clang_major__", int(version[1])),))
    if "clang" in name:
        return Disguise(())
    version = re.search(r"/gcc/[^/ ]+/(\d+)(?:\.(\d+))?", folders or " ".join(built_in_headers()))
    if version is None:
        return None
    major = int(version[1])
    absent = _CLANG_ONLY + (_BEFORE_GCC_14 if major < 14 else ())
    present = (("__GNUC__", major), ("__GNUC_MINOR__", int(version[2] or 1)))
    return Disguise((*((macro, None) for macro in absent), *present))


def compiler_test(text: bytes) -> str | None:
    """A macro by which the text asks which compiler reads it."""
    match = _ANY_COMPILER.search(text)
    return match[1].decode() if match else None
