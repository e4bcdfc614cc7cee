"""A model's rates at chosen points, against NumPy and closed forms."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import mechanistic

import hybridfit as hf

STORED = Path(__file__).parent / "model_v1"

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


@pytest.fixture(scope="module")
def model():
    return hf.load(STORED / "model.json")


def by_numpy(substrate, product, temperature):
    """The stored model's rates, from the numbers in its file."""
    rates = []
    for member in json.loads((STORED / "model.json").read_text())["members"]:
        raw = (substrate / (substrate + 3), product, temperature)
        scaled = [eval(scaler, {"x": x}) for scaler, x in zip(member["scalers"], raw, strict=True)]
        first, second = np.reshape(member["weights"][:12], (4, 3)), np.reshape(member["weights"][12:], (4, 2))
        output = np.append(np.tanh(np.append(scaled, 1) @ first), 1) @ second
        rates.append(member["rate_offsets"] + member["rate_scales"] * output)
    return np.mean(rates, axis=0)


def test_evaluate_broadcasts_and_gives_the_mean_of_the_networks(model):
    substrate, temperature = np.linspace(2, 9, 7), np.array([[29], [33], [36]])
    rates = model.evaluate(S=substrate, P=0.1, T=temperature)
    assert list(rates) == ["mu", "qP"]
    np.testing.assert_allclose(rates, [by_numpy(s, 0.1, t) for t in temperature[:, 0] for s in substrate])
    assert model.evaluate(S=[], P=0, T=30).shape == (0, 2)


def test_evaluate_fades_a_rate_as_a_simulator_does(model):
    for substrate in (0, 0.01, 3):
        reactor = model.simulator(
            states={"X": 1, "S": substrate, "P": 0}, inputs={"T": 33, "fed": 0, "der(fed)": 0}
        )
        assert dict(model.evaluate(S=substrate, P=0, T=33).iloc[0]) == pytest.approx(dict(reactor.rates))
    assert model.evaluate(S=0, P=0, T=33)["mu"][0] <= 0


def test_a_state_that_only_fades_a_rate_may_be_left_out():
    times = np.arange(6.0)
    runs = [
        pd.DataFrame({"run": f"R{t}", "time": times, "T": t, "S": 10 - 0.05 * t * times})
        for t in (20, 25, 30)
    ]
    study = hf.Study(
        pd.concat(runs),
        inputs={"T": "Const"},
        network={"inputs": ["T"], "outputs": ["q"], "hidden_layers": 0},
        states={"S": {"rate": "-q", "nonnegative": True}},
    )
    model = study.train(boots=1, starts=1).model
    assert model.evaluate(T=24)["q"][0] == pytest.approx(1.2, rel=0.02)
    assert list(model.evaluate(T=24, S=[0, 5])["q"]) == pytest.approx([0, 1.2], rel=0.02)


def test_a_model_without_a_network_gives_the_terms_that_the_values_settle():
    model, k = mechanistic(
        {"F": 0.01},
        inputs={"F": "Const"},
        terms={"r": "k * y / (1 + y)", "D": "F / 2"},
        states={"y": "-r - D"},
    )
    assert model.evaluate(y=[1, 3]).to_dict("list") == {"r": pytest.approx([k / 2, 3 * k / 4])}
    assert list(model.evaluate(y=1, F=1)) == ["r", "D"]
    with pytest.raises(hf.DataError, match="'D' depends on 'F'"):
        model.evaluate("D", y=1)
    with pytest.raises(hf.DataError, match="'r' depends on 'y'"):
        model.evaluate()


def test_evaluate_keeps_a_tables_index_and_its_gaps(model):
    table = pd.DataFrame({"X": [0.37, 0.74], "S": [np.nan, 4], "P": 0, "T": 33}, index=["a", "b"])
    found = model.evaluate("OD", "mu", **table)
    expected = pd.DataFrame({"OD": [1.0, 2.0], "mu": [np.nan, by_numpy(4, 0, 33)[0]]}, index=table.index)
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"S": 1}, "'mu' depends on 'P', 'T'"),
        ({"s": 1, "P": 0, "T": 30}, "Did you mean 'S'"),
        ({"S": [1, 2], "P": [1, 2, 3], "T": 30}, r"'S' \(2,\), 'P' \(3,\)"),
        ({"S": "much", "P": 0, "T": 30}, "'S' must be a number"),
        ({"S": None, "P": 0, "T": 30}, "'S' must be a number"),
        ({"S": pd.Series([1, 2]), "P": pd.Series([1, 2], [1, 0]), "T": 30}, "indexes of S, P differ"),
    ],
)
def test_evaluate_names_a_mistake(model, values, message):
    with pytest.raises(hf.DataError, match=message):
        model.evaluate(**values)
