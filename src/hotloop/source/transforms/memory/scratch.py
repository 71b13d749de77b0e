"""Keeps a C or C++ routine's scratch memory from one call to the next, for each thread apart."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

from hotloop.source.emit.additions import after_includes, inclusion, lines_atop
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.frontends.c.libclang.options import HEADER_SUFFIXES
from hotloop.source.ir.loops import Language
from hotloop.source.ir.objects import LocalVector
from hotloop.source.legality.heap import (
    HeapBlock,
    block_of,
    has_cxx11,
    require_host_code,
    require_no_call_at_exit,
    whole_declaration,
)
from hotloop.source.legality.reach import reach_of
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, listed
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform

_WHY = "Kept from call to call, by each thread, to spare allocating it each time."
_OWN_THREADS = frozenset({"pthread_create", "thrd_create"})
_TASKS = frozenset({"task", "taskloop", "tbb", "co_await", "co_yield", "swapcontext"})

# A block that is still out, as in a recursive call, is forgotten, and then is freed like any other.
_BUFFER = """
struct {buffer} {{
\tvoid *data;
\tsize_t size;
\tint in_use;{destructor}
}};

static {inline} void *{buffer}_get(struct {buffer} *kept, size_t size) {{
\tif (kept->in_use || !kept->data || size > kept->size) {{
\t\tvoid *old = kept->in_use ? NULL : kept->data;
\t\tkept->data = NULL;
\t\t{free}(old);
\t\tkept->data = {malloc}(size);
\t\tkept->size = size;
\t}}
\tkept->in_use = 1;
\treturn kept->data;
}}

