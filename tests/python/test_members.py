"""Which trained models count in an ensemble, why each start ended, and how the user is told."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from simulated import (
    FED_BATCH,
    OUTLIERS,
    POOR_FIT,
    STUCK,
    check,
    fed_batch_samples,
    first_only,
    joined,
    predict,
    run_of,
    train,
    train_fed_batch,
)

import hybridfit as hf

TIMES = np.linspace(0, 4, 17)
# A ratio of 0 trains each member on one run, so that a run decides what becomes of its member.
ONE_RUN_EACH = {
    "inputs": {"T": "Const"},
    "network": {"inputs": ["T"], "outputs": ["k"], "hidden_layers": 0},
    "states": {"y": "k * y"},
    "training": {"ratio": 0, "boots": 5, "starts": 1, "noise": "plain"},
}
ABOUT_THE_FIT = f"{STUCK}|{POOR_FIT}|are outliers|no better than the mean curve"


def growing(*curves):
    return joined(run_of(f"R{number}", time=TIMES, T=30, y=curve) for number, curve in enumerate(curves))


def test_a_member_that_is_stuck_is_left_out_and_named():
    smooth = np.exp(0.2 * TIMES)
    frame = growing(smooth, 1.1 * smooth, smooth * (1 + 0.5 * np.sin(6 * TIMES)), 0.9 * smooth, 1.2 * smooth)
    result = train(frame, may_warn=ABOUT_THE_FIT, **ONE_RUN_EACH)
    stuck = 1 + [boot["train"] for boot in result.summary["boots"]].index(["R2"])
    boots = result.models.set_index("id").loc[result.member_ids, "boot"]
    assert sorted([*boots, stuck]) == [1, 2, 3, 4, 5]
    assert result.model.members == 4
    assert any(STUCK in warning for warning in result.warnings)
    (decision,) = (each for each in result.summary["decisions"] if each["topic"] == "member")
    assert decision["subject"] == f"boot {stuck}"
    assert decision["text"] in result._repr_html_()


def test_a_member_that_runs_away_has_no_say_in_that_run():
    rates = [0.05, 0.06, 0.5, 0.07, 0.08]
    result = train(growing(*np.exp(np.outer(rates, TIMES))), may_warn=ABOUT_THE_FIT, **ONE_RUN_EACH)
    assert result.model.members == 5
    members = [result.select(each) for each in result.member_ids]

    def ends(model, end, may_warn=None):
        return predict(model, run_of(time=[0, end], T=30, y=first_only(1, range(2))), may_warn)["y"].iloc[-1]

    assert ends(result.model, 2) == pytest.approx(np.mean([ends(each, 2) for each in members]))
    *others, runaway = sorted(ends(each, 20) for each in members)
    assert 100 * max(others) < runaway < np.inf
    assert ends(result.model, 20, "1 of the 5 members diverged") == pytest.approx(np.mean(others))


def test_threads_that_share_the_runs_of_one_start_change_nothing():
    times, rng = np.linspace(0, 10, 101), np.random.default_rng(0)
    frame = joined(
        run_of(f"R{number}", time=times, T=T, y=np.exp(-T * times / 300) * rng.normal(1, 0.01, len(times)))
        for number, T in enumerate(rng.uniform(30, 36, 40))
    )
    network = {"inputs": ["T", "y"], "outputs": ["k"], "hidden_units": 60}
    training = {"boots": 1, "starts": 1, "iterations": 5}
    alone, *shared = (
        train(
            frame,
            OUTLIERS,
            **ONE_RUN_EACH | {"network": network, "training": training | {"threads": threads}},
        )
        for threads in (1, 2, 3)
    )
    sources = "".join(file.read_text() for file in (Path(__file__).parents[2] / "cpp/src").rglob("*.?pp"))
    worth_sharing = int(re.search(r"kWorthSharing = ([\d']+)", sources)[1].replace("'", ""))
    assert (len(times) - 1) * alone.overview["unknowns"] > 2 * worth_sharing
    for result in shared:
        assert result.model.to_json() == alone.model.to_json()
        assert result.curves.equals(alone.curves)


@pytest.mark.parametrize(
    ("training", "reason"),
    [
        ({"iterations": 3, "patience": 0, "ratio": 1}, "iteration limit"),
        ({"iterations": 500, "patience": 1}, "patience"),
    ],
)
def test_the_summary_counts_the_starts_by_why_they_ended(training, reason):
    summary = train_fed_batch(boots=2, starts=2, **training).summary
    assert summary["stopped"] == {reason: 4}
    assert any(each["topic"] == "stop" for each in summary["decisions"]) == (reason == "iteration limit")


def test_the_console_tells_of_the_iteration_limit(command, growth_file):
    told = command("train", growth_file, "--set", "training.iterations=1").stdout
    assert "Why the starts ended: iteration limit (6)" in told
    assert "its limit of 1 iterations" in told
    assert "patience = " in told
    assert "on validation runs" in told
    assert json.loads(Path("results/summary.json").read_text())["stopped"] == {"iteration limit": 6}


def test_a_mechanistic_fit_claims_no_validation(command, decay_file):
    told = command("train", decay_file).stdout
    assert "No run was held out" in told
    assert "valid" not in told
    result = hf.load_result("results")
    assert not result.summary["holds_out_runs"]
    assert "converged" in result.summary["stopped"]
    assert "valid" not in repr(result) + result._repr_html_().lower()
    for figure in (result.plot.learning(), result.plot.models()):
        assert "validation" not in figure.to_json().lower()


def test_check_tells_what_it_chose():
    found = check(fed_batch_samples(), **FED_BATCH, training={"boots": 3})
    settings = {each.subject for each in found.decisions if each.topic == "setting"}
    assert "iterations" in settings and "boots" not in settings
    assert all(each.text in repr(found) for each in found.decisions)
