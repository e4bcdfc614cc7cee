"""The generated C, compiled strictly and integrated by SciPy."""

import ctypes
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from exporting import CASES, case
from scipy.integrate import solve_ivp

import hybridfit as hf

pytestmark = [
    pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler"),
    pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning"),
]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]


class Compiled:
    def __init__(self, model, folder, *flags):
        model.export_c(folder / "plant.c")
        subprocess.run(["cc", *STRICT, *flags, "plant.c", "-o", "plant.so", "-lm"], cwd=folder, check=True)
        self.library, self.file = ctypes.CDLL(str(folder / "plant.so")), folder / "plant.so"

    def names(self, kind):
        listed = (ctypes.c_char_p * 1000).in_dll(self.library, f"plant_{kind}_names")
        return [name.decode() for name in iter(iter(listed).__next__, None)]

    def call(self, function, *arguments):
        converters = {
            np.ndarray: lambda each: each.ctypes,
            float: ctypes.c_double,
            np.float64: ctypes.c_double,
        }
        converted = [converters.get(type(each), lambda same: same)(each) for each in arguments]
        return getattr(self.library, f"plant_{function}")(*converted)

    def results(self, function, shape, *arguments):
        self.call(function, *arguments, results := np.full(shape, -7.0))
        return results


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    made = {}

    def of(model):
        if model not in made:
            made[model] = Compiled(model, tmp_path_factory.mktemp("c"))
        return made[model]

    return of


def inputs_of(plant, model, run, row, time):
    """Between this row and the next."""
    times, following = run.iloc[:, 1].to_numpy(), min(row + 1, len(run) - 1)
    values = {}
    for each in model.process["inputs"]:
        column = run[name := each["name"]].to_numpy(float)
        slope = (column[following] - column[row]) / (times[following] - times[row] or 1)
        values[f"der({name})"] = slope * (each["interpolation"] == "Linear")
        values[name] = column[row] + values[f"der({name})"] * (time - times[row])
    return np.array([values[name] for name in plant.names("input")])


def integrate(plant, known, member, states):
    """The states on each row, before its events."""
    model, run, _ = known
    path = [states]
    for row, (start, end) in enumerate(pairwise(known.times)):
        states, before = path[-1].copy(), inputs_of(plant, model, run, max(row - 1, 0), start)
        for index, event in enumerate(model.process["events"]):
            plant.call(
                "fire", member, index, amount := np.nan_to_num(run[event["name"]][row]), start, states, before
            )
            if event["volume"] in model.inputs:
                before[model.inputs.index(event["volume"])] += amount

        def slopes(time, states, row=row):
            inputs = inputs_of(plant, model, run, row, time)
            return plant.results("derivatives", len(states), member, float(time), states.copy(), inputs)

        for span in pairwise([start, *(time for time in (1.3, 1.31) if start < time < end), end]):
            states = solve_ivp(slopes, span, states, "LSODA", rtol=1e-8, atol=1e-10).y[:, -1].copy()
        path.append(states)
    return path


@pytest.mark.parametrize("name", CASES)
def test_scipy_reproduces_predict(compiled, name):
    model, run, predicted = known = case(name)
    plant, rows = compiled(model), []
    for member in range(model.members):
        states = known.first_states
        if name == "awkward":
            states[1:] = np.nan
            samples = run.loc[0, list(model.outputs)].to_numpy(float).copy()
            plant.call("initial", member, 0.0, states, inputs_of(plant, model, run, 0, 0), samples)
        for row, states in enumerate(integrate(plant, known, member, states)):  # noqa: B020
            point = member, known.times[row], states, inputs_of(plant, model, run, row, known.times[row])
            rows.append(dict(zip(model.states, states, strict=True), row=row))
            for kind in ("output", "term", "rate"):
                names = plant.names(kind)
                rows[-1] |= zip(names, plant.results(f"{kind}s", len(names), *point), strict=True)
    mean = pd.DataFrame(rows).groupby("row").mean()
    known.assert_agrees(mean, model.states + model.outputs)
    known.assert_agrees(mean, mean.columns, share=1e-3)  # a fading rate magnifies its state's error
    for row, states in enumerate(mean[list(model.states)].to_numpy().copy()):
        inputs = inputs_of(plant, model, run, row, known.times[row])
        assert plant.call("in_domain", known.times[row], states, inputs) == predicted["in_domain"][row]


def test_the_indicators_change_sign_at_a_pulse_and_before_a_state_runs_out(compiled):
    plant, states = compiled(case("awkward").model), case("awkward").first_states

    def signs(time, states):
        return np.sign(plant.results("indicators", 10, 0, time, states, np.ones(3)))

    assert [(signs(1.0, states) != signs(time, states)).sum() for time in (1.2, 1.305, 1.4)] == [0, 1, 2]
    plant, states = compiled(case("microbial").model), case("microbial").first_states
    assert (signs(1.0, states) != signs(1.0, states * [1, 1e-4, 1])).sum() == 1


def scattered(plant, known, cells):
    """States down to where consumption fades, and inputs; a column for each cell."""
    rng = np.random.default_rng(3)
    sizes = known.predicted[list(known.model.states)].max().clip(lower=0.1).to_numpy()
    inputs = inputs_of(plant, known.model, known.run, 5, known.times[5])
    states = sizes[:, None] * rng.uniform(0.03, 1, (len(sizes), cells)) ** 2
    return states, (inputs[:, None] + 0.01) * rng.uniform(0.95, 1.05, (len(inputs), cells))


