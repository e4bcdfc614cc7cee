"""From finished starts to the default ensemble and its score on the test runs."""

from hybridfit._checkpoint import Start
from hybridfit._errors import DataError, TrainingError
from hybridfit._model import Model
from hybridfit._new_data import Reading
from hybridfit._prediction import Scores, scores
from hybridfit._problem import Problem
from hybridfit._starts import best_of_each_boot


def assemble(
    problem: Problem, starts: list[Start], reading: Reading, threads: int
) -> tuple[Model, Scores, list[str]]:
    """The model, its test scores, and what the user should know."""
    members = [kept["member"] for kept in best_of_each_boot(starts).values()]
    if not members:
        raise TrainingError(
            "Every start diverged. Check the signs in the equations and the starts of the parameters; "
            "if training.dt is set, leave it out."
        )
    core, warnings = problem.trainer.assemble(members)
    model = Model(core, reading)
    if failed := sum(not start["kept"] for start in starts):
        warnings.insert(0, f"{failed} of {len(starts)} starts diverged and are left out.")
    runs = [run for run in problem.dataset.runs if run.test]
    if not runs:
        return model, {}, warnings
    outputs = problem.overview["outputs"]
    try:
        prediction = model._predict(runs, threads)
    except (DataError, TrainingError) as error:  # a test run must not cost the user the model
        unscored: Scores = {name: {"rmse": None, "r2": None, "samples": 0} for name in outputs}
        return model, unscored, [*warnings, f"The test runs could not be predicted: {error}"]
    news = [text for text in prediction["warnings"] if text not in problem.warnings + warnings]
    return model, scores(prediction, runs, outputs), warnings + news
