"""What is absent is never read as zero or as unchanged, and no thinned sample stands for the whole."""

import numpy as np
import pytest
from simulated import NAN, QUICK, check, first_only, joined, nrmse, predict, run_of, simulate, train

import hybridfit as hf

TIMES = np.arange(11.0)
DECAY = {"parameters": {"k": 0.1}, "states": {"A": "-k * A"}, "initial": {"A": 10}, "outputs": {"C": "A"}}


def dosed(event):
    frame = run_of(time=[0, 1, 1, 2], S=[0, NAN, NAN, NAN], dose=[NAN, 3, 3, NAN])
    return simulate(frame, states={"S": "0"}, events={"dose": {"S": "S + dose", **event}})["S"].iloc[-1]


def test_a_dose_on_two_rows_of_one_time_needs_to_be_explained():
    with pytest.raises(hf.DataError, match=r"'dose' is 3 twice at time 1.*repeated"):
        dosed({})
    assert dosed({"repeated": "once"}) == 3
    assert dosed({"repeated": "each"}) == 6


def test_an_interpolated_log_that_ends_early_is_held_only_on_request():
    frame = run_of(time=TIMES, u=np.where(TIMES <= 4, TIMES, NAN), S=first_only(0, TIMES))
    with pytest.raises(hf.DataError, match=r"'u' is last logged at time 4.*hold = true"):
        simulate(frame, inputs={"u": "Linear"}, states={"S": "u"})
    assert simulate(frame, inputs={"u": {"hold": True}}, states={"S": "u"})["S"].iloc[-1] == pytest.approx(
        8 + 24
    )
    assert simulate(frame, inputs={"u": "Const"}, states={"S": "u"})["S"].iloc[-1] == pytest.approx(6 + 24)


def test_initial_values_are_not_applied_on_a_late_first_row():
    frame = run_of(time=TIMES + 0.5, C=10 * np.exp(-0.3 * (TIMES + 0.5)))
    with pytest.raises(hf.DataError, match=r"begins at time 0.5 with no sample of 'A'.*start = 0"):
        train(frame, **DECAY)
    assert train(frame, data={"start": 0}, **DECAY).model.parameters["k"].value == pytest.approx(
        0.3, rel=1e-4
    )
    shifted = frame.assign(C=10 * np.exp(-0.3 * TIMES))
    assert train(shifted, data={"start": "first"}, **DECAY).model.parameters["k"].value == pytest.approx(
        0.3, rel=1e-4
    )


def test_rows_before_the_given_start_are_skipped():
    frame = run_of(time=TIMES - 2.5, C=10 * np.exp(-0.3 * np.maximum(TIMES - 2.5, 0)))
    assert train(frame, data={"start": 0}, **DECAY).model.parameters["k"].value == pytest.approx(
        0.3, rel=1e-4
    )


@pytest.mark.parametrize("origin", [0, 1990])
def test_a_run_predicted_from_its_middle_needs_every_state(origin):
    frame = run_of(time=origin + TIMES, A=np.exp(-0.3 * TIMES), P=[NAN, *(1 - np.exp(-0.3 * TIMES[1:]))])
    model = train(frame, parameters={"k": 0.1}, states={"A": "-k * A", "P": "k * A"}, initial={"P": 0}).model
    np.testing.assert_allclose(predict(model, frame[6:])["P"], frame["P"][6:], rtol=1e-3)
    with pytest.raises(hf.DataError, match="no sample of 'P'"):
        predict(model, frame[6:].assign(P=NAN))


def test_naming_one_output_leaves_the_others():
    frame = run_of(time=TIMES, A=np.exp(-0.3 * TIMES), P=1 - np.exp(-0.3 * TIMES), V=first_only(1, TIMES))
    tables = {"parameters": {"k": 0.1}, "states": {"A": "-k * A", "P": "k * A", "V": "0"}}
    assert train(frame, outputs={"P": {"sigma": 0.1}}, **tables).model.outputs == ("P", "A")
    assert train(frame, outputs={"P": {"sigma": 0.1}, "A": False}, **tables).model.outputs == ("P",)
    with pytest.raises(hf.StudyError, match=r"outputs.a = false.*Did you mean 'A'"):
        train(frame, outputs={"a": False}, **tables)


def test_a_study_with_nothing_to_fit_can_be_checked():
    frame = run_of(time=TIMES, S=first_only(1, TIMES))
    assert check(frame, states={"S": "-S"}).runs["rows"].tolist() == [11]
    with pytest.raises(hf.StudyError, match="nothing to fit"):
        train(frame, states={"S": "-S"})


def test_an_input_that_is_zero_on_every_other_row_stays_in_the_network():
    def runs(count, seed):
        times, rng = np.array([0.0, 1.0]), np.random.default_rng(seed)
        pushes = rng.uniform(0.5, 2, count)
        return joined(
            run_of(f"R{n}", time=times, u=u, P=u * (1 - np.exp(-times))) for n, u in enumerate(pushes)
        )

    network = {"inputs": ["u", "P"], "outputs": ["r"], "hidden_layers": 0}
    result = train(runs(300, 0), inputs={"u": "Const"}, network=network, states={"P": "r"}, training=QUICK)
    assert '"0"' not in result.model.to_json()
    assert nrmse(result.model, runs(20, 1), "P") < 0.01


def test_a_rate_that_acts_in_few_of_many_runs_gets_its_scale():
    frame = joined(
        run_of(f"R{n}", time=TIMES, on=float(n == 51), P=(n == 51) * 1e5 * TIMES) for n in range(64)
    )
    network = {"inputs": ["t"], "outputs": ["r"], "hidden_layers": 0}
    training = {"boots": 1, "ratio": 1, "iterations": 5}
    model = train(
        frame, inputs={"on": "Const"}, network=network, states={"P": "on * r"}, training=training
    ).model
    assert nrmse(model, frame, "P") < 0.01


def test_a_periodic_pulse_in_a_dense_log_is_in_the_domain():
    times = np.arange(640.0)
    pulses = 1.0 * (times % 11 == 5)  # no row of these is a multiple of 11
    sampled = np.where(times % 110 == 0, np.cumsum(pulses) - pulses, NAN)
    frame = joined(run_of(f"R{n}", time=times, u=pulses, P=n + sampled) for n in range(3))
    network = {"inputs": ["u"], "outputs": ["r"], "hidden_layers": 0}
    model = train(frame, inputs={"u": "Const"}, network=network, states={"P": "r"}, training=QUICK).model
    assert predict(model, frame)["in_domain"].all()
