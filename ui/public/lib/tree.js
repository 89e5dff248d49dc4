// The lakehouse's names as a tree that can be searched.
import { records } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { kindIcon } from "./kinds.js";

// Those that the user may see, in order.
export async function listTables(signal) {
  const tables = await records(
    `SELECT concat_ws('.', table_catalog, table_schema) AS parent, table_name AS label,
       table_type AS kind, comment, table_owner AS owner
     FROM system.information_schema.tables
     WHERE table_schema <> 'information_schema' ORDER BY table_catalog = 'system', parent, label`,
    {},
    signal,
  );
  return tables.map((table) => ({ ...table, name: `${table.parent}.${table.label}` }));
}

export async function listSchemas(signal) {
  const schemas = await records(
    `SELECT concat_ws('.', catalog_name, schema_name) AS name FROM system.information_schema.schemata
     WHERE schema_name <> 'information_schema' AND catalog_name <> 'system' ORDER BY name`,
    {},
    signal,
  );
  return schemas.map(({ name }) => name);
}

const MOST_OPEN = 60;

// Items have a parent, a label, a name and a kind. Its mark(name) shows which one is current.
export function nameTree(title, items, onselect, iconOf = (item) => kindIcon(item.kind)) {
  const list = h("div", { class: "scroller" });
  const search = h("input", {
    type: "search",
    placeholder: `Find ${title}`,
    "aria-label": `Find ${title}`,
    oninput: draw,
  });
  let current;

  const entry = (item) =>
    h(
      "button",
      {
        type: "button",
        title: item.name,
        "aria-current": item.name === current && "true",
        onclick: () => onselect(item),
      },
      iconOf(item),
      h("span", {}, item.label),
    );

  function draw() {
    const found = items.filter((item) => item.name.includes(search.value.trim().toLowerCase()));
    const groups = [...Map.groupBy(found, (item) => item.parent)].map(([parent, children]) =>
      h(
        "details",
        { open: found.length <= MOST_OPEN || children.some((item) => item.name === current) },
        h("summary", {}, icon("ChevronRight"), h("span", {}, parent)),
        children.map(entry),
      ),
    );
    fill(list, groups, !found.length && h("p", { class: "note" }, `No ${title}.`));
  }

  const tree = h("nav", { class: "card tree", "aria-label": title }, search, list);
  tree.mark = (name) => {
    current = name;
    for (const each of list.querySelectorAll("button")) {
      each.ariaCurrent = each.title === name ? "true" : null;
      if (each.ariaCurrent) each.parentNode.open = true;
    }
  };
  draw();
  return tree;
}