@pytest.mark.parametrize("name", ["microbial", "mammalian", "awkward"])
def test_the_jacobians_agree_with_central_differences(compiled, name):
    plant = compiled(case(name).model)
    states, inputs = scattered(plant, case(name), 30)
    size = len(states)

    def slopes(point):
        return plant.results("derivatives", size, 1, 2.0, point[:size], point[size:])

    for point in np.vstack([states, inputs]).T.copy():
        steps = np.diag(1e-6 * point)
        expected = np.array([(slopes(point + h) - slopes(point - h)) / (2 * h.sum()) for h in steps]).T
        at = 1, 2.0, point[:size], point[size:]
        found = np.hstack(
            [
                plant.results("jacobian", (size, size), *at),
                plant.results("input_jacobian", (size, len(inputs)), *at),
            ]
        )
        np.testing.assert_allclose(found * point, expected * point, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", ["mammalian", "awkward"])
@pytest.mark.parametrize("cells", [0, 5, 64, 77])
def test_a_batch_gives_what_its_cells_give_alone(compiled, name, cells):
    plant = compiled(case(name).model)
    states, inputs = scattered(plant, case(name), cells)
    for function, kind in {"derivatives": "state", "outputs": "output", "rates": "rate"}.items():
        size = len(plant.names(kind))
        found = plant.results(
            f"{function}_batch", (size + 1, cells), 1, ctypes.c_size_t(cells), 2.0, states, inputs
        )
        assert (found[size] == -7).all()
        for cell in range(cells):
            alone = plant.results(function, size, 1, 2.0, states[:, cell].copy(), inputs[:, cell].copy())
            np.testing.assert_allclose(found[:size, cell], alone, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize(
    "flags", [["-O2"], ["-O3", "-ffast-math", "-nostartfiles"]], ids=["plain", "fast math"]
)
def test_the_vectorised_functions_are_accurate(tmp_path, flags):
    """Without the start files, fast math does not switch this process's subnormal numbers off."""
    frame = pd.DataFrame(
        {"time": [0.0, 1, 2], "u": [1.0, 2, 3], "a": [1.0, 2, 3], "b": [0.5, 1, 1], "c": [1.0, 2, 3]}
    )
    outputs = {"a": "exp(u) + 0 * k", "b": "tanh(u)", "c": "softplus(u)"}
    study = hf.Study(frame, inputs={"u": "Linear"}, parameters={"k": 1.0}, outputs=outputs)
    plant = Compiled(study.train().model, tmp_path, *flags)
    x = np.concatenate(
        [np.linspace(-700, 700, 2001), np.geomspace(1e-300, 30, 2000), -np.geomspace(1e-9, 30)]
    )
    if flags == ["-O2"]:
        x = np.append(x, [np.nan, np.inf, -np.inf, 709.7, 711, -800, 1e300])
    found = plant.results("outputs_batch", (3, len(x)), 0, ctypes.c_size_t(len(x)), 0.0, None, x)
    with np.errstate(all="ignore"):
        tolerances = {"rtol": 2e-15} if flags == ["-O2"] else {"rtol": 1e-12, "atol": 1e-15}
        np.testing.assert_allclose(found, [np.exp(x), np.tanh(x), np.logaddexp(0, x)], **tolerances)


def test_names_stay_text_and_nothing_is_allocated(compiled):
    model = case("awkward").model
    plant = compiled(model)
    assert plant.names("state") == ["double", "int", "piecewise", "µ", "sink"]
    assert plant.names("input") == [*model.inputs, "der(time)"]
    assert "OD 600/*µ*/" in plant.names("output")
    assert "alloc" not in subprocess.check_output(["nm", "-u", plant.file], text=True)


def test_a_member_or_an_event_that_does_not_exist_gives_nan(compiled):
    plant = compiled(case("mammalian").model)
    states, inputs = case("mammalian").first_states, np.array([37.0])
    assert np.isnan(plant.results("derivatives", 6, 3, 0.0, states, inputs)).all()
    plant.call("fire", 0, 2, 0.1, 0.0, states, inputs)
    assert np.isnan(states).all()


def test_the_command_writes_a_header_that_cpp_reads(command, tmp_path):
    case("awkward").model.save("model.json")
    assert "my-plant.h" in command("export", "model.json", "--c", "out/my-plant.c").output
    (tmp_path / "host.cpp").write_text(
        '#include "out/my-plant.h"\nstatic_assert(my_plant_STATE_int == 1 && my_plant_INPUTS == 3, "");'
    )
    subprocess.run(["cc", "-fsyntax-only", "-Wall", "-Werror", "host.cpp"], check=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give --fmu, --c or --sbml"),
        (["--c", "2 plants.c"], "such as reactor.c"),
        (["--c", "plant.h"], "a file of its own"),
        (["--c", "plant.c", "--member", 1], "go with --sbml"),
    ],
)
def test_a_mistaken_command_writes_nothing(command, tmp_path, words, message):
    case("awkward").model.save("model.json")
    assert message in command("export", "model.json", *words, status=2).output
    assert [file.name for file in tmp_path.iterdir()] == ["model.json"]
