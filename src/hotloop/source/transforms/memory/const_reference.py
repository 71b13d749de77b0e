"""Makes a constant reference of a C++ parameter or variable that only reads a copy of a large object."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.emit.additions import lines_atop
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.files import style_of
from hotloop.source.emit.style import FileStyle
from hotloop.source.frontends.configuration import statements_of
from hotloop.source.ir.expressions import Storage
from hotloop.source.ir.loops import walk
from hotloop.source.ir.objects import Copy, Declarator
from hotloop.source.legality.copies import goes_element_by_element, overlaps
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.legality.verdicts import PROVEN, Verdict, listed, required, unproven, weakest
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform


@dataclass(frozen=True)
class ConstReference(Transform):
    """At a routine as a whole. It changes the declarations that start at these offsets."""

    verb = "const reference"
    starts: tuple[int, ...]

    def apply(self, site: Site) -> Rewritten:
        view, routine = site.view, site.view.routine
        copies = [it for it in routine.objects.copies if it.span.start in self.starts]
        if len(copies) < len(self.starts):
            raise RefusalError(
                f"under one of the ways in which {routine.name} is compiled, it needs its copy"
            )
        verdicts, tested = [], []
        for copy in copies:
            verdicts.append(_preconditions(site, copy))
            found = overlaps(view, copy)
            if harmless := [it for it in found if it.same and goes_element_by_element(view, copy, it.name)]:
                # The two may now be one, which no other change to this routine allows for.
                view = view.with_routine(replace(routine))
            found = [it for it in found if it not in harmless]
            tests = [it.test for it in found if it.test and _can_call_itself(site)]
            if len(tests) < len(found):
                names = listed(sorted({it.name for it in found}), "or")
                verdicts.append(
                    unproven(f"writing to {names} may change the original of {copy.variable.name}")
                )
            elif tests:
                tested.append((copy, tests))
            for declarator in copy.declarators:
                file = file_with(view, declarator)
                style = style_of(view.program.file(file, view.source.language))
                view = view.with_edit(_respelled(style, declarator), file)
        if tested:
            view = view.with_edit(_guard(site, tested))
        words = f" for {listed([it.variable.name for it in copies])} in {routine.name}"
        return Rewritten(view, weakest(verdicts), words, (view.whole,))


def _preconditions(site: Site, copy: Copy) -> Verdict:
    view, name = site.view, copy.variable.name
    routine = view.routine
    if "const_cast" in view.program.words or "decltype" in site.style.text_of(routine.span):
        raise RefusalError(f"`const_cast` or `decltype` may tell {name} from a constant reference")
    directives = [it for node in walk(routine.body) for it in openmp.directives_of(node)]
    for directive in directives:
        if any(name in re.findall(r"\w+", it.argument) for it in directive.clauses if it.name != "shared"):
            raise RefusalError(f"the directive at line {directive.span.line} names {name}")
    is_parameter = copy.variable.storage is Storage.ARGUMENT
    waits = [it for it in directives if it.span in copy.scope and it.words != ("simd",)]
    if waits and not ("parallel" in waits[0].words and all("task" not in it.words for it in waits)):
        raise RefusalError(f"other threads may change the original of {name} at line {waits[0].span.line}")
    if is_parameter:
        _require_every_prototype(site, copy)
    return required(one_configuration(site, copy.span, copy.scope)) if routine.body else PROVEN


def _written_type(style: FileStyle, declarator: Declarator) -> str:
    text = style.text[declarator.start : declarator.name].strip()
    if not re.fullmatch(r"[\w:<>,\s*]+", text) or style.after(declarator.name).text == "[":
        raise RefusalError(f"the declaration `{text}` cannot be made a reference")
    return text.removeprefix("const ").removesuffix(" const").strip()


def _require_every_prototype(site: Site, copy: Copy) -> None:
    """Another file or branch may declare the function for itself, or take its address."""
    routine = site.view.routine
    name = routine.name.rpartition("::")[2]
    written = _written_type(site.style, copy.declarators[0])
    if "#" not in "".join(routine.symbols) or (routine.instantiated and "<" not in written):
        raise RefusalError(f"{name} has C linkage, or deduces the type of {copy.variable.name}")
    last = re.findall(r"\w+", written.partition("<")[0])[-1]
    declares = re.compile(rf"\b{last}\b(?:\s*<[^;(){{}}]*>)?\s*(?:const\b\s*)?(?:\w+\s*)?(?:[,=]|$)")
    mention = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)\s*(?:<[^;(){{}}]*>\s*)?(?:\(([^;(){{}}]*))?")
    for file, text in site.view.program.files.items():
        seen = [it.start for it in copy.declarators if it.text == text]
        for found in mention.finditer(statements_of(text)) if name.encode() in text else ():
            is_seen = any(found.start() < it <= found.end() for it in seen)
            is_address = found[1] is None and (
                routine.this is None or found.string[: found.start()].endswith("::")
            )
            if not is_seen and (is_address or declares.search(found[1] or "")):
                line = text.count(b"\n", 0, found.start()) + 1
                raise RefusalError(f"{file}:{line} declares {name} again, or names it without calling it")


def file_with(view: RoutineView, declarator: Declarator) -> str:
    files = [name for name, text in view.program.files.items() if text == declarator.text]
    if len(files) != 1:
        raise RefusalError(f"a prototype of {view.routine.name} is in no single file of the project")
    return files[0]


def _respelled(style: FileStyle, declarator: Declarator) -> Edit:
    written = _written_type(style, declarator)
    hugs_type = len(re.findall(r"[\w>]& \w", style.text)) > len(re.findall(r"[\w>] &\w", style.text))
    return edit(declarator.start, declarator.name, f"const {written}{'& ' if hugs_type else ' &'}")


def _can_call_itself(site: Site) -> bool:
    routine = site.view.routine
    return (
        not (routine.instantiated or routine.constexpr)
        and all(it.name for it in routine.arguments)
        and not any(it.type.spelling.endswith("&&") for it in routine.arguments)
    )


def _guard(site: Site, tested: Sequence[tuple[Copy, list[str]]]) -> Edit:
    """Where the argument is what the routine writes to, it calls itself with a copy."""
    routine = site.view.routine

    def lines() -> Iterator[str]:
        for copy, tests in tested:
            own = f"{_written_type(site.style, copy.declarators[0])}({copy.variable.name})"
            arguments = ", ".join(own if it.key == copy.variable.key else it.name for it in routine.arguments)
            call = f"return {routine.name.rpartition('::')[2]}({arguments});"
            for test in tests:
                yield from (
                    [f"if ({test}) {call}"] if len(test + call) < 72 else [f"if ({test})", f"    {call}"]
                )

    comment = "An input that is also an output still needs a copy."
    return lines_atop(site.style, routine.span, routine.body[0].span, list(lines()), comment)
