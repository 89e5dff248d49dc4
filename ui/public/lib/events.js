// A pipeline's event log, newest first, with each event's details folded away.
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { moment, words } from "./format.js";
import { button, choice, errorBox, toneOf } from "./widgets.js";

function eventRow(event) {
  const summary = h(
    "summary",
    {},
    h("time", {}, moment(event.time)),
    h("span", { class: `level ${toneOf(event.level)}` }, event.level),
    h("span", { class: "muted" }, words(event.type)),
    h("span", {}, event.message),
  );
  return h(
    "details",
    {},
    summary,
    event.error && errorBox(event.error.message),
    h("pre", {}, JSON.stringify(event.details, null, 2)),
  );
}

// Its show(update) follows that update, and fetches again only when it has new events.
export function eventLog(id, signal) {
  const SCOPES = [
    ["run", "This run"],
    ["all", "All runs"],
    ["problems", "Warnings and errors"],
  ];
  const scope = choice(SCOPES, "run", { "aria-label": "Which events", onchange: () => load() });
  const list = h("div", { class: "scroller events" });
  const older = button("Older events", () => load(events.at(-1).sequence));
  const rows = new WeakMap();
  let events = [];
  let update;

  async function load(before) {
    const filter = {
      update: scope.value === "run" ? update?.id : null,
      problems: scope.value === "problems",
    };
    const page = await get("pipeline/events", { id, before, ...filter }, signal);
    const known = new Map(events.map((event) => [event.sequence, event]));
    const fetched = page.events.map((event) => known.get(event.sequence) ?? event);
    events = before ? [...events, ...fetched] : fetched;
    for (const event of events) if (!rows.has(event)) rows.set(event, eventRow(event));
    older.hidden = !page.has_more;
    fill(
      list,
      events.map((event) => rows.get(event)),
      !events.length && h("p", { class: "note" }, "No events."),
    );
  }

  const element = h("div", {}, h("div", { class: "toolbar" }, scope, older), list);
  older.hidden = true;
  element.show = (next) => {
    const isNews = update === undefined || next?.id !== update?.id || next?.heard !== update?.heard;
    const isReading = next?.id === update?.id && list.scrollTop > 0;
    if (isNews && !isReading) {
      update = next;
      load();
    }
  };
  return element;
}
