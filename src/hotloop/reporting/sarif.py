"""Findings as SARIF 2.1.0, for editors and code scanning."""

import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from hotloop.errors import InputError
from hotloop.findings.attribution import percent
from hotloop.lab.system.atomic_write import write_whole
from hotloop.results.profiling.findings import Cause, Finding

_WARNING_SHARE = 0.1
_RULES = {
    Cause.ALLOCATION: "Time in allocating and freeing memory",
    Cause.COPY: "Time in copying, filling or packing",
    Cause.MATH_CALL: "Time in a mathematical library",
    Cause.ARITHMETIC: "Time in slow arithmetic",
    Cause.NOT_VECTORISED: "A hot loop that is not vectorised",
    Cause.DEPENDENCE_CHAIN: "A hot loop whose passes wait for each other",
    Cause.SHORT_LOOP: "An inner loop that is too short to pay",
    Cause.STRIDE: "Strided or indirect access",
    Cause.SEARCH: "Time in searching",
    Cause.STRING: "Time in handling strings",
    Cause.THREADS: "Threads that wait or idle",
    Cause.MPI_WAIT: "Ranks that wait",
    Cause.OUTPUT: "Time in input and output",
    Cause.BUILD: "A build without optimisation, or with checks on",
    Cause.OTHER: "Time in another library",
}


def _location(file: str, line: int, function: str) -> dict[str, object]:
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(os.fsencode(file)), "uriBaseId": "PROJECT"},
            "region": {"startLine": line},
        },
        "logicalLocations": [{"fullyQualifiedName": function, "kind": "function"}],
    }


def _result(finding: Finding) -> dict[str, object]:
    text = " ".join(
        (finding.message, f"({percent(finding.share)} of the run.)", *finding.evidence, finding.advice)
    )
    return {
        "ruleId": finding.cause,
        "level": "warning" if finding.share >= _WARNING_SHARE else "note",
        # Square brackets mark a link in SARIF's plain text.
        "message": {"text": text.replace("[", "\\[").replace("]", "\\]")},
        "locations": [_location(finding.file, finding.line, finding.function)],
        "relatedLocations": [
            {"id": number, "message": {"text": f"{percent(place.share)} of the run"}}
            | _location(place.file, place.line, place.function)
            for number, place in enumerate(finding.places)
        ],
        "properties": {"share": finding.share, "maxSpeedup": finding.max_speedup, "fixable": finding.fixable},
    }


def write_sarif(path: Path, findings: Sequence[Finding], folder: Path) -> None:
    rules = [{"id": cause, "shortDescription": {"text": text}} for cause, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "hotloop", "version": version("hotloop"), "rules": rules}},
        "originalUriBaseIds": {"PROJECT": {"uri": f"{folder.absolute().as_uri()}/"}},
        "results": list(map(_result, findings)),
    }
    document = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    try:
        write_whole(path, json.dumps(document, indent=1).encode() + b"\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
