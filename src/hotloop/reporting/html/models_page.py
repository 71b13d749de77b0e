"""The self-contained HTML report of `fit` and `model`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.modelling.fitting.fitter import Fit
from hotloop.reporting.html import model_plots
from hotloop.reporting.html.model_plots import Plot, plots_of
from hotloop.reporting.html.rendering import write_page
from hotloop.reporting.terminal import models_text
from hotloop.results.modelling.models import Models, describe
from hotloop.results.storage import documents

_VERSION = 1
_STORED = "page.json"
_PLOTTED = 10
"""Regions of each metric."""


@dataclass(frozen=True)
class _Page:
    title: str
    answer: list[str]
    models: Models
    plots: dict[str, dict[str, list[Plot]]]
    """By metric and region."""
    facts: list[tuple[str, list[str]]]


def write_models_page(
    path: Path,
    models: Models,
    fits: Sequence[Fit],
    facts: Sequence[tuple[str, Sequence[str]]] = (),
    *,
    answer: Sequence[str] | None = None,
    title: str = "model",
    keep: bool = False,
) -> None:
    """`facts` are further sections, each a heading and its paragraphs, and `answer` stands in for the headline.

    `keep` stores beside the page what `remake_models_page` needs.
    """
    fitted = {(fit.series.region, fit.series.metric): fit for fit in fits}
    target = models.at or models.nearest
    plots = {
        metric: {
            model.region: plots_of(fitted[model.region, metric], target, is_asked=bool(models.at))
            for model in group[:_PLOTTED]
        }
        for metric, group in models_text.by_metric(models)
    }
    lines = models_text.headline(models) if answer is None else list(answer)
    page = _Page(title, lines, models, plots, [(heading, list(text)) for heading, text in facts])
    _write(path, page)
    if keep:
        documents.save(path.with_name(_STORED), "models-page", _VERSION, page)


def remake_models_page(folder: Path, path: Path) -> None:
    _write(path, documents.load(folder / _STORED, "models-page", _VERSION, _Page))


def _write(path: Path, page: _Page) -> None:
    write_page(path, "models.html", **vars(page), text=models_text, frame=model_plots, describe=describe)
