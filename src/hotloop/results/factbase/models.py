"""Describes a project's latest models in the ontology's terms."""

from collections.abc import Callable, Iterator

from pyoxigraph import NamedNode

from hotloop.results.factbase.ontology import Description
from hotloop.results.survey.model_annotations import modelled
from hotloop.results.survey.records import SurveyedProject


def described_models(
    project: SurveyedProject, part: Callable[[str, str], NamedNode]
) -> Iterator[Description]:
    """`part` makes the IRI of a part of a file. A loop reaches its model through its routine."""
    found = modelled(project)
    for file in project.files:
        for number, routine in enumerate(file.routines):
            if model := found.routine(file.file, routine):
                yield Description(
                    part(file.file, f"routine-{number}"),
                    ["ModelledRoutine"],
                    [
                        ("formula", model.formula),
                        ("predictedAt", model.at),
                        ("predictedSeconds", model.seconds),
                        ("predictedShare", model.share),
                    ],
                )
