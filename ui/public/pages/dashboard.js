// One dashboard, whose panels follow their queries.
import { get, poll } from "../lib/api.js";
import { columnAt, valueText } from "../lib/chart-data.js";
import { chartView } from "../lib/charts.js";
import { fill, h, link, region } from "../lib/dom.js";
import { isNumeric } from "../lib/format.js";
import { resultGrid, rowCount } from "../lib/results.js";
import { button, errorBox, heading, loading, problemArea } from "../lib/widgets.js";

// Few enough that the browser has connections left for the rest of the page.
const QUERIES_AT_ONCE = 3;

function figure(panel, result) {
  const position = columnAt(result, panel.value, 0);
  const text = valueText(panel, result.rows[0][position], isNumeric(result.columns[position].type));
  return h("p", { class: text.length > 16 ? "figure long" : "figure" }, text);
}

// Its show(outcome) takes a result, or { error }.
function panelView(panel, signal) {
  const chart = !["number", "table"].includes(panel.kind) && chartView(panel, signal);
  const grid = region((result) => resultGrid(result, () => null), { class: "result" });
  const body = h("div", { class: "body" }, loading());
  const note = h("small", { class: "warn" });
  const toggle = chart && button("Show the rows", switchView, { icon: "Table", bare: true });
  let showsRows = panel.kind === "table";
  let latest;

  const place = (content) => body.firstChild !== content && fill(body, content);

  function draw() {
    if (latest.error) return place(errorBox(latest.error));
    if (!latest.rows.length) return place(h("p", { class: "note" }, "No rows."));
    if (!showsRows && !chart) return place(figure(panel, latest));
    place(showsRows ? grid : chart);
    return showsRows ? grid.show(latest) : chart.draw(latest);
  }

  function drawOrExplain() {
    try {
      draw();
    } catch (error) {
      place(errorBox(error));
    }
  }

  function switchView() {
    showsRows = !showsRows;
    toggle.ariaPressed = String(showsRows);
    if (latest) drawOrExplain();
  }

  const element = h(
    "section",
    { class: `card panel ${panel.kind}-panel`, style: { gridColumn: `span ${panel.width}` } },
    h("header", {}, h("h2", {}, panel.title), toggle),
    panel.description && h("small", {}, panel.description),
    body,
    note,
  );
  element.show = (outcome) => {
    if (JSON.stringify(outcome) === JSON.stringify(latest)) return;
    latest = outcome;
    fill(note, outcome.truncated && rowCount(outcome));
    drawOrExplain();
  };
  return element;
}

async function outcomeOf(id, panel, signal) {
  try {
    const { columns, rows, truncated } = await get("dashboard/panel", { id, panel }, signal);
    return { columns, rows, truncated };
  } catch (error) {
    if (typeof error.code !== "string") throw error;
    return { error: { ...error, message: error.message } };
  }
}

export default function ({ root, params: { id }, signal }) {
  const updated = h("span", { class: "muted" });
  const top = region(({ title, description, refresh }) =>
    heading(title, {
      above: h("a", { href: link("dashboards") }, "Dashboards"),
      beside: refresh > 0 && h("span", { class: "tag" }, `Live, every ${refresh} s`),
      below: description,
      actions: [updated, button("Refresh", () => refreshNow(), { icon: "RefreshCw" })],
    }),
  );
  const problem = problemArea();
  let replaced;
  function drawPanels(panels) {
    replaced?.abort();
    replaced = new AbortController();
    return panels.map((panel) => panelView(panel, replaced.signal));
  }
  const board = region(drawPanels, { class: "board" });
  signal.addEventListener("abort", () => replaced?.abort());
  root.append(top, problem, board);

  async function refresh() {
    const dashboard = await get("dashboard", { id }, signal);
    top.show(dashboard);
    board.show(dashboard.panels);
    const waiting = [...board.children].entries();
    async function work() {
      for (const [i, view] of waiting) view.show(await outcomeOf(id, i + 1, signal));
    }
    await Promise.all(Array.from({ length: QUERIES_AT_ONCE }, work));
    updated.textContent = `Updated ${new Date().toLocaleTimeString()}`;
    return dashboard.refresh;
  }
  const refreshNow = poll(signal, refresh, problem.report);
}