static {inline} void {buffer}_put(struct {buffer} *kept, const void *data) {{
\tif (data == kept->data && kept->size <= 128 << 20)
\t\tkept->in_use = 0;
\telse
\t\t{free}((void *)data);
}}"""
_DESTRUCTOR = "\n\t~{buffer}() {{ if (!in_use) {free}(data); }}"
_ZEROED = """
static {inline} void *{buffer}_get_zeroed(struct {buffer} *kept, size_t count, size_t size) {{
\tvoid *data = {buffer}_get(kept, size && count > (size_t)-1 / size ? (size_t)-1 : count * size);
\treturn data ? memset(data, 0, count * size) : NULL;
}}"""
_CHECKED = """
static {inline} void *{buffer}_checked(void *data) {{
\tif (!data) {{
\t\tperror("malloc");
\t\texit(EXIT_FAILURE);
\t}}
\treturn data;
}}"""
_FAMILIES = {
    "malloc": ("scratch", "malloc", "free"),
    "new": ("scratch_array", "operator new[]", "operator delete[]"),
}


@dataclass(frozen=True)
class KeepScratch(Transform):
    """At a routine as a whole, for the pointers and vectors with these keys."""

    verb = "keep scratch"
    keys: tuple[str, ...]

    def apply(self, site: Site) -> Rewritten:
        view, objects = site.view, site.view.routine.objects
        require_host_code(site)
        if has_cxx11(site):
            require_no_call_at_exit(site)
        blocks = [block_of(site, it) for it in objects.pointers if it.variable.key in self.keys]
        vectors = [it for it in objects.vectors if it.variable.key in self.keys]
        for it in (*_block_edits(site, blocks), *_vector_edits(site, vectors)):
            view = view.with_edit(it)
        return Rewritten(view, PROVEN, f" in {view.routine.name}", (view.whole,))


def _block_edits(site: Site, blocks: Sequence[HeapBlock]) -> Iterator[Edit]:
    if not blocks:
        return
    style, routine = site.style, site.view.routine
    if not has_cxx11(site) and _OWN_THREADS & site.view.program.words:
        raise RefusalError("the program starts threads of its own, and each would leave its memory behind")
    yield from inclusion(style, "stdlib.h")
    yield from inclusion(style, "string.h") if any(it.allocator.zeroes for it in blocks) else ()
    yield from inclusion(style, "stdio.h") if any(it.allocator.checks for it in blocks) else ()
    slots: dict[str, list[str]] = {}
    for block in blocks:
        pointer, buffer = block.pointer, _buffer_name(site, block.allocator.family)
        taken = [it for own in slots.values() for it in own]
        slot = site.fresh(f"{pointer.variable.name}_kept", taken=taken)
        slots.setdefault(buffer, []).append(slot)
        yield from _helpers(site, block, buffer)
        span, declared = pointer.allocation.span, pointer.variable.declared
        if (
            pointer.addressed
            and declared
            and declared.editable
            and style.after(declared.end).text in ",;"
            and "=" not in style.text_of(declared)
        ):
            # Compilers warn of a pointer that may be unset only once its address is no longer taken.
            yield edit(declared.end, declared.end, " = NULL")
        yield edit(span.start, span.end, _allocation(site, block, buffer, slot))
        for release in block.releases:
            text = f"{buffer}_put(&{slot}, {pointer.variable.name})"
            yield edit(
                release.span.start, release.span.end, text + f", {pointer.variable.name} = NULL" * block.nulls
            )
    storage = "thread_local" if has_cxx11(site) else "__thread struct"
    lines = [
        line
        for buffer, own in slots.items()
        for line in textwrap.wrap(
            f"static {storage} {buffer} {', '.join(own)};", 90, subsequent_indent="    "
        )
    ]
    yield lines_atop(style, routine.span, routine.body[0].span, lines, _WHY)


def _buffer_name(site: Site, family: str) -> str:
    """A header's may meet a source file's in one compiler call."""
    path = PurePath(site.view.source.file)
    stem = re.sub(r"\W", "_", path.stem.lower()) + "_" if path.suffix in HEADER_SUFFIXES else ""
    names = (
        f"{stem.lstrip('0123456789')}{_FAMILIES[family][0]}{it}"
        for it in ("", "_buffer", "_block", "_memory")
    )
    words = site.view.program.words
    name = next((it for it in names if words.isdisjoint((it, f"{it}_get", f"{it}_put"))), None)
    if name is None:
        raise RefusalError("the program already has the names that the patch would use")
    return name


def _helpers(site: Site, block: HeapBlock, buffer: str) -> Iterator[Edit]:
    style, allocator = site.style, block.allocator
    _, malloc, free = _FAMILIES[allocator.family]
    names = {"buffer": buffer, "malloc": malloc, "free": free, "inline": "inline"}
    if style.source.language is Language.C and not getattr(style, "has_c99", False):
        names["inline"] = "__inline"
    names["destructor"] = _DESTRUCTOR.format(**names) * has_cxx11(site)
    bodies = (it.body[0].span.start for it in style.source.routines if it.body)
    unit = min(filter(None, map(style.indent_at, bodies)), key=len, default="  ")

    def added(template: str, comment: str = "") -> Edit:
        first, *lines = template.format(**names).replace("\t", unit).split("\n")
        return after_includes(style, [first, *style.comment(comment, ""), *lines])

    yield added(_BUFFER, "Memory that is handed out again and again. Blocks above 128 MiB are not held.")
    yield from [added(_ZEROED)] * allocator.zeroes
    yield from [added(_CHECKED)] * allocator.checks


def _allocation(site: Site, block: HeapBlock, buffer: str, slot: str) -> str:
    allocator, pointer = block.allocator, block.pointer
    factors = [site.style.text_of(pointer.allocation.arguments[it]) for it in allocator.factors]
    is_cxx = site.view.source.language is Language.CXX
    is_typed = allocator.unit != 1 or allocator.family == "new" or (is_cxx and not block.gives_void)
    if allocator.unit != 1:
        factors.insert(0, f"sizeof({block.element})" if is_cxx else f"sizeof *{pointer.variable.name}")
    elif len(factors) > 1 and not allocator.zeroes:
        factors.insert(0, "(size_t)1")

    def product(own: Sequence[str]) -> str:
        if len(own) == 1:
            return own[0]
        return (
            " * ".join(it if re.fullmatch(r"[\w.]+|sizeof.*|\(size_t\)1", it) else f"({it})" for it in own)
            or "1"
        )

    if allocator.zeroes:
        text = f"{buffer}_get_zeroed(&{slot}, {product(factors[:-1])}, {factors[-1]})"
    else:
        text = f"{buffer}_get(&{slot}, {product(factors)})"
    text = f"{buffer}_checked({text})" if allocator.checks else text
    return f"static_cast<{block.element} *>({text})" if is_cxx and is_typed else text


def _vector_edits(site: Site, vectors: Sequence[LocalVector]) -> Iterator[Edit]:
    style, taken = site.style, list[str]()
    for statement, group in groupby(vectors, lambda it: it.statement):
        own = list(group)
        written, indent = whole_declaration(site, own), style.indent_at(statement.start)
        _require_one_at_a_time(site, own)
        taken += (site.fresh(f"{it.variable.name}_kept", taken=taken) for it in own)
        kept = taken[-len(own) :]
        lines = [f"static thread_local {written} {', '.join(kept)};"]
        for vector, slot in zip(own, kept, strict=True):
            # The threads of a region share a reference, whereas each would see its own `thread_local`.
            lines += [f"{written} &{vector.variable.name} = {slot};", _refill(site, vector)]
        comment = [it.lstrip() for it in style.comment(_WHY, indent)] * (len(taken) == len(own))
        yield edit(statement.start, statement.end, (style.newline + indent).join([*comment, *lines]))


def _require_one_at_a_time(site: Site, vectors: Sequence[LocalVector]) -> None:
    view, names = site.view, listed([it.variable.name for it in vectors])
    if not has_cxx11(site):
        raise RefusalError("the build asks for a C++ that has no `thread_local`")
    if any(it.given_away or "capacity" in it.methods or it.form == "other" for it in vectors):
        raise RefusalError(f"{names} is no scratch: it is made elsewhere, returned, moved or swapped")
    if any(it.variable.constant for it in vectors):
        raise RefusalError(f"{names} is constant")
    start, end = vectors[0].statement, vectors[0].scope
    reach = reach_of(view, type(start)(start.start, end.end, start.line, end.end_line))
    if reach.holds(view) or not view.routine.symbols:
        raise RefusalError(f"{view.routine.name} may call itself while it uses {names}")
    if reach.unknown:
        raise RefusalError(f"{reach.unknown[0]} may lead back to {view.routine.name} while it uses {names}")
    has_directives = "#pragma" in site.style.text_of(view.routine.span) or any(reach.directive_words())
    words = view.program.words
    if _TASKS & words and (has_directives or (_TASKS - {"task", "taskloop"}) & words):
        raise RefusalError(
            f"a thread may start another task that calls {view.routine.name} while it uses {names}"
        )


def _refill(site: Site, vector: LocalVector) -> str:
    name, given = vector.variable.name, ", ".join(map(site.style.text_of, vector.arguments))
    return {
        "empty": f"{name}.clear();",
        "sized": f"{name}.assign({given}, {{}});",
        "filled": f"{name}.assign({given});",
        "copied": f"{name} = {given};",
        "listed": f"{name}.assign({{{given}}});",
    }[vector.form]
