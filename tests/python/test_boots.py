"""Splits, boots, steps and kept models, as the manual counts them."""

from collections import Counter
from math import comb

import numpy as np
import pandas as pd
import pytest
from simulated import (
    FED_BATCH,
    NAN,
    NEGATIVE,
    OUTLIERS,
    PLAIN,
    check,
    fed_batch_samples,
    joined,
    predict,
    run_of,
    train,
    train_fed_batch,
)

DECAY = {"network": {"inputs": ["y"], "outputs": ["k"], "hidden_units": 1}, "states": {"y": "-k * y"}}


def overview(runs, **training):
    frame = run_of(np.repeat([f"R{n}" for n in range(runs)], 2), time=[0, 1] * runs, y=[2.0, 1] * runs)
    return check(frame, training=training, **DECAY).overview


@pytest.mark.parametrize(
    ("runs", "ratio", "trained", "validated"),
    [(6, 0.75, 5, 1), (6, 0.6, 4, 2), (10, 0.8, 8, 2), (10, 0.9, 9, 1), (20, 0.9, 18, 2), (2, 0.99, 1, 1)],
)
def test_the_size_of_a_split(runs, ratio, trained, validated):
    found = overview(runs, ratio=ratio)
    for boot in found["boots"]:
        assert (len(boot["train"]), len(boot["valid"])) == (trained, validated)
        assert len({*boot["train"], *boot["valid"]}) == runs
    assert not found["warnings"]


@pytest.mark.parametrize(
    ("runs", "ratio", "trained", "validated"), [(5, 1, 5, 1), (5, 0, 1, 5), (1, 0.8, 1, 1)]
)
def test_splits_that_reuse_runs_say_so(runs, ratio, trained, validated):
    found = overview(runs, ratio=ratio)
    assert {(len(boot["train"]), len(boot["valid"])) for boot in found["boots"]} == {(trained, validated)}
    assert any("also trained on" in warning for warning in found["warnings"])


@pytest.mark.parametrize(
    ("runs", "ratio", "most"), [(6, 0.75, 6), (6, 0.6, comb(6, 2)), (10, 0.5, comb(10, 5))]
)
def test_boots_are_distinct_and_at_most_as_many_as_exist(runs, ratio, most):
    boots = overview(runs, ratio=ratio, boots=1000)["boots"]
    assert len(boots) == len({tuple(boot["valid"]) for boot in boots}) == most


@pytest.mark.parametrize(
    ("runs", "ratio", "boots"), [(10, 0.8, 5), (7, 0.7, 9), (12, 0.7, 11), (200, 0.5, 30)]
)
@pytest.mark.parametrize("seed", [0, 1])
def test_every_run_is_validated_about_equally_often(runs, ratio, boots, seed):
    found = overview(runs, ratio=ratio, boots=boots, seed=seed)["boots"]
    uses = Counter(name for boot in found for name in boot["valid"])
    assert len(found) == boots
    assert len(uses) == runs
    assert max(uses.values()) - min(uses.values()) <= 1


def test_one_run_has_the_same_training_and_validation_error(decay_runs):
    models = train(decay_runs[decay_runs["run"] == "A"], **DECAY).models
    np.testing.assert_allclose(models["train_error"], models["valid_error"])


@pytest.mark.parametrize(("best", "steps", "iterations"), [(1, 1, 20), (3, 2, 10), (10, 1, 4)])
def test_the_count_of_kept_models(best, steps, iterations):
    result = train_fed_batch(
        boots=2, starts=2, best_models=best, steps=steps, iterations=iterations, patience=0
    )
    assert result.iterations == 4 * steps * iterations
    assert list(result.models["id"]) == list(range(1, len(result.models) + 1))
    starts = result.models.groupby(["boot", "start"])
    assert len(starts) == 4
    for _, kept in starts:
        assert min(best, steps * iterations) <= len(kept) <= min(2 * best, steps * iterations)
        assert not kept.duplicated(["step", "iteration"]).any()
        assert kept["step"].between(1, steps).all()
        assert kept["iteration"].between(1, iterations).all()


def test_the_kept_models_are_the_best_of_all():
    settings = {"boots": 1, "starts": 1, "iterations": 25, "patience": 0}
    every, few = (train_fed_batch(best_models=best, **settings).models for best in (25, 2))
    assert len(every) == 25
    for error in ("train_error", "valid_error"):
        np.testing.assert_allclose(few[error].nsmallest(2), every[error].nsmallest(2), rtol=1e-3)


