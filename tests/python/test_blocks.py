"""Every kind of block against central differences, and the eliminated solve against NumPy's dense one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import inspection_of, joined, run_of
from test_jacobian import EVENTS, FUNCTIONS, assert_exact, model, random_runs

LEVELS = ["shared", "group", "run"]
HELD, DOSE = 1, 2  # controls: the inputs u and held, then the event
QUANTITIES = [("parameter", 0), ("parameter", 1), ("rate", 0), ("rate", 1), ("initial", 0), ("initial", 2)]
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@st.composite
def blocks(draw):
    """Parameters have their shared blocks already. Only a factor that starts at 1 can be logarithmic."""
    places = [(*quantity, level) for quantity in QUANTITIES for level in LEVELS[quantity[0] == "parameter" :]]
    chosen = draw(st.lists(st.sampled_from(places), min_size=1, max_size=6, unique=True))
    return [(*place, place[0] != "rate" and draw(st.booleans())) for place in chosen]


def on_one_clock(count, seed):
    frame = random_runs(count, seed)
    rows = frame.groupby("run").cumcount()
    return frame.assign(time=0.4 * rows, dose=np.where(rows == 1, 0.1, frame["dose"]))


@seeded
@given(
    blocks=blocks(),
    function=st.sampled_from(FUNCTIONS),
    event=st.sampled_from(list(EVENTS)),
    integrator=st.sampled_from(["rk4", "implicit"]),
    runs=st.sampled_from([2, 9]),
    seed=st.integers(0, 1000),
)
def test_the_jacobian_by_any_blocks(blocks, function, event, integrator, runs, seed):
    tables = model(function, events={"dose": EVENTS[event]})
    tables["training"]["integrator"] = integrator
    assert_exact(random_runs(runs, seed, missing=0.3), tables, seed, blocks)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("integrator", ["rk4", "implicit"])
@pytest.mark.parametrize("event", ["general", "with a rate", "bolus into a state"])
def test_the_jacobian_by_inputs_and_doses(level, integrator, event):
    tables = model("r * k * u", events={"dose": EVENTS[event]})
    tables["training"]["integrator"] = integrator
    tables["outputs"]["y"] += " + held * u"
    controls = [("control", index, level, False) for index in (0, HELD, DOSE)]
    jacobian = assert_exact(on_one_clock(3, 1), tables, blocks=controls)
    assert np.abs(jacobian[:, -3:]).max(axis=0).min() > 1e-3


def dense_solution(inspection, shift):
    residuals, jacobian = inspection.linearise()
    matrix = jacobian.T @ jacobian + np.diag(shift)
    return np.linalg.solve(matrix, jacobian.T @ residuals), matrix


@seeded
@given(
    blocks=blocks(), runs=st.sampled_from([1, 3, 8, 19]), groups=st.integers(1, 3), seed=st.integers(0, 1000)
)
def test_eliminating_runs_and_groups_solves_the_dense_system(blocks, runs, groups, seed):
    inspection = inspection_of(random_runs(runs, seed, missing=0.3), seed, blocks, groups, **model())
    shift = np.random.default_rng(seed).uniform(0.1, 2, inspection.linearise()[1].shape[1])
    expected, matrix = dense_solution(inspection, shift)
    for exact, tolerance in ((True, 1e-8), (False, 0.02)):
        step, inverse_diagonal, log_determinant = inspection.solve(shift, exact)
        np.testing.assert_allclose(step, expected, atol=tolerance * np.abs(expected).max())
        np.testing.assert_allclose(inverse_diagonal, np.diag(np.linalg.inv(matrix)), rtol=tolerance)
        assert log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1], abs=10 * tolerance)


def test_the_sketched_curvature_steers_like_the_exact_one():
    times, rng = np.linspace(0, 4, 400), np.random.default_rng(0)
    frame = joined(
        run_of(f"R{x}", time=times, X=x * np.exp(0.2 * times) + 0.1 * rng.normal(size=400))
        for x in range(2, 12)
    )
    network = {"inputs": ["X"], "outputs": ["mu"], "hidden_units": 3}
    inspection = inspection_of(frame, network=network, states={"X": "mu * X"})
    shift = np.ones(10)
    expected, matrix = dense_solution(inspection, shift)

    def loss(step):
        """The share of the exact step's gain that a step forgoes."""
        return (step - expected) @ matrix @ (step - expected) / (expected @ matrix @ expected)

    losses = [loss(inspection.solve(shift, exact=False)[0]) for _ in range(5)]
    assert 1e-5 < np.mean(losses) < 0.05  # the first shows that the rows were sketched at all
