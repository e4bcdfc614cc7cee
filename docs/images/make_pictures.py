"""Draws the pictures of the docs, from the microbial example. Needs Playwright and Chromium."""

import shutil
import tempfile
import tomllib
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

import hybridfit as hf
from hybridfit._examples import write_example

NOW = 12

with tempfile.TemporaryDirectory() as folder:
    result = hf.Study.load(write_example("microbial", Path(folder))).train()
    run = pd.read_csv(Path(folder) / "runs.csv").query("run == 'B11'")
    goal = tomllib.loads((Path(folder) / "goal.toml").read_text())
    recipe = result.model.optimize(Path(folder) / "run.csv", **goal).plot().update_layout(width=900)
outputs, later = list(result.model.outputs), run["time"] > NOW
running = run.assign(**{name: run[name].mask(later) for name in outputs})
forecast, predicted = result.model.plot.forecast(running, outputs=outputs), result.model.predict(running)
forecast.update_traces(name="forecast", selector={"name": "model"})
for number, name in enumerate(outputs, 1):
    panel = {"xaxis": f"x{number}", "yaxis": f"y{number}", "showlegend": number == 1}
    samples = pd.to_numeric(run[name][later], errors="coerce")
    dashed, hollow = {"color": "grey", "dash": "dot", "width": 1}, {"color": "black", "symbol": "circle-open"}
    forecast.add_scatter(
        x=run["time"][later], y=samples, name="later samples", mode="markers", marker=hollow, **panel
    )
    edges = [*predicted[f"{name}_lo"], None, *predicted[f"{name}_hi"]]
    times = [*predicted["time"], None, *predicted["time"]]
    forecast.add_scatter(x=times, y=edges, name="band of predict", mode="lines", line=dashed, **panel)

pictures = {
    "fit.png": (result.plot.runs("B11", outputs), "unseen run"),
    "forecast.png": (forecast, f"forecast at {NOW} h"),
}
for figure, caption in pictures.values():
    figure.update_layout(width=900, height=300, legend_y=1.14, margin_l=40)
    for annotation, title in zip(figure.layout.annotations, ["Biomass", "Glucose", "Protein"], strict=True):
        annotation.text = f"<b>{title}</b> [g/L], {caption}"
figures = {file: figure for file, (figure, _) in pictures.items()} | {"recipe.png": recipe}
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for file, figure in figures.items():
        figure.update_xaxes(title_text="time [h]")
        page = browser.new_page(device_scale_factor=1.5)
        page.set_content(figure.to_html(config={"staticPlot": True}))
        page.locator(".plotly-graph-div").screenshot(path=Path(__file__).with_name(file))
