"""The report as a user meets it: a local file in Chromium, with no network."""

import shlex
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import hybridfit as hf

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"),
    pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning"),
]

ODD_NAMES = ["</script><i>", "<b>B</b>", "%{x}", "$x^2$", "a\"b'c", "&amp;", "<!--<script>", "{{ 1 }} µ\\n"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser):
    """Opens a report. Afterwards, it must have asked for nothing and complained of nothing."""
    context = browser.new_context(offline=True, viewport={"width": 1366, "height": 768})
    page, trouble = context.new_page(), []
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", trouble.append)

    def open_report(path):
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert trouble == []


@pytest.fixture(scope="module")
def folder(growth_result, tmp_path_factory):
    """Moved after it was written, to a place that a shell needs quoted."""
    first = tmp_path_factory.mktemp("report") / "results"
    growth_result.save(first)
    return first.rename(first.with_name("Monday's results, 100%"))


def drawn(page, name):
    plot = page.locator(f"#plot-{name}")
    plot.scroll_into_view_if_needed()
    expect(plot.locator(".trace").first).to_be_attached()
    return plot


def column(page, title):
    number = page.locator("#kept thead th").all_text_contents().index(title) + 1
    return [float(text) for text in page.locator(f"#kept td:nth-child({number})").all_text_contents()]


def picked(page):
    return [int(word) for word in shlex.split(page.inner_text("#command"))[3:-2]]


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_page_of_a_recipe_is_drawn_and_keeps_names_as_text(opened, growth_result, growth_runs, tmp_path):
    run = growth_runs[growth_runs["run"] == "R3"].assign(run=ODD_NAMES[0])
    best = growth_result.model.optimize(run, maximize="X", vary={"T": {"min": 30, "max": 36}})
    best.report(tmp_path / "recipe.html")
    page = opened(tmp_path / "recipe.html")
    expect(page.locator("#plot .trace").first).to_be_attached()
    assert f"the given run, {ODD_NAMES[0]}, which" in page.inner_text(".findings")


def test_figures_are_drawn_when_reached_and_all_for_print(opened, folder):
    page = opened(folder / "report.html")
    assert drawn(page, "runs-0").locator(".point").count() == 6 * 11
    assert page.locator("#plot-models svg").count() == 0
    assert page.pdf().startswith(b"%PDF")
    assert page.locator(".plot:has(.trace)").count() == page.locator(".plot").count() == 8


def test_the_table_sorts(opened, folder, growth_result):
    page = opened(folder / "report.html")
    ids = growth_result.models.sort_values("valid_error", kind="stable")["id"].tolist()
    page.get_by_role("button", name="validation").click()
    assert column(page, "id") == ids
    page.get_by_text("id", exact=True).dblclick()
    assert column(page, "id") == sorted(ids, reverse=True)


def test_picked_models_give_a_command_that_works(opened, folder, growth_result, command, tmp_path):
    page = opened(folder / "report.html")
    assert picked(page) == sorted(growth_result.member_ids)
    page.get_by_role("button", name="validation").click()
    page.get_by_role("button", name="Pick none").click()
    expect(page.locator("#command")).to_have_text("Pick at least one model.")
    page.get_by_label("Pick model 2", exact=True).check()
    page.locator("#kept tr:has([value='5']) td").last.click()
    words = shlex.split(page.inner_text("#command"))
    assert words == ["hybridfit", "select", str(folder), "2", "5", "--out", "selected.json"]
    command(*words[1:])
    assert hf.load(tmp_path / "selected.json").to_json() == growth_result.select([2, 5]).to_json()


def test_models_are_picked_in_the_plot(opened, folder, growth_result):
    page, models = opened(folder / "report.html"), growth_result.models
    page.get_by_role("button", name="Pick none").click()
    plot = drawn(page, "models")
    worst = int(models["train_error"].idxmax())
    page.mouse.move(*centre(plot.locator(".trace .point").nth(worst)))
    number = plot.locator(".hovertext").text_content().split(":")[0].split()[-1]
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_label(f"Pick model {number}", exact=True)).to_be_checked()
    assert picked(page) == [int(number)]

    area = plot.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + 1, area["y"] + 1)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] - 1, area["y"] + area["height"] - 1, steps=4)
    page.mouse.up()
    expect(page.locator("#kept :checked")).to_have_count(len(models))
    assert picked(page) == models["id"].tolist()


def test_many_runs_are_paged(opened, decay_file, decay_runs, tmp_path):
    runs = pd.concat(decay_runs.assign(run=decay_runs["run"] + str(copy)) for copy in range(48))
    hf.Study.load(decay_file).train(data=runs, out=tmp_path / "out")
    page = opened(tmp_path / "out" / "report.html")
    shown = page.locator("#gallery-runs .plot:visible")
    expect(shown).to_have_count(1)
    page.get_by_role("button", name="Previous").click()
    expect(drawn(page, "runs-7")).to_contain_text("y in B47")
    page.get_by_role("button", name="Next").click()
    expect(drawn(page, "runs-0")).to_contain_text("y in A0")
    page.get_by_label("The runs to show").select_option("all")
    expect(shown).to_have_count(8)


def test_names_stay_text(opened, growth_file, growth_runs, tmp_path):
    header, clock = "<b>X</b> $%{y}$", "</script>'h\""
    names = dict(zip(growth_runs["run"].unique(), ODD_NAMES, strict=True))
    runs = growth_runs.assign(run=growth_runs["run"].map(names)).rename(columns={"X": header, "time": clock})
    settings = {"data.test_runs": ODD_NAMES[:1], "data.columns": {"X": header}, "data.time": clock}
    result = hf.Study.load(growth_file, settings).train(data=runs, starts=1, out=tmp_path / "out")
    page = opened(tmp_path / "out" / "report.html")

    assert page.text_content(".errors small") == header
    assert page.locator("main :is(b, i, script)").count() == 0
    panels = drawn(page, "runs-0")
    first_page = [ODD_NAMES[0] + " (test)", *ODD_NAMES[1:6]]
    titles = [f"{subject} in {name}" for name in first_page for subject in (header, "inputs")]
    assert panels.locator(".annotation-text").all_text_contents() == titles
    assert panels.locator(".xtitle").text_content() == clock

    assert drawn(page, "runs-1").locator(".annotation-text").all_text_contents()[::2] == [
        f"{header} in {name}" for name in ODD_NAMES[6:]
    ]
    assert sorted(page.locator(".run-estimates tbody th").all_text_contents()) == sorted(ODD_NAMES)

    errors = drawn(page, "run-errors")
    assert errors.locator(".xtick text").all_text_contents() == ODD_NAMES
    for number, name in enumerate(ODD_NAMES[1:]):
        page.mouse.move(*centre(errors.locator(".scatterlayer .point").nth(number)))
        expect(errors.locator(".hovertext .line").first).to_have_text(name)

    page.set_content(result._repr_html_())
    assert page.text_content(".errors small") == header
