"""From a campaign's runs to the answer at the target, and how far it can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

from hotloop.errors import ProgramError
from hotloop.lab.timing.budget import OutOfTime
from hotloop.modelling import resources
from hotloop.modelling.campaign import Campaign, CampaignModels
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.summary import summarise
from hotloop.modelling.fitting.terms import FormulaTerm, collected, written
from hotloop.modelling.measurement.export import paths_of_longest_run
from hotloop.modelling.measurement.regions import REST
from hotloop.modelling.measurement.volumes import CountTrips, byte_models, trip_models
from hotloop.modelling.stand_in import stand_in
from hotloop.modelling.validity.caveats import doubted, failures, ignored, measuring_doubts, outgrowing
from hotloop.modelling.validity.held_out import try_new_point
from hotloop.modelling.validity.switches import untaken_branches
from hotloop.modelling.validity.unseen_costs import beyond_caches, mapping_warnings, with_dearer_pages
from hotloop.modelling.work.counts import WORK
from hotloop.results.modelling.forecast import TIME, Forecast, HeldOut, Runs
from hotloop.results.modelling.models import Model
from hotloop.results.modelling.models import Point as Settings

_MOST_TERMS = 5
_LEAST_TERM = 0.01
_WORTH_TELLING = 0.03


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


def _whole(campaign: Campaign, found: Forecast, seconds: float) -> Model:
    """`seconds` may be spent on measuring the machine."""
    experiment, at, analysis = campaign.experiment, campaign.at, campaign.analysis
    table, composition = analysis.table, analysis.composition
    whole = found.models[0]
    warnings = [*ignored(experiment, at, whole), *outgrowing(experiment, at)]
    if memory := composition.memory:
        whole = with_dearer_pages(beyond_caches(whole, table, memory), table, memory, seconds)
        warnings += mapping_warnings(table, memory)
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
    fitted = {(fit.series.region, fit.series.metric): fit for fit in fits}
    models = tuple(
        _with_basis(
            _abridged(model, fitted[model.region, model.metric], table.target, summary.nearest), analysis
        )
        for model in summary.models
    )
    summary = replace(summary, models=models, notes=(*_later_iterations(analysis), *campaign.notes))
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
    whole = _whole(campaign, found, campaign.runner.bench.budget.left if may_run else 0)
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


def _mattering(terms: Sequence[FormulaTerm], points: Sequence[Settings]) -> list[FormulaTerm]:
    sizes = [[abs(term.value(point)) for term in terms] for point in points]
    return [term for n, term in enumerate(terms) if any(row[n] >= _LEAST_TERM * sum(row) for row in sizes)]


def _abridged(model: Model, fit: Fit, target: Settings, nearest: Settings) -> Model:
    """Without the terms that matter at no run and not at the target.

    A formula that is still long, and that of the whole run, are written as they hold around the target."""
    if not (fit.predictor and model.prediction and (every := collected(fit.predictor.terms_at(target)))):
        return model
    measured = [sample.point for sample in fit.series.samples]
    is_one_sum = model.is_whole or model.formula == written(every)
    terms = _mattering(every, [target, *measured]) if is_one_sum else every
    if len(terms) > _MOST_TERMS and len(kept := _mattering(terms, [target, nearest])) not in (0, len(terms)):
        note = f"without terms of under {_LEAST_TERM:.0%} each"
        return replace(model, formula=written(kept), notes=(*model.notes, note))
    return replace(model, formula=written(terms)) if is_one_sum else model


def _later_iterations(analysis: CampaignModels) -> Iterator[str]:
    drift = analysis.composition.drift
    if drift and abs(change := drift(analysis.table.target).value - 1) > _WORTH_TELLING:
        yield (
            f"Iterations get {'slower' if change > 0 else 'faster'} as a run goes on. In long runs of a small size "
            f"they took {abs(change):.0%} {'more' if change > 0 else 'less'} on average than the first few, and the "
            "prediction includes that."
        )


def _with_findings(analysis: CampaignModels) -> Iterator[Fit]:
    for region, fit in analysis.composition.regions.items():
        found = [str(each) for each in analysis.contention if each.region == region]
        yield replace(fit, warnings=(*found, *fit.warnings))
