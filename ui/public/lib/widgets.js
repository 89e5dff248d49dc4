// The parts that pages are made of.
import { fill, h, icon, region } from "./dom.js";
import { moment, words } from "./format.js";

const TONES = {
  good: ["CircleCheck", "COMPLETED SUCCEEDED IDLE"],
  busy: ["LoaderCircle", "RUNNING STOPPING"],
  bad: ["CircleX", "FAILED TIMED_OUT ERROR"],
  warn: ["TriangleAlert", "SKIPPED INTERRUPTED RESTARTING WARN"],
  off: ["CircleMinus", "CANCELED STOPPED EXCLUDED"],
};
const STATE_NAMES = { NEW: "Not run yet", IDLE: "Up to date", CANCELED: "Stopped" };

export const toneOf = (state) =>
  Object.keys(TONES).find((tone) => TONES[tone][1].split(" ").includes(state)) ?? "new";

export const stateName = (state) => STATE_NAMES[state] ?? words(state);

export const badge = (state) =>
  h(
    "span",
    { class: `badge ${toneOf(state)}` },
    icon(TONES[toneOf(state)]?.[0] ?? "CircleDashed"),
    stateName(state),
  );

// A bare button shows only its icon.
export const button = (label, onclick, { icon: name, bare, kind, disabled, title } = {}) =>
  h(
    "button",
    {
      type: "button",
      class: bare ? "bare" : kind,
      "aria-label": bare && label,
      title: bare ? label : title,
      disabled,
      onclick,
    },
    name && icon(name),
    !bare && label,
  );

export const linkButton = (label, href, name) =>
  h("a", { class: "button", href }, icon(name), label);

export function heading(title, { above, beside, below, actions } = {}) {
  document.title = `${title} · lochan`;
  return h(
    "header",
    { class: "heading" },
    h(
      "div",
      {},
      above && h("div", { class: "crumbs" }, above),
      h("div", { class: "title" }, h("h1", {}, title), beside),
      below && h("p", { class: "muted" }, below),
    ),
    h("div", { class: "actions" }, actions),
  );
}

export const emptyState = (name, title, ...explanation) =>
  h("div", { class: "empty" }, icon(name), h("h2", {}, title), h("p", {}, explanation));

export const loading = (text = "Loading") =>
  h("div", { class: "loading busy" }, icon("LoaderCircle"), text);

// Takes an Error, or text that holds the place and the hint already.
export function errorBox(error, title) {
  const text =
    typeof error === "string"
      ? error
      : [
          error.code ? `[${error.code}] ${error.message}` : error.message,
          error.place && `at ${error.place}`,
          error.hint && `hint: ${error.hint}`,
        ]
          .filter(Boolean)
          .join("\n  ");
  return h(
    "div",
    { class: "error", role: "alert" },
    icon("CircleX"),
    h("div", {}, title && h("strong", {}, title), h("pre", {}, text)),
  );
}

// Its report(error) is for poll().
export function problemArea() {
  const area = region((error) => error && errorBox(error), { class: "stack" });
  area.report = (error) => area.show(error && { ...error, message: error.message });
  return area;
}

// Shows what `make` gives once it is ready, or its error.
export function awaited(make) {
  const element = h("div", { class: "awaited" }, loading());
  make().then(
    (content) => fill(element, content),
    (error) => fill(element, errorBox(error)),
  );
  return element;
}

// Each column is [title, cell of a row, class].
export const listTable = (columns, rows, isCurrent = () => false) =>
  h(
    "div",
    { class: "scroller" },
    h(
      "table",
      { class: "list" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map(([title, , kind]) => h("th", { class: kind }, title)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((row) =>
          h(
            "tr",
            { "aria-current": isCurrent(row) && "true" },
            columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row))),
          ),
        ),
      ),
    ),
  );

export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs
      .filter(([, value]) => value)
      .map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );

// A mark for each of the latest runs, which come newest first.
export const runStrip = (runs) =>
  h(
    "span",
    { class: "strip" },
    runs.toReversed().map((run) =>
      h("i", {
        class: toneOf(run.state),
        title: `${stateName(run.state)}, ${moment(run.started)}`,
      }),
    ),
  );

// `panels` is an object from a tab's title to the function that makes its content.
export function tabs(panels, initial, onchange) {
  const titles = Object.keys(panels);
  const body = h("div", { role: "tabpanel" });
  const buttons = titles.map((title) =>
    h("button", { type: "button", role: "tab", onclick: () => choose(title) }, title),
  );
  function choose(title) {
    for (const each of buttons) {
      each.ariaSelected = String(each.textContent === title);
      each.tabIndex = each.textContent === title ? 0 : -1;
    }
    fill(body, panels[title]());
    onchange?.(title);
  }
  function onkeydown({ key, target }) {
    const step = { ArrowRight: 1, ArrowLeft: titles.length - 1 }[key];
    const next = step && buttons[(buttons.indexOf(target) + step) % titles.length];
    next?.focus();
    next?.click();
  }
  choose(titles.includes(initial) ? initial : titles[0]);
  return h(
    "section",
    { class: "card tabs" },
    h("div", { role: "tablist", onkeydown }, buttons),
    body,
  );
}

// Resolves to whether the person agreed. The focus starts on a field, or else on Cancel.
export function confirmed(title, content, verb, kind = "danger") {
  const dialog = h("dialog", { "aria-label": title });
  dialog.append(
    h(
      "form",
      { method: "dialog" },
      h("h2", {}, title),
      content,
      h(
        "div",
        { class: "actions" },
        button("Cancel", () => dialog.close()),
        h("button", { class: kind, value: "yes" }, verb),
      ),
    ),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

let toastTimer;

export function toast(text) {
  const element = document.querySelector(".toast");
  element.textContent = text;
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => {
    element.hidden = true;
  }, 8000);
}

export const field = (label, control) => h("label", {}, label, control);

// Each option is [value, text].
export const choice = (options, chosen, attributes) =>
  h(
    "select",
    attributes,
    options.map(([value, text]) => {
      const option = h("option", { selected: value === chosen }, text);
      option.value = value;
      return option;
    }),
  );
