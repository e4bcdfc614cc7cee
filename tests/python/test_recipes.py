"""Recipes against optimal-control problems with closed-form solutions, and against a simulated plant."""

import pickle
from functools import cache
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from simulated import NAN, first_only, joined, measured, run_of, study_of, told

import hybridfit as hf
from hybridfit._recipes._programme import Programme
from hybridfit._recipes._task import Task

pytestmark = pytest.mark.filterwarnings("error")
seeded = settings(derandomize=True, deadline=None, max_examples=10, database=None)


def exact_model(columns=None, data=None, **tables):
    """The given equations, beside a decay whose constant k = 1 is fitted to exact samples."""
    times = np.linspace(0, 1, 5)
    frame = run_of(time=times, y=np.exp(-times), **(columns or {}))
    tables["states"] = {"y": "-k * y", **tables["states"]}
    study = study_of(frame, data, parameters={"k": {"start": 0.7}}, **tables)
    return told(study.train, starts=1, threads=1)[0].model, frame.assign(y=first_only(1, times))


@cache
def tank(interpolation="Const"):
    """x' = u, with the effort J' = u²."""
    states = {"x": "k * u", "J": "u**2"}
    return exact_model({"u": 0.5}, inputs={"u": interpolation}, states=states, initial={"x": 0, "J": 0})


TANK = {"maximize": "x - J / 2", "vary": {"u": {"min": 0, "max": 2, "times": [0, 0.4]}}}


def profile(name, low, high, count):
    return {name: {"min": low, "max": high, "times": np.arange(count) / count}}


# Optimal control


def test_the_linear_quadratic_regulator():
    """x' = u from 1, with the least integral of x² + u²: u = -sinh(1 - t) / cosh(1), at a cost of tanh(1)."""
    states = {"x": "k * u", "J": "x**2 + u**2"}
    model, run = exact_model({"u": 0.0}, inputs={"u": "Const"}, states=states, initial={"x": 1, "J": 0})
    best = model.optimize(run, minimize="J", vary=profile("u", -2, 2, 20))

    assert best.value == pytest.approx(np.tanh(1), rel=2e-4)
    middles = best.settings["time"] + 0.025
    np.testing.assert_allclose(best.settings["value"], -np.sinh(1 - middles) / np.cosh(1), atol=5e-3)
    assert not best.settings["binds"].any()
    assert best.high - best.low < 1e-3


@pytest.mark.parametrize("wall", [1 / 9, 0.2])
def test_bryson_and_denhams_problem_with_a_limit_along_the_run(wall):
    """x'' = u turns the speed from 1 to -1 and comes back to 0, with the least effort and x <= wall."""
    states = {"x": "v", "v": {"rate": "k * u", "nonnegative": False}, "J": "u**2 / 2"}
    model, run = exact_model(
        {"u": 0.0}, inputs={"u": "Const"}, states=states, initial={"x": 0, "v": 1, "J": 0}
    )
    limits = {
        "x": {"max": wall},
        "1 + x": {"min": 1, "max": 1, "at": "end"},
        "v": {"min": -1, "max": -1, "at": "end"},
    }
    best = model.optimize(run, minimize="J", vary=profile("u", -10, 10, 36), limits=limits)

    early = np.minimum(times := best.settings["time"] + 1 / 72, 1 - times)
    if wall < 1 / 6:  # it rests on the wall for a while
        effort, push = 4 / (9 * wall), -2 / (3 * wall) * np.maximum(1 - early / (3 * wall), 0)
    else:  # it only touches
        effort, push = 2 + 6 * (1 - 4 * wall) ** 2, -8 * (1 - 3 * wall) + 24 * (1 - 4 * wall) * early
    assert best.value == pytest.approx(effort, rel=3e-3)
    np.testing.assert_allclose(best.settings["value"], push, atol=0.1)
    assert best.limits["binds"].iloc[0]
    dense = pd.concat([best.recipe, run_of(time=np.linspace(0.0005, 0.9995, 1000))]).sort_values("time")
    assert wall * 0.999 < model.predict(dense)["x"].max() < wall * 1.0002


