// The graph of where a table's columns come from, and where they go.
import { records } from "./api.js";
import { h, link } from "./dom.js";
import { graphView, widthFor } from "./graph.js";
import { kindIcon } from "./kinds.js";
import { emptyState } from "./widgets.js";

const [HEAD_HEIGHT, ROW_HEIGHT] = [36, 22];

const ENDS = `coalesce(source_table_full_name, source_path) AS source, source_type,
  coalesce(target_table_full_name, target_path) AS target, target_type`;

const TABLE_LINKS = `
  SELECT DISTINCT ${ENDS} FROM system.access.table_lineage WHERE direct_access ORDER BY ALL`;

const COLUMN_LINKS = `
  SELECT DISTINCT ${ENDS}, source_column_name, target_column_name, is_copy
  FROM system.access.column_lineage
  WHERE direct_access AND array_contains(
    from_json(:targets, 'ARRAY<STRING>'), coalesce(target_table_full_name, target_path))
  ORDER BY ALL`;

// The links that are reached from `start` by going one way, from the end `near` to the end `far`.
function follow(links, start, near, far) {
  const byEnd = Map.groupBy(links, near);
  const reached = new Set(start);
  const found = [];
  for (const key of reached) {
    for (const each of byEnd.get(key) ?? []) {
      found.push(each);
      reached.add(far(each));
    }
  }
  return found;
}

const bothWays = (links, start, source, target) => [
  ...new Set([...follow(links, start, target, source), ...follow(links, start, source, target)]),
];

const columnKey = (table, column) => `${table}\n${column}`;
const sourceKey = (each) => columnKey(each.source, each.source_column_name);
const targetKey = (each) => columnKey(each.target, each.target_column_name);

// From a table's name to its kind and the columns to show.
function tablesOf(table, tableLinks, columnLinks) {
  const tables = new Map([[table.name, { kind: table.kind, columns: new Set(table.columns) }]]);
  for (const each of [...tableLinks, ...columnLinks]) {
    for (const end of ["source", "target"]) {
      if (!tables.has(each[end]))
        tables.set(each[end], { kind: each[`${end}_type`], columns: new Set() });
      const column = each[`${end}_column_name`];
      if (column) tables.get(each[end]).columns.add(column);
    }
  }
  return tables;
}

function tableNode(name, { kind, columns }, isSubject, columnButton) {
  const isTable = !["PATH", "TOPIC"].includes(kind);
  const label = h(
    "span",
    {},
    isTable ? name.split(".").at(-1) : name.split("/").filter(Boolean).slice(-2).join("/"),
  );
  const href = isTable && !isSubject && link("catalog", { table: name, tab: "Lineage" });
  const element = h(
    "div",
    { class: isSubject ? "entity subject" : "entity" },
    h(href ? "a" : "strong", { href, title: name }, kindIcon(kind), label),
    [...columns].map((column) => columnButton(name, column)),
  );
  return {
    id: name,
    width: widthFor(label.textContent),
    height: HEAD_HEIGHT + columns.size * ROW_HEIGHT + 6,
    element,
  };
}

function lineageGraph(table, tableLinks, columnLinks) {
  const graph = graphView("Lineage");
  const tables = tablesOf(table, tableLinks, columnLinks);
  const buttons = new Map();
  function columnButton(name, column) {
    const key = columnKey(name, column);
    const onclick = ({ target }) => trace(target.ariaPressed === "true" ? null : key);
    buttons.set(key, h("button", { type: "button", title: column, onclick }, column));
    return buttons.get(key);
  }
  const nodes = [...tables].map(([name, each]) =>
    tableNode(name, each, name === table.name, columnButton),
  );
  const heightOf = (name, column) =>
    HEAD_HEIGHT + ([...tables.get(name).columns].indexOf(column) + 0.5) * ROW_HEIGHT;
  const joined = new Set(columnLinks.map((each) => columnKey(each.source, each.target)));
  const tableEdges = tableLinks
    .filter((each) => !joined.has(columnKey(each.source, each.target)))
    .map((each) => ({
      from: each.source,
      to: each.target,
      fromY: HEAD_HEIGHT / 2,
      toY: HEAD_HEIGHT / 2,
    }));

  function trace(key) {
    const lit = new Set(key ? bothWays(columnLinks, [key], sourceKey, targetKey) : []);
    const litColumns = new Set([...lit].flatMap((each) => [sourceKey(each), targetKey(each)]));
    for (const [each, element] of buttons) {
      element.ariaPressed = String(each === key);
      element.classList.toggle("lit", each === key || litColumns.has(each));
    }
    const columnEdges = columnLinks.map((each) => ({
      from: each.source,
      to: each.target,
      fromY: heightOf(each.source, each.source_column_name),
      toY: heightOf(each.target, each.target_column_name),
      class: [each.is_copy === "false" && "computed", key && (lit.has(each) ? "lit" : "dim")]
        .filter(Boolean)
        .join(" "),
    }));
    graph.show(nodes, [...tableEdges, ...columnEdges]);
  }
  trace(null);
  requestAnimationFrame(() =>
    nodes[0].element.firstChild.scrollIntoView({ block: "nearest", inline: "center" }),
  );
  return graph;
}

// `table` is { name, kind, columns }.
export async function lineageView(table, signal) {
  const allTables = await records(TABLE_LINKS, {}, signal);
  const tableLinks = bothWays(
    allTables,
    [table.name],
    (each) => each.source,
    (each) => each.target,
  );
  if (!tableLinks.length) {
    return emptyState(
      "Workflow",
      "No lineage",
      "Nothing that you may see reads or fills this table.",
    );
  }
  const targets = JSON.stringify([...new Set(tableLinks.map((each) => each.target))]);
  const allColumns = await records(COLUMN_LINKS, { targets }, signal);
  const keys = table.columns.map((column) => columnKey(table.name, column));
  const columnLinks = bothWays(allColumns, keys, sourceKey, targetKey);
  return [
    h("div", { class: "stage tall" }, lineageGraph(table, tableLinks, columnLinks)),
    h(
      "p",
      { class: "legend" },
      "Choose a column to trace it. A solid line copies a value; a dashed one computes it.",
    ),
  ];
}