def test_patience_ends_a_step():
    settings = {"boots": 1, "starts": 1, "iterations": 100}
    hasty = train_fed_batch(patience=3, **settings)
    errors = hasty.curves["valid_error"]
    assert hasty.iterations < train_fed_batch(patience=0, **settings).iterations
    assert errors.iloc[-3:].min() >= errors.iloc[:-3].min()


def test_further_steps_leave_the_first_as_it_is_and_go_on_from_its_best():
    settings = {"boots": 1, "starts": 1, "iterations": 3, "patience": 0, "best_models": 9}
    one, three = (train_fed_batch(steps=steps, **settings, **PLAIN).models for steps in (1, 3))
    assert sorted(three.query("step == 1")["valid_error"]) == pytest.approx(sorted(one["valid_error"]))
    resumed = three.query("step == 2 and iteration == 1")["train_error"].item()
    assert resumed < 1.05 * one["train_error"][one["valid_error"].idxmin()]


def test_a_start_depends_on_the_seed_but_not_on_the_other_starts():
    def errors(**training):
        models = train_fed_batch(iterations=5, may_warn=OUTLIERS, **training).models.query(
            "boot == 1 and start == 1"
        )
        return models[["train_error", "valid_error"]].to_numpy().tolist()

    assert errors(boots=1, starts=1, threads=1) == errors(boots=3, starts=2, threads=2)
    assert errors(boots=1, starts=1) != errors(boots=1, starts=1, seed=1)


@pytest.mark.parametrize("training", [{}, {"dt": 0.5}, {"learning": "differential", "auto_transition": True}])
def test_the_errors_of_a_kept_model_are_those_of_its_predictions(training):
    frame = fed_batch_samples()
    frame.loc[[3, 17, 40], "S"] = NAN
    result = train_fed_batch(frame, boots=2, starts=1, iterations=15, **training)
    for kept in result.models.itertuples():
        misses = predict(result.select(kept.id), frame)[[*"XSP"]] - frame[[*"XSP"]]
        squares = (misses / frame[[*"XSP"]].std())[frame["time"] > 0] ** 2
        for role, runs in result.summary["boots"][kept.boot - 1].items():
            error = np.sqrt(np.nanmean(squares[frame["run"][squares.index].isin(runs)]))
            assert getattr(kept, f"{role}_error") == pytest.approx(error, rel=1e-3)


def test_the_model_is_the_mean_of_the_best_validation_model_of_each_boot():
    result, frame = train_fed_batch(boots=3, starts=2, iterations=8), fed_batch_samples()
    best = result.models.loc[result.models.groupby("boot")["valid_error"].idxmin(), "id"]
    members = [predict(result.select(each), frame)[["X", "S", "mu"]] for each in best]
    pd.testing.assert_frame_equal(predict(result.model, frame)[["X", "S", "mu"]], sum(members) / 3)


def test_test_runs_never_influence_the_model():
    frame = fed_batch_samples()
    wild = frame[frame["run"] == "R0"].assign(run="Q", T=80.0, X=lambda run: 100 * run["X"], P=-5.0)
    without = train_fed_batch(frame, boots=2, iterations=8)
    result = train_fed_batch(
        joined([wild, frame]), data={"test_runs": ["Q"]}, boots=2, iterations=8, may_warn=NEGATIVE
    )
    pd.testing.assert_frame_equal(result.models, without.models, check_exact=True)
    pd.testing.assert_frame_equal(
        predict(result.model, frame), predict(without.model, frame), check_exact=True
    )


def test_the_test_score_is_that_of_the_samples_after_the_start():
    frame = fed_batch_samples()
    result = train(frame, data={"test_runs": ["R2", "R5"]}, training={"boots": 2}, **FED_BATCH)
    rows = frame["run"].isin(["R2", "R5"]) & (frame["time"] > 0)
    squares = np.mean((predict(result.model, frame)["X"] - frame["X"])[rows] ** 2)
    assert result.test["X"]["rmse"] == pytest.approx(np.sqrt(squares))
    assert result.test["X"]["r2"] == pytest.approx(1 - squares / np.var(frame["X"][rows]))
