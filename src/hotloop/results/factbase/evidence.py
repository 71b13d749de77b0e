"""Describes the user's evidence in the ontology's terms."""

from collections.abc import Iterable, Iterator

from pyoxigraph import NamedNode

from hotloop.results.evidence.cases import FAILURES, Case, ChangeResult
from hotloop.results.evidence.store import Shelf
from hotloop.results.factbase.ontology import Description

_CLASSES = {
    ChangeResult.CONFIRMED: "ConfirmedGain",
    **dict.fromkeys((ChangeResult.SLOWER, *FAILURES), "Failure"),
}


def described_evidence(shelved: Iterable[tuple[Shelf, Case]]) -> Iterator[Description]:
    for shelf, case in shelved:
        base, setting = f"urn:hotloop:evidence:{case.id}", case.setting
        about = {
            "shelf": shelf.value,
            "title": case.name,
            "compiler": setting.compiler,
            "level": setting.level,
            "processor": setting.processor,
        }
        yield Description(NamedNode(base), ["Case"], [(key, text or None) for key, text in about.items()])
        for number, subject in enumerate(case.subjects):
            node = f"{base}#subject-{number}"
            features = {NamedNode(f"{node}-{name}"): (name, value) for name, value in subject.traits.items()}
            yield Description(
                NamedNode(node),
                ["Subject"],
                [("kind", subject.kind), *(("feature", feature) for feature in features)],
            )
            for feature, (name, value) in features.items():
                yield Description(feature, [], [("featureName", name), ("value", float(value))])
            for place, finding in enumerate(subject.findings):
                yield Description(
                    NamedNode(f"{base}#finding-{number}-{place}"),
                    [_CLASSES.get(finding.result, "Finding")],
                    [
                        ("case", NamedNode(base)),
                        ("madeTo", NamedNode(node)),
                        ("change", finding.change),
                        ("result", finding.result.value),
                        ("speedup", finding.speedup),
                        ("error", finding.speedup and finding.error),
                    ],
                )
