"""The bands hold new samples, and the domain flags extrapolation."""

import numpy as np
import pytest
from simulated import fed_batch, fed_batch_samples, predict, told, train_fed_batch


@pytest.fixture(scope="module")
def result():
    return train_fed_batch()


def test_the_bands_cover_most_new_samples_and_not_all(result):
    truth, rng = fed_batch(20, 2).query("time > 0"), np.random.default_rng(1)
    table = predict(result.model, fed_batch(20, 2)).loc[truth.index]
    inside = []
    for name in "XSP":
        samples = truth[name] + 0.03 * fed_batch(8, 0)[name].std() * rng.normal(size=len(truth))
        inside.append(samples.between(table[f"{name}_lo"], table[f"{name}_hi"]).mean())
    assert min(inside) > 0.85
    assert 0.9 < np.mean(inside) < 0.998


def test_more_members_do_not_narrow_the_bands(result):
    def width(ids):
        table = predict(result.select(ids), fed_batch(4, 1))
        return (table["X_hi"] - table["X_lo"]).mean()

    assert width(result.member_ids) > 0.7 * width(result.member_ids[:4])


def test_ordinary_new_runs_are_in_the_domain(result):
    assert predict(result.model, fed_batch(20, 2))["in_domain"].mean() > 0.85
    assert predict(result.model, fed_batch_samples())["in_domain"].mean() > 0.95


def test_a_far_temperature_is_flagged_by_name(result):
    table, message = told(result.model.predict, fed_batch(4, 1).assign(T=48.0))
    assert table["in_domain"].mean() <= 0.02
    assert "'T'" in message


def test_too_few_runs_for_bands_are_reported():
    warnings = train_fed_batch(fed_batch_samples().query("run < 'R2'"), iterations=5).warnings
    assert any("too few runs" in each for each in warnings)


def test_an_input_that_never_varied_must_keep_its_value():
    model = train_fed_batch(fed_batch_samples().assign(pH=7.0), {"inputs": ["S", "T", "pH"]}, boots=2).model
    assert predict(model, fed_batch(4, 1).assign(pH=7.0))["in_domain"].mean() > 0.85
    assert not predict(model, fed_batch(4, 1).assign(pH=6.0))["in_domain"].any()
