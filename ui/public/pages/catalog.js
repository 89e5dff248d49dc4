// The catalog browser: a table's columns, sample rows, history, rejected rows and lineage.
import { query, quoteName, records } from "../lib/api.js";
import { fill, h, link, remember } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { lineageView } from "../lib/lineage.js";
import { resultView } from "../lib/results.js";
import { listTables, nameTree } from "../lib/tree.js";
import { awaited, emptyState, heading, linkButton, listTable, tabs } from "../lib/widgets.js";

const SAMPLE_ROWS = 100;

const OF_TABLE = "table_catalog = :catalog AND table_schema = :schema AND table_name = :name";

const COLUMNS = `
  SELECT column_name AS name, full_data_type AS type, is_nullable, comment, mask_name
  FROM (SELECT * FROM system.information_schema.columns WHERE ${OF_TABLE})
  LEFT JOIN (
    SELECT column_name, mask_name FROM system.information_schema.column_masks WHERE ${OF_TABLE}
  ) USING (column_name)
  ORDER BY ordinal_position`;

const SCHEMA_COLUMNS = [
  ["Column", (column) => h("strong", {}, column.name)],
  ["Type", (column) => h("code", {}, column.type), "wrapped"],
  [
    "Rules",
    (column) => [
      column.is_nullable === "NO" && h("span", { class: "tag" }, "not null"),
      column.mask_name && h("span", { class: "tag", title: column.mask_name }, "masked"),
    ],
  ],
  ["Comment", (column) => column.comment, "wrapped"],
];

function panelsOf(table, signal) {
  const parts = table.name.split(".");
  const [catalog, schema, name] = parts;
  const parameters = { catalog, schema, name, table: quoteName(parts) };
  const rowsOf = (sql) => query(sql, parameters, signal);
  const columns = () => records(COLUMNS, parameters, signal);
  const showing = (sql) => () => awaited(async () => resultView(await rowsOf(sql), name));

  async function rejected() {
    const result = await rowsOf("SELECT * FROM rejected_rows(:table) LIMIT 1000");
    return result.rows.length
      ? resultView(result, `${name}-rejected`)
      : emptyState(
          "CircleCheck",
          "No rejected rows",
          "Rows that are dropped, late or corrupt are kept here.",
        );
  }
  async function lineage() {
    return lineageView(
      { ...table, columns: (await columns()).map((column) => column.name) },
      signal,
    );
  }
  const isStored = table.kind !== "VIEW" && catalog !== "system";
  return {
    Schema: () => awaited(async () => listTable(SCHEMA_COLUMNS, await columns())),
    "Sample rows": showing(`SELECT * FROM IDENTIFIER(:table) LIMIT ${SAMPLE_ROWS}`),
    ...(isStored && {
      History: showing(
        `SELECT version, timestamp, operation, operationMetrics, operationParameters
         FROM (DESCRIBE HISTORY IDENTIFIER(:table) LIMIT 1000)`,
      ),
      "Rejected rows": () => awaited(rejected),
    }),
    Lineage: () => awaited(lineage),
  };
}

export default async function ({ root, params, signal }) {
  const tables = await listTables(signal);
  const content = h("div", { class: "stack" });
  const tree = nameTree("tables", tables, show);
  let leaving;

  function show(table) {
    leaving?.abort();
    leaving = new AbortController();
    tree.mark(table.name);
    const sql = `SELECT * FROM ${quoteName(table.name.split("."))} LIMIT ${SAMPLE_ROWS}`;
    fill(
      content,
      heading(table.label, {
        above: table.parent,
        beside: h("span", { class: "tag" }, table.kind === "MANAGED" ? "Table" : words(table.kind)),
        below: [table.comment, table.owner && `Owner: ${table.owner}`].filter(Boolean).join(" · "),
        actions: linkButton("Query", link("sql", { sql }), "SquareTerminal"),
      }),
      tabs(panelsOf(table, AbortSignal.any([signal, leaving.signal])), params.tab, (tab) =>
        remember("catalog", Object.assign(params, { table: table.name, tab })),
      ),
    );
  }

  root.append(h("div", { class: "split" }, tree, content));
  const first = tables.find(({ name }) =>
    params.table ? name === params.table : !name.startsWith("system."),
  );
  if (first) return show(first);
  const [title, explanation] = params.table
    ? ["No such table", `${params.table} does not exist, or you may not see it.`]
    : ["No tables yet", "Tables show here once they exist and you have been granted them."];
  fill(
    content,
    heading("Catalog"),
    h("div", { class: "card" }, emptyState("Database", title, explanation)),
  );
}
