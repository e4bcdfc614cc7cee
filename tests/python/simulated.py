"""Small studies for the numerical tests, and their truth from SciPy."""

import warnings
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import hybridfit as hf
from hybridfit import _core

NAN = np.nan
DECAY = {"parameters": {"k": {"start": 1, "min": 0}}, "states": {"y": "-k * y"}}
PLAIN = {"noise": "plain"}
QUICK = {"boots": 2, "starts": 1}

# What studies as small as the tests' are told as a matter of course.
ADVICE = (
    "too few runs to calibrate the bands",
    "Validation runs were also trained on",
    "leaves the domain of the training runs",
)
# What only some tests may be told, by `may_warn`.
POOR_FIT = "no better than the mean of the samples"
UNDETERMINED = "does not determine the parameters"
AT_BOUND = "lie at a bound"
OUTLIERS = "next to no weight"
STUCK = "boots got stuck"
NEGATIVE = "is negative at time"
IDLE = "has no samples after|No equation uses the network output"
COARSE = "is too coarse"
SWINGS = "far outside the logged values"


def run_of(name="A", /, **columns):
    return pd.DataFrame({"run": name, **columns})


def joined(runs):
    return pd.concat(list(runs), ignore_index=True)


def study_of(frame, data=None, **tables):
    return hf.Study({"files": frame, "run": "run", "time": "time", **(data or {})}, **tables)


def told(function, *args, **keywords):
    """What a call returns, and the text of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", hf.HybridFitWarning)
        value = function(*args, **keywords)
    return value, "\n".join(str(each.message) for each in caught)


def tolerating(named, function, *args):
    """What a call returns. A warning fails the test, unless it is ADVICE or matches the pattern `named`."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for pattern in filter(None, (*ADVICE, named)):
            warnings.filterwarnings("ignore", f".*(?:{pattern})", hf.HybridFitWarning)
        return function(*args)


def simulate(frame, may_warn=None, **tables):
    return tolerating(may_warn, study_of(frame, **tables).simulate)


def train(frame, may_warn=None, **tables):
    return tolerating(may_warn, study_of(frame, **tables).train)


def check(frame, may_warn=None, **tables):
    return tolerating(may_warn, study_of(frame, **tables).check)


def predict(model, frame, may_warn=None):
    return tolerating(may_warn, model.predict, frame)


def trainer_of(frame, **tables):
    study = study_of(frame, **tables)
    return tolerating(IDLE, study._problem, study._tables, None).trainer


def inspection_of(frame, seed=0, blocks=(), groups=1, **tables):
    """Its `linearise` gives residuals and their Jacobian."""
    return _core.Inspection(trainer_of(frame, **tables), seed, blocks, groups)


def solved(slopes, start, times, breaks=(), method="Radau"):
    """The states at the times, a row for each state. The solver restarts at each break."""
    stops = np.union1d([times[0], times[-1]], [each for each in breaks if times[0] < each < times[-1]])
    states, rows = np.array(start, float), {}
    for begin, end in pairwise(stops):
        inside = np.union1d([begin, end], [time for time in times if begin < time < end])

        def within(t, y, begin=begin, end=end):
            return slopes(min(max(t, np.nextafter(begin, end)), np.nextafter(end, begin)), y)

        solution = solve_ivp(within, (begin, end), states, method, t_eval=inside, rtol=1e-8, atol=1e-12)
        assert solution.success
        rows |= zip(inside, solution.y.T, strict=True)
        states = solution.y[:, -1]
    return np.array([rows[time] for time in times]).T


def first_only(value, times):
    """A column with a sample on the first row alone."""
    return [value] + [NAN] * (len(times) - 1)


def measured(frame, names, relative=0.04, constant=0.0, gross=0.0, seed=0):
    """As a laboratory measures: first samples too, and with a share of samples several times too high."""
    rng, frame = np.random.default_rng(seed), frame.copy()
    for name in names:
        values = frame[name] + np.hypot(constant, relative * frame[name]) * rng.normal(size=len(frame))
        frame[name] = values * np.where(rng.random(len(frame)) < gross, 4, 1)
    return frame


def noisy(frame, names, share, seed=0):
    """Adds noise of a share of each column's spread after the start of each run. No sample is negative."""
    rng, frame = np.random.default_rng(seed), frame.copy()
    later = frame["run"].duplicated()
    for name in names:
        frame[name] = (frame[name] + later * share * frame[name].std() * rng.normal(size=len(frame))).abs()
    return frame


def nrmse(model, truth, names):
    """The largest root mean square error of any of these columns, as a share of its spread."""
    table = predict(model, truth)
    errors = [np.sqrt(np.mean((table[name].values - truth[name].values) ** 2)) for name in names]
    return np.max(errors / truth[list(names)].std().values)


FED_BATCH = {
    "inputs": {"T": "Const", "F": "Const", "V": "Linear"},
    "network": {"inputs": ["S", "T"], "outputs": ["mu", "qS", "qP"], "hidden_units": 4},
    "terms": {"D": "F / V"},
    "states": {"X": "mu * X - D * X", "S": "-qS * X + D * (100 - S)", "P": "qP * X - D * P"},
}


@cache
def fed_batch(runs, seed, affinity=6.0, hours=24.0):
    """Monod growth with a best temperature, without noise. A small `affinity` makes it stiff."""
    rng, times, frames = np.random.default_rng(seed), np.linspace(0, hours, 11), []
    for number, temperature in enumerate(rng.permutation(np.linspace(30, 36, runs + 2)[1:-1])):
        feed = rng.uniform(0.01, 0.03)

        def slopes(t, y, temperature=temperature, feed=feed):
            mu = 0.3 * np.exp(-(((temperature - 35) / 7) ** 2)) * y[1] / (affinity + abs(y[1]))
            dilution = feed / (1 + feed * t)
            return np.array([mu, -2 * mu, 0.2 * mu + 0.02]) * y[0] + dilution * ([0, 100, 0] - y)

        start = [rng.uniform(0.8, 1.2), rng.uniform(10, 20), 0]
        states = dict(zip("XSP", solved(slopes, start, times, method="LSODA"), strict=True))
        frames.append(run_of(f"R{number}", time=times, T=temperature, F=feed, V=1 + feed * times, **states))
    return joined(frames)


def fed_batch_samples(**kinetics):
    return noisy(fed_batch(8, 0, **kinetics), "XSP", 0.03)


def train_fed_batch(frame=None, network=None, data=None, may_warn=None, **training):
    tables = FED_BATCH | {"network": FED_BATCH["network"] | (network or {})}
    return train(
        fed_batch_samples() if frame is None else frame, may_warn, data=data, training=training, **tables
    )


def fed_batch_error(model):
    return nrmse(model, fed_batch(4, 1), "XSP")


def mechanistic(columns, **tables):
    """A model whose one parameter k is fitted to three samples of y, and k's value."""
    frame = pd.DataFrame({"run": "A", "time": [0.0, 1, 2], "y": [2, 1.5, 1.1], **columns})
    fitted = hf.Study(frame, parameters={"k": {"start": 0.3}}, **tables).train(starts=1).model
    return fitted, fitted.parameters["k"].value
