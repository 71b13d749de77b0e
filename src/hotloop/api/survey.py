"""`hotloop survey`: the loops of any Fortran, C or C++ code, with no build."""

from dataclasses import replace
from pathlib import Path

from hotloop.api.suggestions import legal_suggestions
from hotloop.errors import InputError
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.system.affinity import usable_processors
from hotloop.lab.system.gc_pause import without_collecting
from hotloop.learning.suggestions import Suggester, leading_kernels
from hotloop.results.evidence.store import EvidenceStore, data_folder
from hotloop.results.profiling.profile import load_profile
from hotloop.results.survey.records import Survey, SurveyedProject
from hotloop.surveying.discovery import SourceTree, find_trees
from hotloop.surveying.prediction import predict
from hotloop.surveying.survey import survey_tree
from hotloop.surveying.topics.ranking import rank_topics

MOST_JOBS = 8
"""By default. A login node has many processors, and many users."""
KERNELS, _MOST_SUGGESTIONS = 10, 3
"""How many leading kernels get suggestions, and how many each. Testing what is legal takes a while."""


def survey(
    *paths: str | Path, jobs: int | None = None, cache: bool = True, progress: Progress = SILENT
) -> Survey:
    """Find every loop, with its metrics, and predict which are kernels.

    Each folder is a project, and all single files together are one more. With no path, it is the working
    directory. `jobs` limits the worker processes. With `cache`, only files that changed are parsed again.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    jobs = jobs or min(usable_processors(), MOST_JOBS)
    trees = find_trees(paths or ["."])
    with without_collecting():
        suggester = Suggester(EvidenceStore(data_folder()).cases(progress.note))
        projects = tuple(
            _assessed(survey_tree(tree, jobs, cache, progress), tree, suggester) for tree in trees
        )
    if not any(project.files or project.problems for project in projects):
        raise InputError(f"{', '.join(map(str, paths)) or '.'}: no Fortran, C or C++ source was found here")
    return Survey(projects)


def _assessed(project: SurveyedProject, tree: SourceTree, suggester: Suggester) -> SurveyedProject:
    project = predict(project, load_profile(tree.root))
    suggestions = legal_suggestions(project, leading_kernels(project, KERNELS), suggester, _MOST_SUGGESTIONS)
    return replace(
        project,
        topics=rank_topics([project.root / file.file for file in project.files]),
        suggestions={loop: found for loop, found in suggestions.items() if found},
    )
