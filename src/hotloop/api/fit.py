"""`fit`: models from measurements that already exist."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.progress import SILENT, Progress
from hotloop.modelling.fitting.fitter import ANY, fit_series
from hotloop.modelling.fitting.measurements import Measurements, Series
from hotloop.modelling.fitting.shapes import shape_of
from hotloop.modelling.fitting.space import Shape
from hotloop.modelling.fitting.summary import parse_target, summarise
from hotloop.modelling.formats.columns import ColumnChoice
from hotloop.modelling.formats.reader import read_measurements
from hotloop.modelling.formats.writer import write_measurements
from hotloop.project.loading import load_project
from hotloop.reporting.html.models_page import write_models_page
from hotloop.results.modelling.models import Models, Point
from hotloop.results.modelling.taint import current_taint


def fit(
    file: str | Path,
    *,
    at: str | Point | None = None,
    metric: str | None = None,
    parameters: Sequence[str] = (),
    values: Sequence[str] = (),
    taint: str | Path | None = None,
    report: str | Path | None = None,
    export: str | Path | None = None,
    progress: Progress = SILENT,
) -> Models:
    """Fits a formula to each region and metric in a file, or in a folder of Cube profiles.

    `parameters` and `values` name a table's columns. `taint` is a project whose taint result limits the formulas.
    `report` is where to write the HTML page, and `export` where to write the measurements for Extra-P.
    """
    path = Path(file)
    for output in filter(None, (report, export)):
        if Path(output).exists() and path.exists() and path.samefile(output):
            raise InputError(f"{output}: this is the file being read; give another name")
    target = parse_target(at) if isinstance(at, str) else at
    measured = _of_metric(read_measurements(path, ColumnChoice(tuple(parameters), tuple(values))), metric)
    shapes, warnings = _shapes(taint, measured) if taint else ({}, [])
    fits = []
    for number, series in enumerate(measured.series):
        if number and number % 100 == 0:
            progress.step(f"fitting: {number} of {len(measured.series)} models done")
        fits.append(fit_series(series, shapes.get(series.region, ANY)))
    models = replace(summarise(fits, target, (*measured.warnings, *warnings)), notes=measured.notes)
    if export:
        write_measurements(Path(export), measured)
    if report:
        models = replace(models, report=str(report))
        write_models_page(Path(report), models, fits, title=f"fit · {path.name}")
    return models


def _of_metric(measured: Measurements, metric: str | None) -> Measurements:
    def is_wanted(series: Series) -> bool:
        return metric is None or series.metric.casefold() == metric.casefold()

    if not any(map(is_wanted, measured.series)):
        known = ", ".join(dict.fromkeys(series.metric for series in measured.series))
        raise InputError(f"--metric: there is no {metric!r}; there are: {known}")
    return replace(measured, series=tuple(filter(is_wanted, measured.series)))


def _shapes(folder: str | Path, measured: Measurements) -> tuple[dict[str, Shape], list[str]]:
    taint = current_taint(load_project(folder))
    if taint is None:
        raise InputError(f"--taint: {folder} has no current taint result; run `hotloop taint` there")
    found = {series.region: shape_of(taint, series.region, measured.parameters) for series in measured.series}
    warnings = []
    if unknown := [region for region, shape in found.items() if shape is None]:
        more = f" and {len(unknown) - 3} more" if len(unknown) > 3 else ""
        warnings.append(
            f"the taint result does not cover {', '.join(unknown[:3])}{more}, so any formula may fit"
        )
    if unseen := [name for name in measured.parameters if name not in taint.parameters]:
        warnings.append(f"the taint result knows nothing of {', '.join(unseen)}, which any formula may use")
    return {region: shape for region, shape in found.items() if shape}, warnings
