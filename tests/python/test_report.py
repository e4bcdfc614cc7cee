"""What the report says and draws, against predictions made another way and against closed forms."""

import html
import json
import pickle
import re
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import hybridfit as hf
from hybridfit._report._grid import outline

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")

DECAY = {"parameters": {"k": 0.5}, "states": {"y": "-k * y"}}


def train(frame, **tables):
    return hf.Study({"files": frame, "run": "run", "time": "time"} | tables.pop("data", {}), **tables).train()


def report_of(result, folder):
    result.report(folder / "report.html")
    text = (folder / "report.html").read_text(encoding="utf-8")
    return BeautifulSoup(text[: text.index("</main>")], "html.parser")


def errors_in(page, output):
    row = next(row for row in page.select(".errors tbody tr") if row.th.text == output)
    return [cell.text for cell in row.select("td")]


def trace(figure, name):
    return next(each for each in figure.data if each.name == name)


def misses(model, frame):
    """X minus its prediction, after each run's start."""
    both = frame.merge(model.predict(frame), on=["run", "time"], suffixes=("", "_model"))
    return (both["X"] - both["X_model"])[both["time"] > 0].to_numpy()


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_the_errors_are_those_of_predictions(growth_result, growth_runs, tmp_path):
    result, runs = growth_result, dict(list(growth_runs.groupby("run")))
    unseen = {}
    for member, boot in zip(result.member_ids, result.summary["boots"], strict=True):
        for name in boot["valid"]:
            unseen.setdefault(name, []).append(misses(result.select(member), runs[name]))
    expected = [
        rms(misses(result.model, growth_runs[growth_runs["run"] != "R8"])),
        rms([np.mean(votes, axis=0) for votes in unseen.values()]),
        result.test["X"]["rmse"],
    ]
    page = report_of(result, tmp_path)
    assert [float(cell) for cell in errors_in(page, "X")[0:6:2]] == pytest.approx(expected, rel=0.006)
    assert f"Validation, {len(unseen)} runs" in page.text
    assert "predicts X well" in page.h1.text


def test_the_printed_study_gives_the_same_model(growth_file, tmp_path):
    result = hf.Study.load(growth_file).train(seed=3)
    growth_file.write_text(report_of(result, tmp_path).select_one("#study").text)
    assert "patience" in tomllib.loads(growth_file.read_text())["training"]
    again = hf.Study.load(growth_file).train()
    assert json.loads(again.model.to_json())["members"] == json.loads(result.model.to_json())["members"]


def test_sparse_rows_give_a_smooth_curve_with_its_jumps():
    def truth(t):
        return 2 * np.exp(-0.3 * t) + np.where(t > 4, 5 * np.exp(-0.3 * (t - 4)), 0)

    times = np.array([0.0, 4.0, 10.0])
    frame = pd.DataFrame({"run": "A", "time": times, "y": truth(times), "dose": [0, 5, 0]})
    curve = trace(train(frame, **DECAY, events={"dose": {"y": "y + dose"}}).plot.runs(), "model")
    assert np.diff(curve.x).max() < 0.1
    assert curve.y == pytest.approx(truth(curve.x), abs=0.01)
    jump = np.argmax(np.diff(curve.y))
    assert curve.x[jump : jump + 2] == pytest.approx([4, 4], abs=1e-4)


def test_a_long_log_is_thinned_and_keeps_its_spike():
    times = np.linspace(0, 10, 30_000)
    frame = pd.DataFrame({"run": "A", "time": times, "y": 2 * np.exp(-0.3 * times)})
    frame.loc[12_345, "y"] = 9.0
    assert list(trace(train(frame, **DECAY).plot.runs(), "outliers").customdata) == [9]
    result = train(frame, **DECAY, training={"noise": "plain"})
    runs = result.plot.runs()
    assert max(len(each.x) for each in runs.data) < 600
    assert trace(runs, "samples").y.max() == 9
    assert trace(result.plot.parity(), "training").x.max() == 9


@pytest.mark.parametrize("count", [0, 1, 10, 11, 97, 1000])
def test_an_outline_keeps_the_ends_and_the_extremes(count):
    values = np.random.default_rng(count).standard_normal(count)
    kept = outline(values, 10)
    assert len(kept) <= 12
    assert not count or {0, count - 1, values.argmin(), values.argmax()} <= set(kept)


