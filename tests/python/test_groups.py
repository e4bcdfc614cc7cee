"""Rates and parameters that differ between groups of runs, against closed forms."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import hybridfit as hf
from hybridfit import _core

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")

TIMES = np.arange(11.0)
DATA = {"run": "run", "time": "time"}
SPEEDS = {"A": 0.8, "B": 1.0, "<C>": 1.25, "D": 1.15}
GROWTH = {
    "inputs": {"T": "Const"},
    "network": {"inputs": ["X", "T"], "outputs": ["mu"], "hidden_units": 3, "per": "clone"},
    "states": {"X": "mu * X"},
}


def cultures(clones, seed, noise=0.02):
    """Logistic growth, at each clone's own speed."""
    rng, runs = np.random.default_rng(seed), []
    for number, clone in enumerate(clones):
        warmth, first = rng.uniform(30, 37), rng.uniform(0.4, 0.8)
        rate = 0.3 + 0.02 * (warmth - 30)
        speed = SPEEDS.get(clone, 0.85) * np.exp(noise * rng.normal())
        cells = rate / 0.03 / (1 + (rate / 0.03 / first - 1) * np.exp(-speed * rate * TIMES))
        cells *= 1 + noise * rng.normal(size=len(TIMES))
        runs.append(
            pd.DataFrame({"run": f"R{number}", "clone": clone, "time": TIMES, "T": warmth, "X": cells})
        )
    return pd.concat(runs, ignore_index=True)


RUNS = cultures(["A", "B", "<C>"] * 4 + ["D"], 0)


def warned(work):
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = work()
    return found, " ".join(str(each.message) for each in caught)


@pytest.fixture(scope="module")
def result():
    return hf.Study(DATA | {"files": RUNS}, **GROWTH).train(boots=5, iterations=40, threads=1)


@pytest.mark.parametrize("clone", SPEEDS)
def test_each_clone_is_predicted_as_itself_even_from_one_run(result, clone):
    new = cultures([clone] * 6, 1, noise=0)
    table, said = warned(lambda: result.model.predict(new))
    assert np.sqrt(np.mean(np.log(table["X"] / new["X"]) ** 2)) < 0.06
    assert "never saw" not in said
    pd.testing.assert_frame_equal(result.model.for_group(clone).predict(new.drop(columns="clone")), table)


def test_the_table_of_groups_holds_their_speeds(result):
    table = result.model.groups.set_index("group")
    assert dict(table["runs"]) == {"A": 4, "B": 4, "<C>": 4, "D": 1}
    assert dict(table["mu"] / table["mu"]["B"]) == pytest.approx(SPEEDS, rel=0.06)


def test_a_run_does_not_depend_on_the_groups_beside_it(result):
    together = result.model.predict(RUNS, threads=2)
    alone = result.model.predict(RUNS[RUNS["run"] == "R7"])
    pd.testing.assert_frame_equal(together[together["run"] == "R7"].reset_index(drop=True), alone)


def test_a_new_clone_is_the_typical_one_with_wide_bands_until_its_samples_come(result):
    new = cultures(["E"] * 10, 2)
    table, said = warned(lambda: result.model.predict(new))
    assert "never saw the clone 'E'" in said
    assert new["X"].between(table["X_lo"], table["X_hi"]).mean() > 0.9
    slow, fast = (result.model.predict(new.assign(clone=clone)) for clone in ("A", "<C>"))
    assert table["X"].between(slow["X"], fast["X"]).all()
    assert (table["X_hi"] - table["X_lo"]).mean() > 2 * (slow["X_hi"] - slow["X_lo"]).mean()

    reactor, said = warned(lambda: result.model.simulator(0, table.loc[0, ["X"]], new.loc[0, ["T"]]))
    reactor.advance_to(10)
    assert "typical clone" in said
    assert reactor.bands["X"] == pytest.approx(tuple(table.loc[10, ["X_lo", "X_hi"]]), rel=0.03)
    forecast = result.model.forecast(new.assign(X=new["X"].where(new["time"] <= 5)))
    assert np.std(forecast["X"] / new["X"]) < 0.5 * np.std(table["X"] / new["X"])


