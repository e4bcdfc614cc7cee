"""The search for a network size."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridfit as hf
from hybridfit._training._search import Shape, Trial, choose

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


def trial(weights, errors):
    return Trial(Shape(1, weights, "Tanh"), weights, errors, errors)


def test_the_simplest_network_within_one_standard_error_wins():
    best = trial(30, [1.0, 2.0, 3.0])
    sometimes_worse = trial(20, [1.3, 1.8, 3.1])
    always_worse = trial(10, [1.1, 2.1, 3.12])
    failed = trial(5, [0.1, 0.1, math.inf])
    assert choose([best, sometimes_worse, always_worse, failed]) is sometimes_worse
    assert choose([trial(30, [1.0]), trial(20, [1.1])]).weights == 30


def test_linear_rates_get_a_small_network(command, growth_file):
    command("search", growth_file, "--out", "fit", "--set", "network.hidden_units=12")
    table = pd.read_csv("fit/search.csv")
    assert {0, 1, 2} <= set(table["hidden_layers"])
    assert {"Tanh", "SoftPlus"} <= set(table["activation"])
    assert table.loc[table["chosen"], "weights"].item() <= 9
    journal = Path("fit/starts.jsonl").read_bytes()
    command("search", growth_file, "--out", "fit", "--set", "network.hidden_units=12", "--resume")
    assert Path("fit/starts.jsonl").read_bytes() == journal
    pd.testing.assert_frame_equal(hf.load_result("fit").search, table)


def test_a_curved_rate_gets_hidden_units_and_the_result_of_train():
    x = np.random.default_rng(0).uniform(-2, 2, 120)
    frame = pd.DataFrame({"time": np.tile(np.arange(20), 6), "x": x, "y": np.sin(2 * x)})
    study = hf.Study(data=frame, inputs={"x": "Linear"}, network={"inputs": ["x"], "outputs": ["y"]})
    with ThreadPoolExecutor(2) as pool:
        result = study.search(executor=pool, boots=3, starts=1, iterations=30)
    chosen = result.search[result.search["chosen"]].iloc[0]
    assert chosen["hidden_units"] >= 2
    assert chosen["valid_error"] < 0.1
    assert hf.Study(**result.study).train(data=frame).models.equals(result.models)