def test_learned_rates_are_those_that_predictions_use(growth_result):
    for owner in (growth_result, growth_result.model):
        figure = owner.plot.rates(at={"X": 5, "T": 33})
        by_cells, by_temperature = (each for each in figure.data if each.name == "other inputs held")
        for curve, point in (
            (by_cells, {"X": by_cells.x, "T": 33}),
            (by_temperature, {"X": 5, "T": by_temperature.x}),
        ):
            starts = pd.DataFrame({"run": range(len(curve.x)), "time": 0, **point})
            assert curve.y == pytest.approx(growth_result.model.predict(starts)["mu"])
        assert by_temperature.x[0] < 31 and by_temperature.x[-1] > 36


def test_what_lies_outside_the_domain_is_shaded(growth_result, growth_runs):
    far = growth_result.plot.rates(at={"T": 90})
    (shade,) = (shape for shape in far.layout.shapes if shape.xref == "x")
    assert (shade.x0, shade.x1) == tuple(trace(far, "other inputs held").x[[0, -1]])
    run = growth_runs[growth_runs["run"] == "R3"]
    assert not growth_result.model.plot.runs(run).layout.shapes
    assert growth_result.model.plot.runs(run.assign(T=90.0)).layout.shapes


def test_a_model_plots_new_data(growth_result, growth_runs):
    model = growth_result.model
    assert trace(model.plot.residuals(growth_runs), "new").y == pytest.approx(misses(model, growth_runs))
    assert trace(model.plot.parity(growth_runs), "new").x == pytest.approx(growth_runs.query("time > 0")["X"])
    planned = growth_runs.assign(X=growth_runs["X"].where(growth_runs["time"] == 0))
    assert len(trace(model.plot.runs(planned, "R2"), "samples").x) == 1
    with pytest.raises(hf.DataError, match="no samples"):
        model.plot.parity(planned)


def test_new_data_is_compared_without_the_column_of_a_sigma(decay_runs):
    model = train(decay_runs.assign(sd=0.1), **DECAY, outputs={"y": {"sigma": "sd"}}).model
    residuals = trace(model.plot.residuals(decay_runs.assign(y=decay_runs["y"] + decay_runs["time"])), "new")
    assert residuals.y == pytest.approx(residuals.x, abs=1e-3)


def test_a_run_is_also_drawn_by_the_members_that_did_not_train_on_it(growth_result, growth_runs):
    name = growth_result.summary["boots"][0]["valid"][0]
    curve = trace(growth_result.plot.runs(name), "members that did not train on it")
    alone = growth_result.select(growth_result.member_ids[0]).predict(growth_runs.query("run == @name"))
    assert curve.y[-1] == pytest.approx(alone["X"].iloc[-1], rel=1e-5)


def test_figures_of_the_training_hold_its_numbers(growth_result):
    plot, models = growth_result.plot, growth_result.models
    assert plot.models().data[0].y == pytest.approx(models["valid_error"])
    curves = trace(plot.learning(), "training runs").y
    assert curves[~np.isnan(curves)] == pytest.approx(growth_result.curves["train_error"])
    assert trace(plot.run_errors(), "test").text == ("R8",)


def test_mistakes_are_named(growth_result, decay_runs):
    with pytest.raises(hf.StudyError, match=r"no run 'R88'.*R8"):
        growth_result.plot.runs("R88")
    with pytest.raises(hf.StudyError, match="no network input 'pH'"):
        growth_result.plot.rates(at={"pH": 7})
    with pytest.raises(hf.StudyError, match="search"):
        growth_result.plot.search()
    with pytest.raises(hf.StudyError, match="no network"):
        train(decay_runs, **DECAY).plot.rates()


def test_a_mechanistic_study_shows_its_parameters_and_claims_no_validation(decay_runs, tmp_path):
    page = report_of(train(decay_runs, **DECAY), tmp_path)
    assert float(page.select_one(".parameters td").text) == pytest.approx(0.3, abs=1e-3)
    assert "untested" in page.h1.text
    assert len(errors_in(page, "y")) == 2
    assert not page.select("#rates")
    assert "validat" not in page.main.text.lower()


def test_one_run_is_not_called_validated(growth_file, growth_runs, tmp_path):
    study = hf.Study.load(growth_file, {"data.test_runs": []})
    page = report_of(study.train(data=growth_runs.query("run == 'R1'")), tmp_path)
    assert "untested" in page.h1.text
    assert "also trained on" in page.select_one(".findings").text


