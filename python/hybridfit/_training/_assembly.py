"""From a campaign's starts to its result."""

from dataclasses import replace

from hybridfit._errors import DataError, TrainingError
from hybridfit._model._ensemble import Ensemble
from hybridfit._model._model import Model
from hybridfit._model._new_data import Reading
from hybridfit._notices import warn
from hybridfit._results._checkpoint import first_ids
from hybridfit._results._record import Record, Scores
from hybridfit._results._result import Result
from hybridfit._structs import Comparison, Decision, Score
from hybridfit._study._tables import StudyTables, as_plain
from hybridfit._training._campaign import Campaign
from hybridfit._training._problem import Problem
from hybridfit._training._search import Search
from hybridfit.plugins._options import as_written


def trained(campaign: Campaign, problem: Problem, tables: StudyTables, network: str = "") -> Result:
    starts, threads = campaign.finish(problem, network), tables.training.threads
    outcome = problem.trainer.assemble(starts, threads)
    reading = Reading.after(tables, problem.dataset).model_copy(
        update={"interpolators": problem.interpolators}
    )
    ensemble = Ensemble(outcome.model, reading)
    warnings = [*problem.warnings, *outcome.warnings, *_warnings_of_test_runs(ensemble, problem, threads)]
    ids, assessment = first_ids(starts), outcome.assessment
    record = Record(
        study=as_plain(tables),
        overview=problem.overview,
        members=[ids[index] for index in outcome.selection.starts],
        scores=Scores(_scores(assessment.training), _scores(assessment.validation), _scores(assessment.test)),
        decisions=outcome.decisions,
        warnings=list(dict.fromkeys(warnings)),
        network=network,
        outliers=assessment.outliers,
        run_estimates=assessment.runs,
        starts_at_best=outcome.starts_at_best,
    )
    warn(text for text in record.warnings if text not in problem.warnings)
    return Result(Model(ensemble), problem.dataset, campaign.checkpoint, record)


def searched(campaign: Campaign, base: Problem, tables: StudyTables) -> Result:
    search = Search(base, campaign)
    shape = search.run()
    problem = search.problem(shape)
    warn(text for text in problem.warnings if text not in base.warnings)
    result = trained(campaign, problem, tables, str(shape))
    result.study["network"] |= shape.keys()
    if shape.hidden_layers:
        result.study["network"]["activation"] = as_written(shape.activation)
    result.study["training"] = result.study.get("training", {}) | search.splits
    choice = Decision(
        "search",
        "network",
        f"The search chose the network {shape}: the smallest that is as good as the best.",
    )
    # The search fixes the splits, so only the base knows that they were left to the defaults.
    splits = [
        each for each in base.overview.decisions if each.topic == "setting" and each.subject in search.splits
    ]
    result.record = replace(
        result.record, candidates=search.table(), decisions=[*splits, *result.record.decisions, choice]
    )
    return result


def _scores(comparisons: list[Comparison]) -> dict[str, Score]:
    return {each.output: each.score for each in comparisons}


def _warnings_of_test_runs(ensemble: Ensemble, problem: Problem, threads: int) -> list[str]:
    """Those that `predict` would give, as they explain a poor score."""
    runs = [run for run in problem.dataset.runs if run.test]
    try:
        return ensemble.predict(runs, threads).warnings if runs else []
    except (DataError, TrainingError) as error:  # a test run must not cost the user the model
        return [f"The test runs could not be predicted: {error}"]
