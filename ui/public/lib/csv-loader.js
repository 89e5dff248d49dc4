// The step that previews a CSV file in a volume, and loads it as a new table.
import { post, quoteName } from "./api.js";
import { fill, h, link } from "./dom.js";
import { resultGrid } from "./results.js";
import { button, choice, errorBox, field, loading } from "./widgets.js";

const SEPARATORS = [
  ["", "Detect"],
  [",", "Comma"],
  [";", "Semicolon"],
  ["\t", "Tab"],
  ["|", "Bar"],
];
const TYPES = [
  "string",
  "bigint",
  "decimal(18,2)",
  "decimal(38,10)",
  "double",
  "boolean",
  "date",
  "timestamp",
];

function suggestedName(path) {
  const [, , catalog, schema, ...rest] = path.split("/");
  const stem = rest.at(-1).replace(/\.\w+(\.gz)?$/, "");
  return quoteName([catalog, schema, stem.toLowerCase().replace(/\W+/g, "_")]);
}

export function csvLoader(path, signal, close) {
  let types = new Map();
  let previewing;
  function startOver() {
    types = new Map();
    showPreview();
  }
  const table = h("input", { value: suggestedName(path), required: true, size: 36 });
  const separator = choice(SEPARATORS, "", { onchange: startOver });
  const header = h("input", { type: "checkbox", checked: true, onchange: startOver });
  const create = h("button", { class: "primary" }, "Create table");
  const outcome = h("div");
  const preview = h("div", { class: "result" }, loading("Reading the file"));
  const options = () => ({
    path,
    header: header.checked,
    separator: separator.value,
    types: Object.fromEntries(types),
  });

  function typeChoice({ name, type }) {
    const onchange = ({ target }) => {
      types.set(name, target.value);
      showPreview();
    };
    const all = [...new Set([type, ...TYPES])].map((each) => [each, each]);
    return choice(all, type, { "aria-label": `Type of ${name}`, onchange });
  }

  // After an error the last preview stays, so that a type can be chosen again.
  async function showPreview() {
    previewing?.abort();
    previewing = new AbortController();
    try {
      const result = await post(
        "volume/preview",
        options(),
        AbortSignal.any([signal, previewing.signal]),
      );
      fill(preview, resultGrid(result, typeChoice));
      fill(outcome);
    } catch (error) {
      if (error.name === "AbortError") return;
      preview.querySelector(".loading")?.remove();
      fill(outcome, errorBox(error));
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    create.disabled = true;
    fill(outcome, loading("Loading the table"));
    try {
      await post("volume/load", { ...options(), table: table.value }, signal);
      const parts = table.value.trim().toLowerCase().replaceAll("`", "").split(".");
      const name = [...["main", "default"].slice(0, 3 - parts.length), ...parts].join(".");
      location.assign(link("catalog", { table: name, tab: "Sample rows" }));
    } catch (error) {
      fill(outcome, errorBox(error));
      create.disabled = false;
    }
  }

  showPreview();
  return h(
    "form",
    { class: "card loader", onsubmit },
    h("div", { class: "toolbar" }, h("h2", {}, `Load ${path.split("/").at(-1)} as a table`)),
    h(
      "div",
      { class: "toolbar fields" },
      field("Table", table),
      field("Separator", separator),
      h("label", { class: "check" }, header, "First row has the names"),
      h("div", { class: "actions" }, button("Cancel", close), create),
    ),
    outcome,
    preview,
  );
}
