"""Which states may cross 0, and what a prediction says where that is a guess."""

import numpy as np
import pytest
from simulated import NAN, NEGATIVE, QUICK, check, first_only, joined, predict, run_of, simulate, told, train

import hybridfit as hf

EARLY, LATE = np.linspace(0, 4, 9), np.linspace(0, 40, 41)
LINEAR = {"inputs": ["X"], "outputs": ["q"], "hidden_layers": 0}


def cooled(name, jacket, first, times=EARLY):
    return run_of(name, time=times, Tj=jacket, T=jacket + (first - jacket) * np.exp(-0.4 * times))


@pytest.mark.parametrize(
    ("network_input", "balance", "tables"),
    [
        ("Tj - T", "q", {}),
        ("T - Tj", "-q", {}),
        ("Tj", "k * (Tj - T) + 0.001 * q", {"parameters": {"k": 0.3}}),
    ],
)
def test_a_temperature_follows_its_jacket_below_zero(network_input, balance, tables):
    frame = joined(
        cooled(f"R{n}", jacket, first)
        for n, (jacket, first) in enumerate([(5, 25), (8, 30), (30, 10), (4, 12)])
    )
    network = LINEAR | {"inputs": [network_input]}
    model = train(
        frame, inputs={"Tj": "Const"}, network=network, states={"T": balance}, training=QUICK, **tables
    ).model
    truth = cooled("new", -10, 8, LATE[:11])
    np.testing.assert_allclose(predict(model, truth, may_warn=NEGATIVE)["T"], truth["T"], atol=0.1)


@pytest.fixture(scope="module")
def falling():
    """It falls at the rate X, and never came near 0."""
    frame = joined(run_of(f"R{x}", time=EARLY, X=x, y=10 - x * EARLY) for x in (1, 1.5, 2))
    return train(frame, network=LINEAR, states={"X": "0", "y": "-q"}, training=QUICK).model


def test_a_state_that_is_held_on_a_guess_is_out_of_the_domain(falling):
    table, message = told(falling.predict, run_of(time=LATE, X=1.5, y=10.0))
    assert table["y"].min() >= 0
    assert table["in_domain"][:6].all()
    assert not table["in_domain"][8:].any()
    assert "'y' is held at 0 on a guess" in message


def test_a_first_sample_far_below_zero_refutes_the_guess(falling):
    table = predict(falling, run_of(time=EARLY, X=1.0, y=-2.0), may_warn=NEGATIVE)
    np.testing.assert_allclose(table["y"], -2 - EARLY, atol=0.05)


def test_a_state_that_ran_out_in_training_stays_in_the_domain_at_zero():
    frame = joined(run_of(f"R{x}", time=EARLY, X=x, S=np.maximum(5 - x * EARLY, 0)) for x in (1, 1.5, 2))
    model = train(frame, network=LINEAR, states={"X": "0", "S": "-q"}, training=QUICK).model
    assert predict(model, run_of(time=LATE, X=1.5, S=5.0))["in_domain"].all()


def test_a_state_far_beyond_training_is_out_of_the_domain():
    frame = joined(run_of(f"R{x}", time=EARLY, X=x, P=x * EARLY) for x in (1, 1.5, 2))
    model = train(frame, network=LINEAR, states={"X": "0", "P": "q"}, training=QUICK).model
    table, message = told(model.predict, run_of(time=LATE, X=1.5, P=0.0))
    assert table["in_domain"][table["P"] < 15].all()
    assert not table["in_domain"][table["P"] > 17].any()
    assert "'P'" in message


@pytest.mark.parametrize(
    ("substrate", "product", "total"),
    [
        ("-(q + 0.2) * X", "(q + 0.2) * X", 1),
        ("-q * X - 0.2 * X", "0.5 * (q * X + 0.2 * X)", 2),
        ("-q * X - 0.3", "q * X + 0.3", 1),
        ("-q * X - X / 4", "q * X + X / 4", 1),
    ],
)
def test_a_bare_number_stops_consuming_and_makes_no_mass(substrate, product, total):
    frame = joined(
        run_of(f"R{x}", time=EARLY, X=x, S=10 - x * EARLY, P=x * EARLY / total) for x in (1, 1.5, 2)
    )
    model = train(
        frame, network=LINEAR, states={"X": "0", "S": substrate, "P": product}, training=QUICK
    ).model
    table = predict(model, run_of(time=LATE, X=1.5, S=10.0, P=0.0))
    assert table["S"].min() > -1e-3
    np.testing.assert_allclose(table["S"] + total * table["P"], 10, rtol=1e-6)