@pytest.mark.parametrize("ratio", [0, 0.3, 0.5, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_every_boot_trains_on_every_group(ratio, seed):
    clones = np.random.default_rng(seed).choice(list("ABCDE"), 12, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    check = hf.Study(DATA | {"files": cultures(clones, 0)}, **GROWTH).check(boots=12, ratio=ratio, seed=seed)
    for boot in check.overview["boots"]:
        assert {clones[int(run[1:])] for run in boot["train"]} == set(clones)
        assert set(boot["valid"]) - set(boot["train"])


def test_the_mean_curve_is_that_of_the_same_group(result):
    """A clone with one run is compared with all others."""
    new = cultures(["A", "A", "A", "B", "B", "<C>"], 3)
    runs = result.model.ensemble.read(new, None).runs
    (compared,) = result.model.ensemble.core.assess(runs, result.model.ensemble.plugins()).training
    samples = new["X"].to_numpy().reshape(6, -1)[:, 1:]
    others = [[1, 2], [0, 2], [0, 1], [4], [3], [0, 1, 2, 3, 4]]
    curves = np.array([samples[each].mean(axis=0) for each in others])
    assert compared.score.skill == pytest.approx(
        1 - np.sum(compared.residuals**2) / np.sum((curves - samples) ** 2)
    )


def test_groups_are_saved_reported_and_exported(result, tmp_path, command):
    result.save("fit")
    loaded = hf.load_result("fit")
    for model in (loaded.model, pickle.loads(pickle.dumps(result.model)), loaded.select(loaded.member_ids)):
        pd.testing.assert_frame_equal(model.predict(RUNS), result.model.predict(RUNS))
    pd.testing.assert_frame_equal(pd.read_csv("fit/groups.csv"), result.model.groups)
    page = (tmp_path / "fit/report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("How groups differ", "&lt;C&gt;", "of the same group"))

    assert "typical" not in command("export", "fit", "--c", "one.c", "--group", "clone=A").stderr
    written = (tmp_path / "one.c").read_text()
    result.model.for_group("A").export_c("one.c")
    assert (tmp_path / "one.c").read_text() == written
    assert "only '<C>', 'A'" in command("export", "fit", "--c", "one.c", "--group", "Z", status=2).stderr

    stored = json.loads(result.model.to_json())
    stored["members"][1]["groups"][0]["biases"].pop()
    (tmp_path / "damaged.json").write_text(json.dumps(stored))
    with pytest.raises(hf.ModelError, match="biases"):
        hf.load("damaged.json")


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_the_jacobian_by_a_groups_unknowns_is_exact(layers):
    tables = GROWTH | {
        "network": GROWTH["network"] | {"hidden_layers": layers},
        "parameters": {"k": {"start": 0.1, "min": 0, "per": "site"}, "c": {"start": 0.1, "per": "run"}},
        "states": {"X": "mu * X - k * X + c"},
    }
    runs = cultures("AABB", 0).assign(site=np.repeat(list("NSNN"), len(TIMES)))
    study = hf.Study(DATA | {"files": runs}, **tables, training={"dt": 0.5})
    fit = _core.Inspection(study._problem(study._tables, None).trainer)
    at = 0.05 * np.random.default_rng(0).normal(size=fit.linearise()[1].shape[1])
    steps = 1e-6 * np.eye(len(at))
    differences = [(fit.linearise(at + step)[0] - fit.linearise(at - step)[0]) / 2e-6 for step in steps]
    np.testing.assert_allclose(fit.linearise(at)[1], np.transpose(differences), atol=1e-6, rtol=1e-5)


DECAYS = {"lab": 0.1, "pilot": 0.3, "plant": 0.9}
SOURCES = {1: -0.2, 2: 0.5}


def decays(seed=0, noise=0.02):
    """y' = c - k y, with k by the scale and c by the site."""
    rng, runs = np.random.default_rng(seed), []
    for number, (scale, site) in enumerate([(scale, site) for scale in DECAYS for site in SOURCES] * 2):
        level = SOURCES[site] / DECAYS[scale]
        y = (
            level
            + (rng.uniform(8, 12) - level) * np.exp(-DECAYS[scale] * TIMES)
            + noise * rng.normal(size=11)
        )
        runs.append(pd.DataFrame({"run": f"R{number}", "scale": scale, "site": site, "time": TIMES, "y": y}))
    return pd.concat(runs, ignore_index=True)


def decay_study(runs, k="scale", c="site", **data):
    parameters = {"k": {"start": 0.5, "min": 0, "per": k}, "c": {"start": 0.1, "per": c}}
    return hf.Study(DATA | {"files": runs} | data, parameters=parameters, states={"y": "c - k * y"})


@pytest.mark.parametrize("noise", ["learned", "plain"])
def test_parameters_by_two_crossed_columns(noise):
    runs = decays()
    model = decay_study(runs).train(noise=noise, starts=2).model
    table = model.groups.set_index("group")
    assert dict(table["k"].dropna()) == pytest.approx(DECAYS, rel=0.03)
    assert dict(table["c"].dropna()) == pytest.approx({"1": -0.2, "2": 0.5}, abs=0.02)
    k = model.for_group({"scale": "pilot"}).parameters["k"]
    assert (k.status, k.value) == ("determined", pytest.approx(0.3, abs=4 * k.standard_error))
    assert k.high - k.low < 0.02

    known, unknown = model.predict(runs), model.predict(runs.assign(scale="demo"))
    assert 0.9 < runs["y"].between(known["y_lo"], known["y_hi"]).mean() <= 1
    assert (known["y_hi"] - known["y_lo"]).max() < 0.3
    assert runs["y"].between(unknown["y_lo"], unknown["y_hi"]).mean() > 0.85
    with pytest.raises(hf.DataError, match="Name the column"):
        model.for_group("pilot")


def test_a_parameter_for_each_run():
    runs = decays()
    result = decay_study(runs.drop(columns="scale"), k="run").train(starts=2)
    truth = runs.groupby("run")["scale"].first().map(DECAYS)
    assert dict(result.run_estimates.set_index("run")["k"]) == pytest.approx(dict(truth), rel=0.04)
    assert dict(result.model.groups.set_index("group")["k"].dropna()) == pytest.approx(dict(truth), rel=0.04)
    new = runs.assign(run="new " + runs["run"])
    table, said = warned(lambda: result.model.predict(new))
    assert "never saw" not in said
    assert new["y"].between(table["y_lo"], table["y_hi"]).mean() > 0.85


def labels_read(files, **data):
    study = decay_study(files, **data)
    return {run.name: run.groups for run in study._read(study._tables, None, training=True)[1].runs}


def test_labels_are_read_wherever_they_stand(tmp_path):
    runs = decays()
    table = runs.groupby("run", as_index=False)[["scale", "site"]].first()
    expected = {row.run: {"scale": row.scale, "site": str(row.site)} for row in table.itertuples()}
    bare, once = runs.drop(columns=["scale", "site"]), runs.copy()
    once[["scale", "site"]] = runs[["scale", "site"]].where(runs["time"] == 0)
    once.to_csv(tmp_path / "once.csv", index=False, sep=";", decimal=",")
    table.to_csv(tmp_path / "table.csv", index=False)
    table[["run", "scale"]].to_excel(tmp_path / "scales.xlsx", index=False)

    assert labels_read(runs) == expected
    assert labels_read(str(tmp_path / "once.csv")) == expected
    assert labels_read(bare, run_table=str(tmp_path / "table.csv")) == expected
    assert labels_read(runs.drop(columns="scale"), run_table=str(tmp_path / "scales.xlsx")) == expected
    assert (
        labels_read(runs.rename(columns={"scale": "Vessel size"}), columns={"scale": "Vessel size"})
        == expected
    )
    assert labels_read(once.melt(["run", "time", "scale", "site"])) == expected


def test_a_model_remembers_the_labels_of_its_run_table_and_a_label_may_be_a_number_too():
    runs = decays()
    table = runs.groupby("run", as_index=False)[["scale", "site"]].first()
    bare = runs.drop(columns=["scale", "site"])
    parameters = {"k": {"start": 0.5, "min": 0, "per": "scale"}, "c": {"start": 0.1, "per": "site"}}
    study = hf.Study(
        DATA | {"files": bare, "run_table": table}, parameters=parameters, states={"y": "c * site - k * y"}
    )
    model = study.train(starts=1).model
    assert model.for_group({"site": 2.0}).parameters["c"].value == pytest.approx(0.25, abs=0.02)
    pd.testing.assert_frame_equal(model.predict(bare), model.predict(runs))
    with pytest.raises(hf.DataError, match="Run 'newR0' has no value of 'scale'"):
        model.predict(runs.drop(columns="scale").assign(run="new" + runs["run"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda runs: runs.rename(columns={"scale": "scales"}), "per = \"scale\".*Did you mean 'scales'"),
        (
            lambda runs: runs.assign(scale=runs["scale"].mask(runs.index == 3, "plant")),
            "'lab' in .* row 0.*row 3",
        ),
        (
            lambda runs: runs.assign(scale=runs["scale"].mask(runs["run"] == "R2", "n/a")),
            "'R2' has no value of 'scale'",
        ),
        (lambda runs: runs.assign(scale=runs["scale"].mask(runs.index == 3, "#REF!")), "spreadsheet's error"),
    ],
)
def test_unclear_labels_are_refused(change, message):
    with pytest.raises(hf.DataError, match=message):
        decay_study(change(decays())).check()


def test_check_names_the_groups_and_warns_of_lookalikes():
    runs = decays()
    runs.loc[runs["run"] == "R0", "scale"] = "Lab"
    check, said = warned(decay_study(runs, test_runs=["R0"]).check)
    assert "'lab' (3), 'pilot' (4), 'plant' (4)" in str(check)
    assert "'Lab' and 'lab' are read as two groups" in said
    assert "No training run has the scale 'Lab'" in said
