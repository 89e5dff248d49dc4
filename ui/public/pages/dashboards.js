// The list of dashboards.
import { get } from "../lib/api.js";
import { h, icon, link } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { badge, emptyState, heading } from "../lib/widgets.js";

const tile = ({ id, title, description, project, panels, has_fault }) =>
  h(
    "a",
    { class: "card tile", href: link("dashboard", { id }) },
    h("h2", {}, icon("LayoutDashboard"), title),
    h("p", {}, description),
    h("small", {}, `${project} · `, has_fault ? badge("ERROR") : counted(panels, "panel")),
  );

export default async function ({ root, signal }) {
  const { dashboards } = await get("dashboards", {}, signal);
  const nothing = emptyState(
    "LayoutDashboard",
    "No dashboards yet",
    "A dashboard is a YAML file of queries in a served project's ",
    h("code", {}, "dashboards"),
    " folder.",
  );
  root.append(
    heading("Dashboards"),
    dashboards.length
      ? h("div", { class: "tiles" }, dashboards.map(tile))
      : h("div", { class: "card" }, nothing),
  );
}
