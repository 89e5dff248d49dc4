// A query's rows, as a grid and as a CSV file.
import { h } from "./dom.js";
import { counted, isNumeric } from "./format.js";
import { button } from "./widgets.js";

const CELLS_AT_ONCE = 4000;
const LONGEST_SHOWN = 2000;

function cell(value, numeric) {
  if (value === null) return h("td", { class: numeric ? "null number" : "null" }, "NULL");
  const text = value.length > LONGEST_SHOWN ? `${value.slice(0, LONGEST_SHOWN)}…` : value;
  return h("td", { class: numeric && "number", title: text.length > 50 && text }, text);
}

// Rows are added as they are scrolled to. `subtitle` makes what stands under a column's name.
export function resultGrid({ columns, rows }, subtitle = (column) => h("small", {}, column.type)) {
  const numeric = columns.map((column) => isNumeric(column.type));
  const body = h("tbody");
  const step = Math.max(50, Math.ceil(CELLS_AT_ONCE / columns.length));
  const addRows = () =>
    body.append(
      ...rows.slice(body.rows.length, body.rows.length + step).map((row) =>
        h(
          "tr",
          {},
          row.map((value, i) => cell(value, numeric[i])),
        ),
      ),
    );
  const onscroll = ({ target }) =>
    target.scrollTop + 2 * target.clientHeight > target.scrollHeight && addRows();
  const titles = columns.map((column, i) =>
    h("th", { class: numeric[i] && "number" }, column.name, subtitle(column)),
  );
  addRows();
  return h(
    "div",
    { class: "scroller", tabindex: 0, onscroll },
    h("table", { class: "grid" }, h("thead", {}, h("tr", {}, titles)), body),
    !rows.length && h("p", { class: "note" }, "No rows."),
  );
}

// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
function csvField(value, numeric) {
  if (value === null) return "";
  if (numeric && /^-?\d/.test(value)) return value;
  const inert = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(value) ? `'${value}` : value;
  return `"${inert.replaceAll('"', '""')}"`;
}

function download({ columns, rows }, name) {
  const numeric = columns.map((column) => isNumeric(column.type));
  const lines = [
    columns.map((column) => csvField(column.name)),
    ...rows.map((row) => row.map((value, i) => csvField(value, numeric[i]))),
  ].map((fields) => `${fields.join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  h("a", { href, download: `${name}.csv` }).click();
  URL.revokeObjectURL(href);
}

export const rowCount = ({ rows, truncated }) =>
  truncated
    ? `The first ${counted(rows.length, "row")}; there are more`
    : counted(rows.length, "row");

export const resultView = (result, name) =>
  h(
    "div",
    { class: "result" },
    resultGrid(result),
    h(
      "footer",
      {},
      h("span", { class: result.truncated && "warn" }, rowCount(result)),
      h("span", {}, `${result.milliseconds} ms`),
      button("Download CSV", () => download(result, name), { icon: "Download" }),
    ),
  );