def test_differential_learning_is_judged_by_its_simulations(growth_file, growth_runs, tmp_path):
    result = hf.Study.load(growth_file).train(learning="differential")
    expected = rms(misses(result.model, growth_runs[growth_runs["run"] != "R8"]))
    assert float(errors_in(report_of(result, tmp_path), "X")[0]) == pytest.approx(expected, rel=0.006)


@pytest.mark.parametrize("rows", [1, 10])
def test_a_static_network(rows, tmp_path):
    u = np.random.default_rng(0).uniform(-1, 1, 60)
    frame = pd.DataFrame({"run": np.arange(60) // rows, "time": np.arange(60) % rows, "u": u, "y": np.exp(u)})
    network = {"inputs": ["u"], "outputs": ["y"], "hidden_units": 3}
    page = report_of(train(frame, inputs={"u": "Const"}, network=network, training={"boots": 3}), tmp_path)
    assert "predicts y well" in page.h1.text
    assert bool(page.select("#runs")) == (rows > 1)


def test_a_stray_run_and_a_bad_test_run_are_named(tmp_path):
    times = np.arange(12.0)
    rates = {"A": 0.3, "B": 0.3, "C": 0.3, "D": 0.3, "E": 0.3, "F": 0.3, "odd": 0.1, "held": 0.02}
    frame = pd.concat(
        pd.DataFrame({"run": n, "time": times, "y": np.exp(-k * times)}) for n, k in rates.items()
    )
    page = report_of(train(frame, data={"test_runs": ["held"]}, **DECAY), tmp_path)
    findings = page.select_one(".findings").text
    assert "y no better than the mean curve" in page.h1.text
    assert "error in 'odd' is" in findings
    assert "as large on test runs" in findings
    assert "band of y" in findings


def test_runs_that_differ_by_chance_are_predicted_no_better_than_the_mean_curve(tmp_path):
    rng, times = np.random.default_rng(0), np.arange(10.0)
    frame = pd.concat(
        pd.DataFrame({"run": run, "time": times, "T": rng.uniform(30, 37), "y": np.exp(-k * times)})
        for run, k in enumerate(rng.normal(0.3, 0.03, 10))
    )
    frame["y"] += rng.normal(0, 0.005, len(frame))
    network = {"inputs": ["T"], "outputs": ["k"], "hidden_layers": 0}
    page = report_of(train(frame, inputs={"T": "Const"}, network=network, states=DECAY["states"]), tmp_path)
    assert float(errors_in(page, "y")[3]) > 0.9
    assert "predicts y no better than the mean curve" in page.h1.text
    assert page.header["class"] == ["poor"]


def test_the_error_at_the_end_stands_beside_the_mean_curves(growth_result, growth_runs, tmp_path):
    ends = growth_runs.query("time == 10").set_index("run")["X"]
    of_model = misses(growth_result.model, growth_runs.query("run == 'R8'"))[-1]
    cells = report_of(growth_result, tmp_path).select(".skill tbody td")
    assert float(cells[0].text) == pytest.approx(growth_result.summary["skill"]["X"], abs=1e-3)
    assert [float(cell.text) for cell in cells[-2:]] == pytest.approx(
        [abs(of_model), abs(ends["R8"] - ends.drop("R8").mean())], rel=0.006
    )


def test_an_outlier_is_marked_and_flattens_nothing(growth_file, growth_runs, tmp_path):
    is_wrong = (growth_runs["run"] == "R3") & (growth_runs["time"] == 6)
    frame = growth_runs.assign(X=growth_runs["X"].mask(is_wrong, 500))
    result = hf.Study.load(growth_file).train(data=frame)
    for figure in (result.plot.runs("R3"), result.plot.parity(), result.plot.residuals()):
        assert trace(figure, "outliers").customdata == pytest.approx([500], abs=10)
        assert max(max(*each.x, *each.y) for each in figure.data) < 20
    page, trained = report_of(result, tmp_path), misses(result.model, frame.query("run != 'R8'"))
    assert "predicts X well" in page.h1.text
    assert "1 outlier set aside" in page.header.text
    assert float(errors_in(page, "X")[0]) == pytest.approx(rms(trained[trained < 400]), rel=0.006)
    assert float(page.select_one(".all-errors td").text) == pytest.approx(rms(trained), rel=0.006)
    assert page.select_one(".outliers tbody tr").text.split()[:4] == ["R3", "6", "X", "500"]
    assert "three times" not in page.select_one(".findings").text


def test_a_panel_shows_inputs_events_and_limits():
    times = np.arange(8.0)
    truth = 2 * np.exp(-0.3 * times) + np.where(times > 2, np.exp(-0.3 * (times - 2)), 0)
    frame = pd.DataFrame(
        {
            "run": "A",
            "time": times,
            "u": 3 + times // 4,
            "dose": 1.0 * (times == 2),
            "y": [*truth[:-1], "<0.6"],
        }
    )
    result = train(frame, **DECAY, inputs={"u": "Const"}, events={"dose": {"y": "y + dose"}})
    figure = result.plot.runs()
    logged, dose, limit = (trace(figure, name) for name in ("u: 3 to 4", "dose: 0 to 1", "below this limit"))
    assert list(logged.customdata[:8]) == list(frame["u"]) == list(3 + logged.y[:8])
    assert (list(dose.x), list(limit.x), list(limit.y)) == ([2], [7], [0.6])
    assert len(trace(figure, "samples").x) == 7
    assert not any(each.name == logged.name for each in result.plot.runs(outputs="y").data)


def test_a_fitted_initial_value_is_shown(command, decay_file, decay_runs):
    decay_runs.query("run == 'B'").replace({"y": {5.0: np.nan}}).to_csv(decay_file.with_name("runs.csv"))
    told = command("train", decay_file, "--set", "initial.y={start = 1, fit = true}").stdout
    assert float(re.search(r"initial value of y: (.*)", told)[1]) == pytest.approx(5, rel=0.01)
    assert re.search(r"Parameter k = .* 95 % interval \S+ to \S+: determined", told)
    assert "The model fits y well." in told
    page = report_of(hf.load_result("results"), decay_file.parent)
    assert float(page.select_one(".run-estimates td").text) == pytest.approx(5, rel=0.01)
    assert page.header["class"] == ["good"]


def test_overfitting_is_named(tmp_path):
    """With an input for each run, the network learns the rates by heart and can tell nothing of another."""
    times, rates = np.arange(8.0), [0.1, 0.6, 0.15, 0.7, 0.05, 0.5]
    inputs = [f"u{run}" for run in range(len(rates))]
    frame = pd.concat(
        pd.DataFrame(
            {"run": own, "time": times, "y": np.exp(-k * times)} | {u: int(u == own) for u in inputs}
        )
        for own, k in zip(inputs, rates, strict=True)
    )
    network = {"inputs": inputs, "outputs": ["k"], "hidden_layers": 0}
    result = train(frame, inputs=dict.fromkeys(inputs, "Const"), network=network, states=DECAY["states"])
    assert "Overfitting: the error of y" in report_of(result, tmp_path).select_one(".findings").text


def test_a_test_run_that_diverges_costs_no_report(tmp_path):
    times = np.arange(6.0)
    frame = pd.concat(
        [
            *(
                pd.DataFrame({"run": f"R{y}", "time": times, "y": 1 / (1 / y - 0.1 * times)})
                for y in (0.5, 1)
            ),
            pd.DataFrame({"run": "hot", "time": times, "y": 5.0 + times}),
        ]
    )
    tables = {"parameters": {"k": 0.05}, "states": {"y": "k * y**2"}}
    page = report_of(train(frame, data={"test_runs": ["hot"]}, **tables), tmp_path)
    assert errors_in(page, "y")[2] == "diverged"
    assert "diverges on test runs: 'hot'" in page.text


def test_a_search_shows_error_against_size(growth_file, tmp_path):
    result = hf.Study.load(growth_file).search(starts=1, iterations=10)
    figure, table = result.plot.search(), result.search
    assert trace(figure, "validation").y == pytest.approx(table["valid_error"])
    assert list(trace(figure, "chosen").x) == list(table["weights"][table["chosen"]])
    assert report_of(result, tmp_path).select("#plot-search")


def test_notebook_summaries(growth_result):
    assert "predicts X well" in growth_result._repr_html_()
    assert "dX/dt = mu * X" in html.unescape(growth_result.model._repr_html_())
    assert not re.search("<script|<style", growth_result._repr_html_())
    assert pickle.loads(pickle.dumps(growth_result))._repr_html_() == growth_result._repr_html_()


def test_training_without_a_folder_does_none_of_the_reports_work(decay_file):
    code = "import sys, hybridfit; hybridfit.Study.load(sys.argv[1]).train(); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, decay_file], capture_output=True, text=True, check=True
    )
    assert not {"plotly", "jinja2", "hybridfit._report"} & set(done.stdout.split())
