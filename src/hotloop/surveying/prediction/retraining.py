"""Trains a model on the shipped table together with the user's classifications and profiles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hotloop.lab.profiling.profile import Profile
from hotloop.results.survey.records import SurveyedProject
from hotloop.surveying.prediction import training
from hotloop.surveying.prediction.features import describe
from hotloop.surveying.prediction.measured import nest_shares
from hotloop.surveying.prediction.model import DATA, THRESHOLD, KernelModel, load_model
from hotloop.surveying.prediction.nests import Nest, find_nests
from hotloop.surveying.prediction.table import TrainingTable, join, measured_table, read_table

Method = Literal["logistic", "svc"]

_C = 0.05
"""The weaker of the two penalties, and with it every feature, so that the user's own criteria can show."""


@dataclass(frozen=True)
class Retrained:
    model: KernelModel
    classified: int
    measured: int
    agreed_before: int
    """Of those nests, how many the shipped model of the same method labels alike."""
    agreed_after: int


def _verdict(nest: Nest, verdicts: Mapping[str, bool]) -> bool | None:
    """A kernel anywhere in a nest makes it one. That an inner loop is none says nothing of the rest."""
    if any(verdicts.get(nest.file.loops[index].id) for index in nest.indices):
        return True
    return verdicts.get(nest.loop.id)


def own_table(
    project: SurveyedProject, verdicts: Mapping[str, bool], profile: Profile | None
) -> TrainingTable | None:
    """The nests that the user classified, by loop id, or else that the project's profile measured."""
    nests = find_nests(project)
    if not nests:
        return None
    shares = nest_shares(nests, profile) if profile else [0.0] * len(nests)
    table = measured_table(str(project.root), "own", nests, describe(project, nests), shares)
    found = [_verdict(nest, verdicts) for nest in nests]
    classified = np.array([verdict is not None for verdict in found])
    table = replace(
        table,
        shares=np.where(classified, np.nan, table.shares),
        kernels=np.where(classified, [bool(verdict) for verdict in found], table.kernels),
    )
    table = table.where(classified | [nest.loop.share is not None for nest in nests])
    return table if len(table) else None


def retrain(own: list[TrainingTable], method: Method) -> Retrained:
    """With no labels of the user's, it is the shipped model."""
    table = read_table(DATA / "nests.csv")
    shipped = load_model(DATA / f"{method}.json", table.columns)
    if not own:
        return Retrained(shipped, 0, 0, 0, 0)
    table, labelled = join([table, *own]), join(own)
    model = (
        training.fit_svc(table) if method == "svc" else training.fit_logistic(table, training.EVERYTHING, _C)
    )
    before, after = (
        int(((each.scores(labelled.columns) > THRESHOLD) == labelled.kernels).sum())
        for each in (shipped, model)
    )
    classified = int(np.isnan(labelled.shares).sum())
    return Retrained(model, classified, len(labelled) - classified, before, after)