def test_bang_bang_control_rests_on_its_bounds():
    """A share u of the yield x is invested and the rest is sold: invest all until 1 / 3 before the end."""
    states = {"x": "3 * k * u * x", "sold": "(1 - u) * x"}
    model, run = exact_model({"u": 0.5}, inputs={"u": "Const"}, states=states, initial={"x": 1, "sold": 0})
    best = model.optimize(run, maximize="sold", vary=profile("u", 0, 1, 6))
    assert best.settings["binds"].tolist() == ["max"] * 4 + ["min"] * 2
    assert best.value == pytest.approx(np.exp(2) / 3, rel=1e-4)
    assert best.given.value == pytest.approx((np.exp(1.5) - 1) / 3, rel=1e-4)
    assert "At their min: u from 0.666667, u from 0.833333." in best.findings


def test_the_best_of_several_peaks_is_found():
    states = {"x": "k * u"}
    model, run = exact_model({"u": 1.0}, inputs={"u": "Const"}, states=states, initial={"x": 0})
    best = model.optimize(run, maximize="x * sin(x)", vary={"u": {"min": 0, "max": 16}})
    peak = minimize_scalar(lambda x: -x * np.sin(x), bounds=(13, 16))
    assert best.value == pytest.approx(-peak.fun, rel=1e-4)


def test_a_limit_holds_just_after_a_dose():
    """Each dose fills x up to 1, of which exp(-0.3) is left at the next. Two of the times need new rows."""
    model, run = exact_model(
        {"dose": NAN}, states={"x": "-k * x"}, initial={"x": 0}, events={"dose": {"x": "x + dose"}}
    )
    vary = {"dose": {"min": 0, "max": 2, "times": [0.2, 0.5, 0.8]}}
    states = {"x": {"max": 1}}
    best = model.optimize(run, maximize="x", vary=vary, limits=states)
    assert best.value == pytest.approx(np.exp(-0.2), rel=1e-4)
    assert best.recipe["time"].tolist() == [0, 0.2, 0.25, 0.5, 0.75, 0.8, 1]
    doses = best.recipe["dose"].dropna()
    assert doses @ np.exp([-0.6, -0.3, 0]) == pytest.approx(1, abs=1e-4)
    assert best.prediction["x"].max() < 0.96  # no row shows the peak


def test_starting_values_and_run_constants():
    """x(1) = x0 exp(-c), and z starts at 2 c."""
    states = {"x": "-k * c * x", "z": "0"}
    model, run = exact_model({"c": 1.0}, states=states, initial={"x": 1, "z": "2 * c"})
    vary = {"x": {"min": 0.1, "max": 3}, "c": {"min": 0, "max": 4}}
    best = model.optimize(run, maximize="x * z", vary=vary, limits={"x": {"max": 2}})
    assert best.value == pytest.approx(4 / np.e, rel=1e-4)
    assert best.recipe["x"][0] == pytest.approx(2, abs=1e-3)
    assert best.recipe["x"][1:].isna().all()
    assert best.recipe["c"].tolist() == pytest.approx([1] * 5, abs=0.01)


@pytest.mark.parametrize("interpolation", ["Const", "Step", "Linear", "Hermite"])
def test_a_value_holds_whatever_the_interpolation(interpolation):
    """The first 0.3 are given, at 0.5. The limit leaves 0.35 for the rest, which is best spread evenly."""
    model, run = tank(interpolation)
    goal = TANK | {"vary": {"u": {"min": 0, "max": 2, "times": [0.3, 0.5]}}, "limits": {"x": {"max": 0.71}}}
    best = model.optimize(run, **goal)
    assert best.settings["value"].tolist() == pytest.approx([0.8, 0.8], abs=5e-3)
    assert 0.7099 < model.predict(best.recipe)["x"].iloc[-1] <= 0.71


