"""Describes a survey in the ontology's terms."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

from pyoxigraph import NamedNode

from hotloop.results.factbase import ontology
from hotloop.results.factbase.models import described_models
from hotloop.results.factbase.ontology import Description
from hotloop.results.factbase.parameters import described_parameters
from hotloop.results.factbase.scope import QueryScope
from hotloop.results.survey.classifications import Classification, classified
from hotloop.results.survey.records import Suggestion, Survey, SurveyedFile, SurveyedLoop, SurveyedProject
from hotloop.source.ir.loops import Language

_FILE_CLASSES = {
    Language.C: "CFile",
    Language.CXX: "CxxFile",
    Language.FORTRAN: "FortranFile",
    Language.FIXED_FORTRAN: "FixedFormFile",
}
_DIRECTIVE_CLASSES = {"omp": "OpenMPDirective", "acc": "OpenACCDirective"}


@dataclass(frozen=True, slots=True)
class _Names:
    """Makes the IRIs of one project."""

    base: str

    def file(self, file: str) -> NamedNode:
        return NamedNode(f"{self.base}/{_escaped(file)}")

    def part(self, file: str, name: str) -> NamedNode:
        return NamedNode(f"{self.base}/{_escaped(file)}#{name}")

    def routine(self, file: str, number: int) -> NamedNode:
        return self.part(file, f"routine-{number}")

    def loop(self, file: str, number: int | None) -> NamedNode | None:
        return None if number is None else self.part(file, f"loop-{number}")


def described_survey(survey: Survey, scope: QueryScope) -> Iterator[Description]:
    seen: Counter[str] = Counter()
    for project in survey.projects:
        seen[project.name] += 1
        name = project.name if seen[project.name] == 1 else f"{project.name} ({seen[project.name]})"
        yield from _project(project, name, scope)


@lru_cache(maxsize=8192)
def _escaped(text: str) -> str:
    return quote(text, errors="surrogateescape")


def _project(project: SurveyedProject, name: str, scope: QueryScope) -> Iterator[Description]:
    names = _Names(f"urn:hotloop:project:{_escaped(name)}")
    verdicts = classified(project).by_loop
    yield Description(NamedNode(names.base), ["Project"], [("name", name)])
    yield from described_parameters(project, names.base, names.part)
    yield from described_models(project, names.part)
    for file in project.files:
        yield from _file(file, names)
        yield from _routines(file, names)
        for number, loop in enumerate(file.loops):
            yield from _loop(loop, number, verdicts.get(loop.id), names)
            yield from _suggestions(project.suggestions.get(loop.id, ()), loop.file, number, names)
        if scope.calls:
            yield from _calls(file, names)
        if scope.arrays:
            yield from _arrays(file, names)


def _file(file: SurveyedFile, names: _Names) -> Iterator[Description]:
    yield Description(
        names.file(file.file),
        [_FILE_CLASSES[file.language]],
        [
            ("project", NamedNode(names.base)),
            ("path", file.file),
            ("language", file.language.value),
            ("lines", file.lines),
        ],
    )
    for number, diagnostic in enumerate(file.diagnostics):
        yield Description(
            names.part(file.file, f"diagnostic-{number}"),
            ["Diagnostic"],
            [("file", names.file(file.file)), ("line", diagnostic.line), ("text", diagnostic.message)],
        )


def _routines(file: SurveyedFile, names: _Names) -> Iterator[Description]:
    home = names.file(file.file)
    for number, routine in enumerate(file.routines):
        subject = names.routine(file.file, number)
        callees = dict.fromkeys(target for call in routine.calls for target in call.targets)
        yield Description(
            subject,
            [_known(routine.kind.title(), "Routine"), *(["RecursiveRoutine"] if routine.recursive else [])],
            [
                ("name", routine.name),
                ("file", home),
                ("line", routine.line),
                ("endLine", routine.end_line),
                *(("calls", names.routine(*callee)) for callee in callees),
            ],
        )


def _calls(file: SurveyedFile, names: _Names) -> Iterator[Description]:
    home = names.file(file.file)
    for number, routine in enumerate(file.routines):
        subject = names.routine(file.file, number)
        for place, call in enumerate(routine.calls):
            yield Description(
                names.part(file.file, f"call-{number}-{place}"),
                ["InternalCall" if call.targets else "ExternalCall"],
                [
                    ("name", call.name),
                    ("file", home),
                    ("line", call.line),
                    ("routine", subject),
                    ("inLoop", names.loop(file.file, call.loop)),
                    *(("target", names.routine(*target)) for target in call.targets),
                ],
            )


def _known(name: str, otherwise: str) -> str:
    return name if name in ontology.terms() else otherwise


def _loop_classes(loop: SurveyedLoop) -> list[str]:
    classes = ["CountedLoop" if loop.features.counted else "ConditionalLoop"]
    if not loop.features.loops:
        classes.append("InnermostLoop")
    if loop.kernel:
        first_word = re.split(r"\W", loop.kernel_class or "")[0]
        classes.append(_known(f"{first_word.title()}Kernel", "Kernel"))
    return classes


def _loop(
    loop: SurveyedLoop, number: int, verdict: Classification | None, names: _Names
) -> Iterator[Description]:
    subject = names.part(loop.file, f"loop-{number}")
    home = names.file(loop.file)
    metrics = loop.metrics
    by_scheme = {
        "AR": metrics.AR,
        "DAR": metrics.DAR,
        "IAR": metrics.IAR,
        "BF": tuple(map(float, metrics.BF)),
    }
    yield Description(
        subject,
        _loop_classes(loop),
        [
            ("id", loop.id),
            ("file", home),
            ("line", loop.line),
            ("endLine", loop.end_line),
            ("text", loop.header),
            ("routine", names.routine(loop.file, loop.routine)),
            ("inLoop", names.loop(loop.file, loop.parent)),
            ("depth", loop.depth),
            ("FOP", metrics.FOP),
            ("St", metrics.St),
            ("Br", metrics.Br),
            ("MLL", loop.MLL),
            *(
                (f"{name}{scheme}", values[scheme])
                for name, values in by_scheme.items()
                for scheme in range(3)
            ),
            ("score", float(loop.score)),
            ("share", None if loop.share is None else float(loop.share)),
            ("kernelClass", loop.kernel_class),
            ("classifiedAs", verdict.label if verdict else None),
            ("note", verdict.note if verdict and verdict.note else None),
        ],
    )
    for place, directive in enumerate(loop.directives):
        yield Description(
            names.part(loop.file, f"directive-{number}-{place}"),
            [_DIRECTIVE_CLASSES.get(directive.family, "CompilerDirective")],
            [
                ("file", home),
                ("line", directive.line),
                ("governs", subject),
                ("family", directive.family),
                ("construct", directive.construct),
                ("text", directive.text),
            ],
        )


def _suggestions(found: Sequence[Suggestion], file: str, loop: int, names: _Names) -> Iterator[Description]:
    for place, each in enumerate(found):
        subject = names.part(file, f"suggestion-{loop}-{place}")
        yield Description(names.part(file, f"loop-{loop}"), [], [("suggestion", subject)])
        figures = ((key, getattr(each, key)) for key in ("tried", "helped", "commits", "likeness"))
        yield Description(subject, ["Suggestion"], [("change", each.change), ("atLine", each.line), *figures])


def _arrays(file: SurveyedFile, names: _Names) -> Iterator[Description]:
    details = file.details()
    described = set()
    uses = dict.fromkeys((use.definition, use.loop, use.writes, use.indirect) for use in details.mentions)
    for index, loop, writes, indirect in uses:
        array = details.definitions[index]
        # An array is known by its declaration, so that every file which uses a module's array shares it.
        place = f"line-{array.line}" if array.file else f"routine-{file.loops[loop].routine}"
        subject = names.part(array.file or file.file, f"array-{place}-{_escaped(array.name)}")
        if subject not in described:
            described.add(subject)
            yield Description(
                subject,
                ["Array"],
                [
                    ("name", array.name),
                    ("rank", array.rank),
                    ("elementType", array.type),
                    ("file", names.file(array.file) if array.file else None),
                    ("line", array.line),
                ],
            )
        if array.file and array.file != file.file:
            # An include file can declare arrays without being surveyed itself.
            yield Description(names.file(array.file), [], [("path", array.file)])
        yield Description(
            names.part(file.file, f"loop-{loop}"),
            [],
            [("writes" if writes else "reads", subject), ("usesIndirectly", subject if indirect else None)],
        )
