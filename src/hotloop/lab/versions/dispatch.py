"""Writes several versions of each nest into one file, under a switch that turns.c sets. It is never handed over."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

MOST_NESTS = 256
_MOST_INSERTED = 40
_PROTOTYPES = b"""#ifdef __cplusplus
extern "C" {
#endif
int hotloop_begin(int, int);
void hotloop_end(int);
#ifdef __cplusplus
}
#endif
"""
_C_LABEL = re.compile(rb"\s*(?!default\b|case\b)\w+\s*:(?!:)")
_FORTRAN_LABEL = re.compile(rb"\s{0,4}\d+\s")
_CONSTRUCT_NAME = re.compile(rb"\s*(\w+)\s*:\s*(?:do|if|block|associate|select|where|forall)\b", re.I)
_LOOP_DIRECTIVE = re.compile(rb"\s*[!c*]\$omp\s+(parallel\s+do|do|simd|taskloop)\b", re.I)
_DIRECTIVE = re.compile(rb"\s*[!c*]\$omp\b", re.I)
_LOOP_END = re.compile(rb"\s*[!c*]\$omp\s+end\s*(parallel\s*do|do|simd|taskloop)\b", re.I)

Lines = Sequence[bytes]


@dataclass(frozen=True)
class NestVersion:
    body: Lines
    inserted: Sequence[tuple[int, bytes]] = ()
    """Lines that it needs before the nest, such as declarations, each with the index of the line that follows."""


def whole_statement(lines: Lines, start: int, end: int, *, is_fortran: bool) -> tuple[int, int]:
    """A nest with the directives above it, as lines that a switch can enclose.

    In Fortran, a region that opens there stays outside, and the directive that ends the loop goes inside.
    """
    if not is_fortran:
        return start, end
    while _DIRECTIVE.match(lines[start]) and not _LOOP_DIRECTIVE.match(lines[start]):
        start += 1
    following = next((n for n in range(end, len(lines)) if lines[n].strip()), end)
    has_end = _DIRECTIVE.match(lines[start]) and following < len(lines) and _LOOP_END.match(lines[following])
    return start, following + 1 if has_end else end


def version_of(base: Lines, start: int, end: int, changed: Lines, *, is_fortran: bool) -> NestVersion | None:
    """What `changed` has in place of those lines of `base`. None if it changes more, or a copy would not compile."""
    tail = len(changed) - (len(base) - end)
    if changed[tail:] != base[end:]:
        return None
    inserted: list[tuple[int, bytes]] = []
    for place, line in enumerate(base[:start]):
        while (at := place + len(inserted)) < tail and changed[at] != line:
            inserted.append((place, changed[at]))
        if at >= tail or len(inserted) > _MOST_INSERTED:
            return None
    body = changed[start + len(inserted) : tail]
    has_label = any(map((_FORTRAN_LABEL if is_fortran else _C_LABEL).match, body))
    return None if has_label else NestVersion(body, inserted)


def _c_switch(nest: int, versions: Sequence[NestVersion]) -> bytes:
    """By `if`, so that a `break` means what it did."""
    text = b"{ const int hotloop_version = hotloop_begin(%d, %d);\n" % (nest, len(versions))
    for number, version in enumerate(versions):
        test = b"if (hotloop_version == %d) " % number if number < len(versions) - 1 else b""
        text += b"%s%s{\n%s}\n" % (b"else " * bool(number), test, b"".join(version.body))
    return text + b"hotloop_end(%d); }\n" % nest


def _fortran_switch(nest: int, versions: Sequence[NestVersion]) -> bytes:
    """In columns that both source forms take. Each version's declarations go into a block of its own."""

    def statements(*lines: bytes) -> bytes:
        return b"".join(b"      %s\n" % line for line in lines)

    begin = b"call hotloop_begin(%d, %d, hotloop_version)" % (nest, len(versions))
    text = statements(b"block", b"integer(4) hotloop_version", begin, b"select case (hotloop_version)")
    for number, version in enumerate(versions):
        body = b"".join(version.body)
        for name in {found[1] for line in version.body if (found := _CONSTRUCT_NAME.match(line))}:
            body = re.sub(rb"(?i)\b%s\b" % name, b"%s_%d" % (name, number), body)
        declarations = b"".join(line for _, line in version.inserted)
        text += statements(b"case (%d)" % number, b"block") + declarations + body + statements(b"end block")
    return text + statements(b"end select", b"call hotloop_end(%d)" % nest, b"end block")


def with_switches(
    base: Lines, nests: Sequence[tuple[int, int, int, Sequence[NestVersion]]], *, is_fortran: bool
) -> bytes:
    """`nests` has each one's number, start, end and other versions. Version 0 is the base's own."""
    lines = list(base)
    before: dict[int, list[list[bytes]]] = defaultdict(list)
    for number, start, end, others in nests:
        versions = [NestVersion(base[start:end]), *others]
        switch = (_fortran_switch if is_fortran else _c_switch)(number, versions)
        lines[start:end] = [switch, *[b""] * (end - start - 1)]
        for version in () if is_fortran else others:
            for place in {place for place, _ in version.inserted}:
                if (block := [line for at, line in version.inserted if at == place]) not in before[place]:
                    before[place].append(block)
    for place, blocks in before.items():
        lines[place] = b"".join(line for block in blocks for line in block) + lines[place]
    text = b"".join(lines)
    return text if is_fortran else _PROTOTYPES + text.removeprefix(b"\xef\xbb\xbf")