def test_the_cells_of_a_running_total_are_amounts():
    model, run = tank("Sum")
    best = model.optimize(
        run.assign(u=NAN), **TANK | {"vary": {"u": {"min": 0, "max": 0.6, "times": [0, 0.4]}}}
    )
    assert best.recipe["u"].dropna().tolist() == pytest.approx([0.6, 0.4], abs=5e-3)


def test_an_input_that_the_run_leaves_out_can_be_varied():
    inputs = {"u": {"interpolation": "Linear", "missing": 0}}
    model, run = exact_model(inputs=inputs, states={"x": "k * u"}, initial={"x": 0}, columns={"u": 1.0})
    best = model.optimize(
        run.drop(columns="u"), maximize="x", vary={"u": {"min": 0, "max": 2, "times": [0.5]}}
    )
    assert best.value == pytest.approx(1, rel=1e-3)
    assert len(best.plot().data) > 3


def test_a_model_without_states():
    frame = run_of(time=np.arange(5.0), u=np.arange(5.0), y=3 * np.arange(5.0))
    tables = {"inputs": {"u": "Const"}, "parameters": {"k": {"start": 1}}, "outputs": {"y": "k * u"}}
    model = told(study_of(frame, **tables).train, starts=1)[0].model
    best = model.optimize(frame, maximize="y - u**2", vary={"u": {"min": 0, "max": 4}})
    assert best.value == pytest.approx(2.25, rel=1e-4)


# Promises


def rates(temperature):
    return 0.5 * np.exp(-(((temperature - 34) / 8) ** 2)), 0.02 * (temperature - 20)


def plant(temperature, first, times, factors=(1, 1)):
    """Exponential growth, with a by-product. Both are faster in the warm."""
    growth, waste = np.multiply(rates(temperature), factors)
    cells = first * np.exp(growth * times)
    return {"X": cells, "W": waste / growth * (cells - first)}


TIMES = np.linspace(0, 4, 9)
RUN = run_of("plan", time=TIMES, T=27.0, X=first_only(1.0, TIMES), W=first_only(0.0, TIMES))
GOAL = {"maximize": "X", "vary": {"T": {"min": 22, "max": 40}}, "limits": {"W": {"max": 1.5}}}


@cache
def trained(noise="learned"):
    rng = np.random.default_rng(3)
    runs = joined(
        run_of(
            f"R{n}",
            time=TIMES,
            T=each,
            **plant(each, rng.uniform(0.7, 1.3), TIMES, rng.lognormal(0, 0.04, 2)),
        )
        for n, each in enumerate(np.linspace(24, 31, 16))
    )
    network = {"inputs": ["T"], "outputs": ["mu", "q"], "hidden_units": 2}
    tables = {"inputs": {"T": "Const"}, "network": network, "states": {"X": "mu * X", "W": "q * X"}}
    study = study_of(measured(runs, "XW", 0.01), **tables)
    return told(study.train, boots=5, threads=1, noise=noise)[0]


@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.99])
def test_new_runs_keep_the_limit_about_as_often_as_promised(confidence):
    best = trained().model.optimize(RUN, **GOAL, confidence=confidence)
    factors = np.random.default_rng(0).lognormal(0, 0.04, (2000, 2))
    ends = pd.DataFrame(plant(best.recipe["T"][0], 1.0, 4.0, each) for each in factors)
    deviations = NormalDist().inv_cdf(min((ends["W"] <= 1.5).mean(), 0.9999))
    wanted = NormalDist().inv_cdf(confidence)
    assert wanted - 0.5 < deviations < 1.6 * wanted + 0.5
    assert 0.9 < ends["X"].between(best.low, best.high).mean() < 0.9999
    assert best.limits["binds"].all()
    assert best.limits["chance"].iloc[0] == pytest.approx(confidence, abs=2e-3)
    assert not best.domain_binds


