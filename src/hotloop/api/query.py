"""`hotloop query`: SPARQL over a survey."""

from pathlib import Path

from hotloop.api.survey import survey
from hotloop.lab.progress import SILENT, Progress
from hotloop.results.evidence.store import EvidenceStore, data_folder
from hotloop.results.factbase.answers import Graph, QueryTable, answer
from hotloop.results.factbase.questions import question
from hotloop.results.survey.records import Survey


def query(query: str | Path, *paths: str | Path, progress: Progress = SILENT) -> QueryTable | Graph:
    """Answer SPARQL text, a query file or a ready-made query about the given folders or files."""
    asked = question(query)
    surveyed = Survey(()) if query in ("ontology", "evidence") else survey(*paths, progress=progress)
    progress.step("loading the facts")
    return answer(
        asked, surveyed, EvidenceStore(data_folder()).shelved(progress.note) if asked.wants_evidence else ()
    )
