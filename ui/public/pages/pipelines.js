// The list of pipelines.
import { get, poll } from "../lib/api.js";
import { h, link, region } from "../lib/dom.js";
import { grouped, moment, took } from "../lib/format.js";
import { badge, emptyState, heading, listTable, problemArea, runStrip } from "../lib/widgets.js";

const COLUMNS = [
  [
    "Pipeline",
    ({ id, name, spec }) => [
      h("a", { href: link("pipeline", { id }) }, name),
      h("small", {}, spec),
    ],
  ],
  ["Status", ({ state }) => badge(state)],
  ["Recent runs", ({ updates }) => runStrip(updates)],
  ["Last run", ({ updates }) => moment(updates[0]?.started)],
  ["Took", ({ updates }) => took(updates[0] ?? {}), "number"],
  ["Rows written", ({ updates }) => grouped(updates[0]?.rows ?? "–"), "number"],
];

const draw = (pipelines) =>
  pipelines.length
    ? listTable(COLUMNS, pipelines)
    : emptyState(
        "Workflow",
        "No pipelines yet",
        "Make one with ",
        h("code", {}, "lochan init DIR"),
        ", and show it here with ",
        h("code", {}, "lochan serve DIR"),
        ".",
      );

export default function ({ root, signal }) {
  const problem = problemArea();
  const list = region(draw, { class: "card" });
  root.append(heading("Pipelines"), problem, list);
  async function refresh() {
    list.show((await get("pipelines", {}, signal)).pipelines);
    return 2;
  }
  poll(signal, refresh, problem.report);
}