@pytest.mark.parametrize("noise", ["learned", "plain"])
def test_the_value_and_the_prediction_are_those_of_predict(noise):
    model = trained(noise).model
    best = model.optimize(RUN, **GOAL)
    table = model.predict(best.recipe)
    pd.testing.assert_frame_equal(best.prediction, table)
    end = table.iloc[-1]
    assert best.value == pytest.approx(end["X"])
    assert (best.low, best.high) == pytest.approx(
        (end["X_lo"], end["X_hi"]), abs=0.15 * (end["X_hi"] - end["X"])
    )


def test_the_recipe_stops_at_the_edge_of_the_domain():
    model = trained().model
    best = model.optimize(RUN, **GOAL | {"maximize": "W", "limits": {}})
    assert best.domain_binds
    assert "more experiments would pay" in str(best)
    assert best.prediction["in_domain"].all()
    warmer = best.recipe.assign(T=best.recipe["T"] + 0.05)
    assert not told(model.predict, warmer)[0]["in_domain"].any()


def test_the_gain_is_over_the_best_training_run_that_is_as_safe():
    result = trained()
    best = result.model.optimize(RUN, **GOAL)
    frame = joined(run_of(run.name, time=run.times, **run.columns) for run in result.dataset.runs)
    ends = result.model.predict(frame).groupby("run").last()
    ends["safe"] = ends["W"] + NormalDist().inv_cdf(0.9) * (ends["W_hi"] - ends["W"]) / 2 <= 1.5
    kept = ends[ends["safe"]]["X"]
    assert kept.max() < ends[ends["W"] <= 1.5]["X"].max()
    assert (best.best_training.run, best.best_training.value) == (kept.idxmax(), pytest.approx(kept.max()))

    alone = pickle.loads(pickle.dumps(result.model))
    assert "training runs are not known" in str(alone.optimize(RUN, **GOAL))
    assert alone.optimize(RUN, training=frame, **GOAL).best_training == best.best_training
    assert pickle.loads(pickle.dumps(result)).model.optimize(RUN, **GOAL).best_training == best.best_training
    assert str(pickle.loads(pickle.dumps(best))) == str(best)


def test_a_varied_start_is_a_set_point_where_all_training_runs_began_alike():
    rng = np.random.default_rng(0)
    runs = joined(
        run_of(f"R{n}", time=TIMES, y=2 * np.exp(-0.3 * rng.lognormal(0, 0.05) * TIMES)) for n in range(8)
    )
    study = study_of(measured(runs, "y"), parameters={"k": {"start": 1}}, states={"y": "-k * y"})
    model, run = told(study.train, threads=1)[0].model, run_of(time=TIMES, y=first_only(2.0, TIMES))
    best, message = told(model.optimize, run, maximize="y", vary={"y": {"min": 1.9, "max": 2.1}})
    assert "predict takes this recipe's for a noisy sample" in message
    assert best.prediction["y"][0] == 2.1
    assert best.value == pytest.approx(2.1 * np.exp(-4 * model.parameters["k"].value), rel=1e-4)


@seeded
@given(
    shares=st.lists(st.floats(0.1, 0.9), min_size=3, max_size=3), noise=st.sampled_from(["learned", "plain"])
)
def test_the_derivatives_are_exact(shares, noise):
    vary = {"T": {"min": 24, "max": 33, "times": [0, 1.7]}, "X": {"min": 0.5, "max": 2}}
    goal = {"maximize": "X / (1 + W)", "vary": vary, "limits": {"q * X": {"max": 1}}}
    programme = Programme(Task(trained(noise).model.ensemble, RUN, goal, None, None), in_domain=True)
    programme.watch(TIMES, 1e-9)

    def figures(at, sloped=False):
        found = programme.at(at, sloped=sloped)
        return np.vstack([found.means[:, 0], found.deviations[:, 0], found.doubts, programme.room(found)])

    differences = [
        (figures(shares + step) - figures(shares - step))[:, 0] / 2e-6 for step in 1e-6 * np.eye(3)
    ]
    np.testing.assert_allclose(figures(np.array(shares), True)[:, 1:].T, differences, rtol=1e-3, atol=1e-5)


