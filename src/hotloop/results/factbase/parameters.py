"""Describes a taint result in the ontology's terms."""

from collections.abc import Callable, Iterator

from pyoxigraph import NamedNode

from hotloop.results.factbase.ontology import Description
from hotloop.results.modelling.taint import names_in, spelled
from hotloop.results.survey.records import SurveyedProject
from hotloop.results.survey.taint_annotations import tainted


def described_parameters(
    project: SurveyedProject, base: str, part: Callable[[str, str], NamedNode]
) -> Iterator[Description]:
    """`base` is the project's IRI, and `part` makes that of a part of a file."""
    found = tainted(project)
    if not found.taint:
        return

    def parameter(name: str) -> NamedNode:
        return NamedNode(f"{base}#parameter-{name}")

    for name, each in found.taint.parameters.items():
        facts = (
            ("name", name),
            ("ofProject", NamedNode(base)),
            ("status", each.status),
            ("tripShare", each.share),
        )
        yield Description(parameter(name), ["Parameter"], list(facts))
    for file in project.files:
        for number, loop in enumerate(file.loops):
            if known := found.loop(loop):
                names = known.parameters
                kind = "UnrunLoop" if names is None else "ParametricLoop" if names else "ConstantLoop"
                yield Description(
                    part(file.file, f"loop-{number}"),
                    [kind],
                    [("trips", known.trips), *(("dependsOn", parameter(name)) for name in names or ())],
                )
        for number, routine in enumerate(file.routines):
            if (terms := found.routine(file.file, routine)) is not None:
                yield Description(
                    part(file.file, f"routine-{number}"),
                    [],
                    [
                        ("terms", spelled(terms)),
                        *(("dependsOn", parameter(name)) for name in names_in(terms)),
                    ],
                )
