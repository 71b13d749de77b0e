"""Which loops are kernels: predicted from the source, or read from a profile where there is one."""

from collections import defaultdict
from dataclasses import replace

from hotloop.lab.profiling.profile import Profile
from hotloop.results.survey.records import SurveyedFile, SurveyedLoop, SurveyedProject
from hotloop.surveying.classes import kernel_class
from hotloop.surveying.prediction.features import describe
from hotloop.surveying.prediction.measured import loop_shares, nest_shares
from hotloop.surveying.prediction.model import THRESHOLD, model_for
from hotloop.surveying.prediction.nests import KERNEL_SHARE, find_nests

_OWN_PART = 0.1
"""A nest that spends less of its time in itself drives others, and would head the list with their time."""


def predict(project: SurveyedProject, profile: Profile | None = None) -> SurveyedProject:
    """Scores and classes the outermost loop of each nest. In the files that a profile names, it decides."""
    if profile:
        shares = loop_shares(project, profile)
        files = tuple(_with_shares(file, shares.get(file.file)) for file in project.files)
        project = replace(project, files=files, profiled=bool(shares))
    nests = find_nests(project)
    if not nests:
        return project
    columns = describe(project, nests)
    scores = model_for(project.root, columns).scores(columns).tolist()
    measured = nest_shares(nests, profile) if profile else [0.0] * len(nests)
    judged: dict[str, dict[int, SurveyedLoop]] = defaultdict(dict)
    for nest, score, share, called in zip(
        nests, scores, measured, columns["called_FOP"].tolist(), strict=True
    ):
        loop = nest.loop
        kernel = (
            score > THRESHOLD if loop.share is None else share >= max(KERNEL_SHARE, _OWN_PART * loop.share)
        )
        named = kernel_class(loop.metrics, loop.features, called) if kernel else None
        judged[loop.file][nest.index] = replace(
            loop, kernel=kernel, score=round(score, 4), kernel_class=named
        )
    return replace(project, files=tuple(_with_loops(file, judged[file.file]) for file in project.files))


def _with_loops(file: SurveyedFile, changed: dict[int, SurveyedLoop]) -> SurveyedFile:
    if not changed:
        return file
    return replace(file, loops=tuple([changed.get(index, loop) for index, loop in enumerate(file.loops)]))


def _with_shares(file: SurveyedFile, shares: list[float] | None) -> SurveyedFile:
    if shares is None:
        return file
    loops = (replace(loop, share=share) for loop, share in zip(file.loops, shares, strict=True))
    return replace(file, loops=tuple(loops))