# Experiments


def test_suggested_runs_differ_keep_the_limits_and_may_leave_the_domain():
    model = trained().model
    vary = {"T": {"min": 22, "max": 40, "times": [0, 2]}, "X": {"min": 0.5, "max": 1.5}}
    runs = model.suggest(RUN, count=5, maximize="X", vary=vary, limits={"W": {"max": 4}})
    assert runs["run"].unique().tolist() == [f"next{number}" for number in range(1, 6)]
    assert runs.columns.tolist() == RUN.columns.tolist()
    assert runs["time"].tolist() == TIMES.tolist() * 5

    by_run = runs.groupby("run")
    shares = np.column_stack(
        [(by_run["T"].first() - 22) / 18, (by_run["T"].last() - 22) / 18, by_run["X"].first() - 0.5]
    )
    assert 0 <= shares.min() <= shares.max() <= 1
    gaps = np.sqrt(np.mean((shares[:, None] - shares) ** 2, axis=-1))
    assert gaps[np.triu_indices(5, 1)].min() > 0.19
    table = told(model.predict, runs)[0]
    assert table["W"].max() <= 4
    assert not table["in_domain"].all()
    assert table.groupby("run")["X"].last().min() > model.predict(RUN)["X"].iloc[-1]


def test_runs_move_closer_where_the_limits_leave_little_room():
    model, run = tank()
    goal = {"maximize": "x", "vary": {"u": {"min": 0, "max": 2}}}
    levels = (
        model.suggest(run, 3, **goal, limits={"x": {"min": 0.9, "max": 1.1, "at": "end"}})
        .groupby("run")["u"]
        .first()
    )
    assert levels.between(0.9, 1.1).all()
    assert np.diff(np.sort(levels)).min() > 0.01
    with pytest.raises(hf.StudyError, match="Only 1 clearly different"):
        model.suggest(run, 3, **goal, limits={"x": {"min": 1, "max": 1.001, "at": "end"}})


@pytest.mark.parametrize(
    ("count", "error"), [(0, hf.StudyError), (2.5, hf.StudyError), (10**9, hf.LimitError)]
)
def test_a_wrong_count_is_refused(count, error):
    model, run = tank()
    with pytest.raises(error):
        model.suggest(run, count, **TANK)


# Mistakes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"maximize": "xx"}, "maximize.*'xx' is not in the model. Did you mean 'x'"),
        ({"maximize": "y_lo"}, "'y_lo' is an end of a band"),
        ({"maximize": "log(-1 - x)"}, "has no value at the end"),
        ({"minimize": "x"}, "either maximize or minimize"),
        ({"maximise": "x"}, "Unknown key 'maximise'. Did you mean 'maximize'"),
        ({"confidence": 90}, "'confidence' should be less than 1"),
        ({"limits": {"confidence": 0.9}}, "'limits.confidence' should be a table"),
        ({"limits": {"Q": {"max": 1}}}, "'Q' is not in the model"),
        ({"limits": {"x": {}}}, "needs min or max"),
        ({"limits": {"x": {"max": 1, "at": 3}}}, "'limits.x.at' should be 'end'"),
        (
            {"limits": {"x": {"min": 3, "at": "end"}}},
            "cannot be met.*x >= 3 at the end. In the nearest, x is 2 at",
        ),
        ({"limits": {"x": {"min": 0.5}}}, "cannot be met.*That is the run's start"),
        ({"limits": {"x": {"min": 1, "at": "end"}, "J": {"max": 0.5}}}, "cannot be met.*together with"),
        ({"vary": {}}, "'vary' should not be empty"),
        ({"vary": {"U": {"min": 0, "max": 1}}}, "'U' is not an input.*Did you mean 'u'"),
        ({"vary": {"k": {"min": 0, "max": 1}}}, "'k' is not an input"),
        ({"vary": {"u": {"min": 1, "max": 0}}}, "its min, 1, is above its max, 0"),
        ({"vary": {"u": {"min": 0}}}, "'vary.u.max' is missing"),
        ({"vary": {"u": {"min": 0, "max": 1, "times": [0.5, 0.2]}}}, "times must ascend"),
        ({"vary": {"u": {"min": 0, "max": 1, "times": [1]}}}, "not within the run"),
        ({"vary": {"x": {"min": 0, "max": 1, "times": [0.5]}}}, "only the starting value"),
    ],
)
@pytest.mark.parametrize("method", ["optimize", "suggest"])
def test_a_wrong_goal_is_refused(method, change, message):
    model, run = tank()
    with pytest.raises(hf.StudyError, match=message):
        getattr(model, method)(run, **TANK | change)


