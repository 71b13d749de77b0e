"""From a campaign's runs to the answer at the target, and how far it can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

from hotloop.errors import ProgramError
from hotloop.lab.timing.budget import OutOfTime
from hotloop.modelling import resources
from hotloop.modelling.campaign import Campaign, CampaignModels
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.summary import summarise
from hotloop.modelling.fitting.terms import collected, written
from hotloop.modelling.measurement.export import paths_of_longest_run
from hotloop.modelling.measurement.regions import REST
from hotloop.modelling.measurement.volumes import CountTrips, byte_models, trip_models
from hotloop.modelling.stand_in import stand_in
from hotloop.modelling.validity.caveats import doubted, failures, ignored, measuring_doubts, outgrowing
from hotloop.modelling.validity.held_out import try_new_point
from hotloop.modelling.validity.switches import untaken_branches
from hotloop.modelling.work.counts import WORK
from hotloop.results.modelling.forecast import TIME, Forecast, HeldOut, Runs
from hotloop.results.modelling.models import Model
from hotloop.results.modelling.models import Point as Settings

_MOST_TERMS = 5
_LEAST_TERM = 0.01


def _trips(campaign: Campaign, count: CountTrips, warnings: list[str]) -> list[Fit]:
    campaign.runner.progress.step("counting loop trips")
    try:
        return trip_models(campaign.analysis.table, count)
    except ProgramError as error:
        warnings.append(f"Loop trips were not counted: {error}")
    except OutOfTime:
        warnings.append("Loop trips were not counted: the budget left no time.")
    return []


def _tested(campaign: Campaign, warnings: list[str]) -> HeldOut | None:
    table, total = campaign.analysis.table, campaign.analysis.composition.total
    held_out = try_new_point(campaign.runner, table, total, table.target) if total.predictor else None
    if isinstance(held_out, str):
        warnings.append(f"The model was not tested on a new point: {held_out}")
        return None
    return held_out


def _runs(campaign: Campaign) -> Runs:
    walls = [reading.wall for reading in campaign.runner.made]
    further = tuple(str(reading.order) for reading in campaign.further)
    return Runs(len(walls), sum(walls), max(walls, default=0.0), len(campaign.counted), further)


def _whole(campaign: Campaign, found: Forecast) -> Model:
    experiment, at, analysis = campaign.experiment, campaign.at, campaign.analysis
    table, composition = analysis.table, analysis.composition
    whole = found.models[0]
    warnings = [*ignored(experiment, at, whole), *outgrowing(experiment, at)]
    if whole.prediction and (cache := resources.unseen_cache(table, composition)):
        whole = replace(whole, prediction=resources.beyond_cache(whole.prediction))
        warnings.append(
            f"the target's data outgrow the cache of {cache >> 10:,} KiB and those of no run did, so the interval "
            "allows for twice the time; list larger values, or raise --budget"
        )
    whole = doubted(whole, found.held_out)
    return replace(whole, warnings=(*whole.warnings, *warnings))


def forecast(
    campaign: Campaign, count: CountTrips | None = None, *, may_run: bool = True
) -> tuple[Forecast, list[Fit]]:
    experiment, analysis = campaign.experiment, campaign.analysis
    table, composition = analysis.table, analysis.composition
    warnings = [*failures(campaign.readings), *measuring_doubts(table)]
    warnings += untaken_branches(table, analysis.switches)
    held_out = _tested(campaign, warnings) if may_run else None
    fits = [composition.total, *_with_findings(analysis), *byte_models(table)]
    fits += filter(None, [composition.iterations])
    fits += _trips(campaign, count, warnings) if count and may_run else []

    summary = summarise(fits, table.target, warnings)
    fitted, places = (
        {(fit.series.region, fit.series.metric): fit for fit in fits},
        [table.target, summary.nearest],
    )
    models = tuple(
        _with_basis(_abridged(model, fitted[model.region, model.metric], places), analysis)
        for model in summary.models
    )
    summary = replace(summary, models=models, notes=tuple(campaign.notes))
    functions = (m.region for m in summary.models if m.metric == TIME and m.prediction and m.region != REST)
    found = Forecast(
        **{field.name: getattr(summary, field.name) for field in fields(summary)},
        bottleneck=next((name for name in functions if name in composition.timed), None),
        stand_in=stand_in(experiment, composition, table.target),
        held_out=held_out,
        contention=analysis.contention,
        switches=analysis.switches,
        paths=paths_of_longest_run(table),
        runs=_runs(campaign),
        memory=resources.peak_memory(table, composition),
    )
    whole = _whole(campaign, found)
    return replace(
        found,
        models=(whole, *found.models[1:]),
        at=experiment.settings(campaign.at, list(campaign.at)),
        time_limit=resources.time_limit(table, composition, whole),
    ), fits


def _with_basis(model: Model, analysis: CampaignModels) -> Model:
    parts = analysis.composition.parts.get(model.region) if model.metric == TIME else None
    if (
        parts
        and analysis.table.counted
        and model.region != REST
        and not (parts[0].basis and parts[0].basis.series.metric == WORK)
    ):
        return replace(model, notes=(*model.notes, "from times, not counts"))
    return model


def _abridged(model: Model, total: Fit, points: Sequence[Settings]) -> Model:
    """A long formula is written with the terms that hold at the first point, and matter at any."""
    terms = collected(total.predictor.terms_at(points[0])) if total.predictor and model.prediction else []
    model = replace(model, formula=written(terms)) if terms and model.is_whole else model
    if len(terms) <= _MOST_TERMS:
        return model
    sizes = [[abs(term.value(point)) for term in terms] for point in points]
    kept = [term for n, term in enumerate(terms) if any(row[n] >= _LEAST_TERM * sum(row) for row in sizes)]
    if len(kept) in (0, len(terms)):
        return model
    note = f"without {len(terms) - len(kept)} terms of under {_LEAST_TERM:.0%} each"
    return replace(model, formula=written(kept), notes=(*model.notes, note))


def _with_findings(analysis: CampaignModels) -> Iterator[Fit]:
    for region, fit in analysis.composition.regions.items():
        found = [str(each) for each in analysis.contention if each.region == region]
        yield replace(fit, warnings=(*found, *fit.warnings))
