// Finds the columns of a result that a panel's keys name, and arranges their values for a chart.
import { grouped, isNumeric, isTemporal } from "./format.js";

const MOST_SERIES = 50;

// The position of the column of that name, or else `fallback`.
export function columnAt({ columns }, name, fallback) {
  const position =
    name == null
      ? fallback
      : columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase());
  if (columns[position]) return position;
  const names = columns.map((column) => column.name).join(", ");
  throw new Error(
    `The query gives no column ${name ?? `number ${fallback + 1}`}. It gives: ${names}.`,
  );
}

function numericAt(result, name, fallback) {
  const position = columnAt(result, name, fallback);
  const column = result.columns[position];
  if (!isNumeric(column.type)) throw new Error(`${column.name} is ${column.type}, not a number.`);
  return position;
}

export function valueText({ prefix = "", suffix = "" }, value, numeric = true) {
  if (value === null) return "NULL";
  const [, sign, rest] = numeric ? grouped(value).match(/^(-?)(.*)/) : ["", "", value];
  return `${sign}${prefix}${rest}${suffix}`;
}

export const labelOf = (value) => value ?? "NULL";

// Times are placed as if in UTC, so that an axis shows them as the query wrote them.
export const positionOf = (value, type) =>
  isTemporal(type)
    ? Date.parse(value.length > 10 ? `${value.replace(" ", "T")}Z` : value)
    : Number(value);

export const isOrdered = (type) => isNumeric(type) || isTemporal(type);

// A column's distinct values, in the order of the rows unless they are to be `sorted`.
export function categories({ columns, rows }, position, sorted) {
  const values = [...new Set(rows.map((row) => row[position]))];
  const place = (value) => (value === null ? -Infinity : positionOf(value, columns[position].type));
  if (sorted && isOrdered(columns[position].type)) values.sort((a, b) => place(a) - place(b));
  return values.map(labelOf);
}

// Gives x's position, and for each line or bar its name and its points of [x, y], as text.
export function seriesOf(panel, result) {
  const { columns, rows } = result;
  const x = columnAt(result, panel.x, 0);
  const by = panel.series == null ? null : columnAt(result, panel.series);
  const named = [panel.y ?? []].flat().map((name) => numericAt(result, name));
  const others = [...columns.keys()].filter(
    (i) => i !== x && i !== by && isNumeric(columns[i].type),
  );
  const ys = named.length ? named : others;
  if (!ys.length) throw new Error("The query gives no numeric column to draw.");
  const points = (some, y) => some.map((row) => [row[x], row[y]]);
  const series =
    by === null
      ? ys.map((y) => ({ name: columns[y].name, points: points(rows, y) }))
      : [...Map.groupBy(rows, (row) => labelOf(row[by]))]
          .sort(([a], [b]) => a.localeCompare(b))
          .map(([name, some]) => ({ name, points: points(some, ys[0]) }));
  if (series.length > MOST_SERIES) throw new Error(`A chart has at most ${MOST_SERIES} series.`);
  return { x, series };
}

export const cellColumns = (panel, result) => ({
  x: columnAt(result, panel.x, 0),
  y: columnAt(result, panel.y, 1),
  value: numericAt(result, panel.value, 2),
});

// Two marks in one place would hide each other.
export function requireDistinct(places, what) {
  if (new Set(places).size < places.length) {
    throw new Error(`Several rows have the same ${what}. Group by it in the query.`);
  }
}