def test_a_death_rate_of_the_same_number_goes_on_without_substrate():
    frame = joined(
        run_of(f"R{x}", time=EARLY, X=x * np.exp(-0.1 * EARLY), S=10 - 10 * x * (1 - np.exp(-0.1 * EARLY)))
        for x in (1, 1.5, 2)
    )
    states = {"X": "-0.1 * X", "S": "-q * X - 0.1 * X"}
    table = predict(
        train(frame, network=LINEAR, states=states, training=QUICK).model, run_of(time=LATE, X=2.0, S=10.0)
    )
    assert -1e-3 < table["S"].iloc[-1] < 0.01
    np.testing.assert_allclose(table["X"], 2 * np.exp(-0.1 * LATE), rtol=1e-4)


@pytest.mark.parametrize(
    ("last_but_one", "reason"), [("<0.8", "as its samples come down"), (0.9, "on a guess")]
)
def test_a_state_that_stays_below_its_detection_limit_has_run_out(last_but_one, reason):
    frame = run_of(time=EARLY, X=1.0, A=[4, 3.5, 3, 2.5, 2, 1.5, 1, last_but_one, "<0.8"])
    assert f"'A' is held at 0, {reason}" in str(check(frame, network=LINEAR, states={"X": "0", "A": "-q"}))


def test_check_shows_what_is_held_and_why():
    frame = run_of(time=EARLY, X=1.0, A=10 - EARLY, B=4 - EARLY, C=1 - EARLY, D=9 - EARLY)
    states = {"X": "0", "A": "-q", "B": "-q", "C": "-q", "D": {"rate": "-1", "nonnegative": True}}
    text = str(check(frame, network=LINEAR, states=states))
    assert "'A' is held at 0, on a guess" in text
    assert "'B' is held at 0, as its samples come down to 0" in text
    assert "'D' is held at 0, as the study says" in text
    assert "'C' is held" not in text


DRAWN = {
    "parameters": {"k": 0.1},
    "states": {"S": "-k * S", "V": "0"},
    "events": {"sample": {"V": "V - sample"}, "bolus": {"volume": "V"}},
}


def drawn(name, amount):
    return run_of(name, time=EARLY, S=np.exp(-0.2 * EARLY), V=first_only(2, EARLY), sample=amount, bolus=NAN)


def test_an_event_that_empties_the_volume_is_named_with_its_row():
    refusal = r"Run 'B'.*event 'sample' of 0.7 in .*row \d+ takes the volume 'V' to 0 or below at time 1\b"
    with pytest.raises(hf.DataError, match=refusal):
        train(joined([drawn("A", 0.01), drawn("B", 0.7)]), **DRAWN)
    with pytest.raises(hf.DataError, match=refusal):
        predict(train(drawn("A", 0.01), **DRAWN).model, drawn("B", 0.7))


def test_a_flow_that_empties_the_volume_is_refused():
    frame = run_of(time=EARLY, F=1.0, S=first_only(1, EARLY), V=first_only(2.2, EARLY))
    with pytest.raises(hf.DataError, match=r"takes the volume 'V' to 0 or below at time 2\.[12]"):
        simulate(frame, inputs={"F": "Const"}, states={"S": "0.1 / V * (1 - S)", "V": "-F"})


def test_a_logged_volume_that_falls_to_zero_is_refused_unless_the_division_is_guarded():
    frame = run_of(time=EARLY, V=np.where(EARLY == 2, 0, 1.0), S=first_only(1, EARLY))
    with pytest.raises(hf.DataError, match="'V' falls to 0 in"):
        simulate(frame, inputs={"V": "Const"}, states={"S": "-S / V"})
    table = simulate(frame, inputs={"V": "Const"}, states={"S": "where(V > 0, -S / V, 0)"})
    assert table["S"].iloc[-1] == pytest.approx(np.exp(-3.5))
