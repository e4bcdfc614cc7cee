"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

// Figures are drawn when they come near the screen, so that a page of many runs opens at once.

const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

function draw(plot) {
  if (plot.data) return;
  const { data, layout } = JSON.parse(byId(`figure-${plot.dataset.figure}`).textContent);
  if (plot === modelsPlot) layout.dragmode = "select";
  Plotly.newPlot(plot, data, layout, CONFIG);
  if (plot === modelsPlot) pickInPlot();
}

const nearScreen = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "300px" },
);

function setUpGallery(gallery) {
  const select = gallery.querySelector("select");
  if (!select) return;
  const plots = all(".plot", gallery);
  const show = () =>
    plots.forEach((plot, page) => {
      plot.hidden = select.value !== "all" && select.value !== String(page);
      if (plot.hidden && plot.data) Plotly.purge(plot);
    });
  select.addEventListener("change", show);
  for (const button of all("[data-move]", gallery)) {
    button.addEventListener("click", () => {
      const move = Number(button.dataset.move);
      const from = select.value === "all" && move > 0 ? -1 : select.selectedIndex;
      select.selectedIndex = (from + move + plots.length) % plots.length;
      show();
    });
  }
  show();
}

// Picking models. The check boxes hold the choice; the plot and the command follow them.

const modelsPlot = byId("plot-models");
const boxes = all("#kept input"); // in the order of the plot's points, however the table is sorted
const folder = byId("folder");
const onWindows = navigator.userAgent.includes("Windows");

function quoted(path) {
  const word = path.startsWith("-") ? `./${path}` : path;
  if (/^[\w./:-]+$/.test(word)) return word;
  return onWindows ? `"${word}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

function folderOfThisFile() {
  const path = decodeURIComponent(location.pathname.replace(/\/[^/]*$/, "")) || "/";
  if (location.host) return `//${location.host}${path}`;
  return onWindows ? path.slice(1) : path;
}

function showPicks() {
  const ids = boxes.filter((box) => box.checked).map((box) => box.value);
  byId("command").textContent = ids.length
    ? `hybridfit select ${quoted(folder.value)} ${ids.join(" ")} --out selected.json`
    : "Pick at least one model.";
  byId("python").textContent = `result.select([${ids.join(", ")}])`;
  const points = boxes.flatMap((box, point) => (box.checked ? [point] : []));
  if (modelsPlot.data) Plotly.restyle(modelsPlot, { selectedpoints: [points] }, [0]);
}

function pick(isPicked) {
  boxes.forEach((box, point) => (box.checked = isPicked(box, point)));
  showPicks();
}

function pickInPlot() {
  modelsPlot.on("plotly_click", ({ points }) => {
    pick((box, point) => box.checked !== (point === points[0].pointIndex));
  });
  modelsPlot.on("plotly_selected", (selection) => {
    if (!selection?.range) return; // a click, or the box being taken away
    const inside = new Set(selection.points.map((point) => point.customdata));
    Plotly.relayout(modelsPlot, { selections: [] }).then(() => pick((box) => inside.has(Number(box.value))));
  });
  modelsPlot.on("plotly_deselect", showPicks);
  showPicks();
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const value = (row) => Number(row.cells[header.cellIndex].dataset.value.replace("inf", "1e308"));
  const body = byId("kept").tBodies[0];
  body.append(...[...body.rows].sort((a, b) => sign * (value(a) - value(b))));
}

function setUpPicking() {
  if ("here" in folder.dataset && location.protocol === "file:") folder.value = folderOfThisFile();
  folder.addEventListener("input", showPicks);
  byId("pick-none").addEventListener("click", () => pick(() => false));
  byId("pick-default").addEventListener("click", () => pick((box) => box.defaultChecked));
  for (const button of all("#kept thead button")) {
    button.addEventListener("click", () => sortBy(button.parentElement));
  }
  byId("kept").tBodies[0].addEventListener("click", ({ target }) => {
    const box = target.closest("tr")?.querySelector("input");
    if (box && target !== box) box.checked = !box.checked;
    showPicks();
  });
  showPicks();
}

// Paper has no scrolling, so everything that is shown is drawn now, at the width of the print.

function layOut(printing) {
  document.body.classList.toggle("printing", printing);
  for (const plot of all(".plot:not([hidden])")) {
    if (plot.data) Plotly.relayout(plot, { autosize: true });
    else draw(plot);
  }
}

addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));
all(".gallery").forEach(setUpGallery);
setUpPicking();
all(".plot").forEach((plot) => nearScreen.observe(plot));
