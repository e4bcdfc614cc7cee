"""From a campaign's starts to its result: the default ensemble, scored on the test runs."""

from hybridfit._errors import DataError, TrainingError
from hybridfit._model._model import Model
from hybridfit._model._new_data import Reading
from hybridfit._model._prediction import scores
from hybridfit._notices import warn
from hybridfit._results._checkpoint import Start
from hybridfit._results._result import Result
from hybridfit._results._starts import error_of
from hybridfit._study._tables import StudyTables, as_plain
from hybridfit._training._campaign import Campaign
from hybridfit._training._problem import Problem
from hybridfit._training._search import Search


def trained(campaign: Campaign, problem: Problem, tables: StudyTables, network: str = "") -> Result:
    starts = campaign.finish(problem, network)
    core, warnings = problem.trainer.assemble([_best_model(start) for start in starts])
    reading = Reading.after(tables, problem.dataset)
    model = Model(core, reading.model_copy(update={"interpolators": problem.interpolators}))
    result = Result(
        model, problem.dataset, campaign.checkpoint, as_plain(tables), problem.overview, network=network
    )
    warnings += _score_test_runs(result, tables.training.threads)
    result.warnings = list(dict.fromkeys(problem.warnings + warnings))
    warn(text for text in result.warnings if text not in problem.warnings)
    return result


def searched(campaign: Campaign, base: Problem, tables: StudyTables) -> Result:
    search = Search(base, campaign)
    shape = search.run()
    problem = search.problem(shape)
    warn(text for text in problem.warnings if text not in base.warnings)
    result = trained(campaign, problem, tables, str(shape))
    result.candidates = search.table()
    result.study["network"] |= shape.keys()
    result.study["training"] = result.study.get("training", {}) | search.splits
    return result


def _best_model(start: Start) -> tuple[int, int, float, float, str]:
    best: Start = (start["kept"] or [{"train_error": None, "valid_error": None, "member": ""}])[0]
    return start["boot"], start["start"], error_of(best, "train_error"), error_of(best), best["member"]


def _score_test_runs(result: Result, threads: int) -> list[str]:
    """Fills in `result.test`, and returns what the user should know."""
    runs, outputs = [run for run in result.dataset.runs if run.test], result.overview["outputs"]
    if not runs:
        return []
    try:
        prediction = result.model._predict(runs, threads)
    except (DataError, TrainingError) as error:  # a test run must not cost the user the model
        result.test = {name: {"rmse": None, "r2": None, "samples": 0} for name in outputs}
        return [f"The test runs could not be predicted: {error}"]
    result.test = scores(prediction, runs, outputs)
    return prediction["warnings"]