def test_a_goal_that_only_the_confidence_or_the_domain_rules_out_says_so():
    model = trained().model
    least = model.predict(RUN.assign(T=25.0))["W"].iloc[-1]
    with pytest.raises(hf.StudyError, match=r"with a chance of 90 %.*Lower the confidence"):
        model.optimize(
            RUN, maximize="X", vary={"T": {"min": 25, "max": 30}}, limits={"W": {"max": 1.02 * least}}
        )
    with pytest.raises(hf.StudyError, match=r"stays in the model's domain.*network input 'T' \(45\)"):
        model.optimize(RUN, maximize="X", vary={"T": {"min": 45, "max": 50}})


def test_other_requests_that_cannot_be_served():
    model, run = tank()
    with pytest.raises(hf.DataError, match="starts from one run, but the data has 'A', 'B'"):
        model.optimize(joined([run, run.assign(run="B")]), **TANK)
    with pytest.raises(hf.LimitError, match="varies 501 values"):
        model.optimize(run, maximize="x", vary=profile("u", 0, 1, 501))
    with pytest.raises(hf.StudyError, match="does not hold a value"):
        tank("Cubic")[0].optimize(run, **TANK)


@pytest.mark.parametrize(
    ("name", "tables", "is_feed"),
    [
        ("F", {"states": {"S": "F / V * (c - S)"}}, True),
        ("F", {"terms": {"D": "F / V"}, "states": {"S": "D * c - D * S"}}, True),
        ("F", {"terms": {"level": "S / V"}, "states": {"S": "F * c - level"}}, True),
        ("dose", {"states": {"S": "0"}, "events": {"dose": {"volume": "V", "feed": {"S": 9}}}}, True),
        ("dose", {"states": {"S": "0"}, "events": {"dose": {"S": "S + dose * 9 / V"}}}, True),
        ("c", {"states": {"S": "F / V * (c - S)"}}, False),
        ("T", {"states": {"S": "F / V * (c - S) - exp(-1 / T) * S"}}, False),
        ("F", {"states": {"S": "F * c - exp(-1 / T) * S"}}, False),
    ],
)
def test_a_feed_into_a_logged_volume_is_refused(name, tables, is_feed):
    columns = {"F": 0.1, "V": 1.0, "c": 2.0, "T": 1.0, "dose": NAN}
    inputs = {"F": "Const", "V": "Linear", "c": "Const", "T": "Const"}
    model, run = exact_model(columns, inputs=inputs, initial={"S": 1}, **tables)
    varied = {"min": 0.1, "max": 1, "times": [0.5]}
    if is_feed:
        with pytest.raises(hf.StudyError, match=f"'{name}' feeds the volume 'V', which is a logged input"):
            model.optimize(run, maximize="S", vary={name: varied})
        varied["feed"] = False
    best = model.optimize(run, maximize="S", vary={name: varied})
    assert best.value == pytest.approx(model.predict(best.recipe)["S"].iloc[-1])
    assert best.settings["binds"].all()
