// Draws the figures that Python specifies. The page imports this module, and the report inlines it.

const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false };
/** In pixels, as in overview.css. */
const PRINT_WIDTHS = { whole: 680, half: 330 };

const charts = new Map();
let isPrinting = false;
let sectionsOpenedForPrint = [];

function buildLayout(layout, decimal) {
  const tokens = getComputedStyle(document.documentElement);
  const getColor = (name) => tokens.getPropertyValue(`--${name}`).trim();
  const axis = {
    automargin: true,
    zeroline: false,
    zerolinecolor: getColor("soft"),
    gridcolor: "#edf0f3",
    exponentformat: "e",
    minexponent: 5,
    ticklabelstandoff: 4,
  };
  return {
    font: { family: "system-ui, sans-serif", size: isPrinting ? 10 : 12, color: getColor("soft") },
    separators: `${decimal}\u2009`,
    hovermode: "closest",
    hoverlabel: { bgcolor: getColor("ink"), bordercolor: getColor("ink"), font: { color: "#fff" } },
    legend: {
      orientation: "h",
      x: 0,
      y: 0,
      xref: "container",
      yref: "container",
      yanchor: "bottom",
    },
    ...layout,
    margin: { l: 44, r: 12, t: 12, b: 44, ...layout.margin },
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
}

/** Draws `figure` in `element`, or updates it. `decimal` is the decimal mark. */
export function drawFigure(element, figure, decimal, width = element.clientWidth) {
  if (!globalThis.Plotly) {
    // The page runs plotly.js last, so that the server works while it loads.
    addEventListener("DOMContentLoaded", () => drawFigure(element, figure, decimal, width));
    return;
  }
  const { data, layout } = structuredClone(figure);
  Plotly.react(element, data, { ...buildLayout(layout, decimal), width }, CONFIG);
}

/** Returns `figure` with the columns that the selects in `chart` choose as its axes. */
function applyAxisChoice(chart, figure) {
  if (!figure.axes) return figure;
  const [x, y] = [0, 1].map((i) => chart.querySelector(`[data-dimension="${i}"]`).selectedIndex);
  return {
    data: figure.data.map(({ columns, ...trace }) => ({ ...trace, x: columns[x], y: columns[y] })),
    layout: { ...figure.layout, xaxis: figure.axes[x].layout, yaxis: figure.axes[y].layout },
  };
}

/** Draws `chart`, unless it is hidden or already has its width. */
function drawChart(chart) {
  const state = charts.get(chart);
  const plot = chart.querySelector(".plot");
  const printWidth = PRINT_WIDTHS[chart.matches(".whole, :only-child") ? "whole" : "half"];
  const width = isPrinting ? printWidth : chart.clientWidth;
  if (!width || width === state.width) return;
  state.width = width;
  drawFigure(plot, applyAxisChoice(chart, state.figure), chart.dataset.decimal, width);
}

// A chart is drawn as it nears the viewport. Observing it again reports its current intersection.
const viewportObserver = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) if (isIntersecting) drawChart(target);
  },
  { rootMargin: "1500px" },
);

function scheduleChart(chart) {
  viewportObserver.unobserve(chart);
  viewportObserver.observe(chart);
}

const sizeObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) scheduleChart(target);
});

/** Draws each `figure.chart` in `root`, and keeps it fitted to its width. */
export function drawCharts(root) {
  for (const chart of root.querySelectorAll(".chart")) {
    const state = { figure: JSON.parse(chart.querySelector("script").textContent), width: 0 };
    charts.set(chart, state);
    chart.querySelector(".plot").style.height = `${state.figure.layout.height}px`;
    chart.addEventListener("change", () => {
      state.width = 0;
      drawChart(chart);
    });
    sizeObserver.observe(chart);
    scheduleChart(chart);
  }
}

document.addEventListener(
  "toggle",
  ({ target }) => target.querySelectorAll(".chart").forEach(scheduleChart),
  { capture: true },
);

addEventListener("beforeprint", () => {
  isPrinting = true;
  sectionsOpenedForPrint = [...document.querySelectorAll(".overview details:not([open])")];
  for (const section of sectionsOpenedForPrint) section.open = true;
  charts.keys().forEach(drawChart);
});

addEventListener("afterprint", () => {
  isPrinting = false;
  for (const section of sectionsOpenedForPrint) section.open = false;
  charts.keys().forEach(scheduleChart);
});
