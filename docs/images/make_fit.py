"""Draws fit.png: a test run of the microbial example. Needs Playwright and Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import hybridfit as hf
from hybridfit._examples import write_example

with tempfile.TemporaryDirectory() as folder:
    result = hf.Study.load(write_example("microbial", Path(folder))).train()
figure = result.plot.runs("B11", result.model.outputs)
figure.update_layout(width=900, height=300, legend_y=1.14, margin_l=40)
figure.update_xaxes(title_text="time [h]")
titles = ["Biomass", "Glucose", "Protein"]
for annotation, title in zip(figure.layout.annotations, titles, strict=True):
    annotation.text = f"<b>{title}</b> [g/L], unseen run"

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
        device_scale_factor=1.5
    )
    page.set_content(figure.to_html(config={"staticPlot": True}))
    page.locator(".plotly-graph-div").screenshot(path=Path(__file__).with_name("fit.png"))
