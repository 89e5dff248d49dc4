// The icon of each kind of table, whether the catalog, the lineage or a pipeline names it.
import { icon } from "./dom.js";

const ICONS = [
  [/streaming/i, "Waves"],
  [/materialized/i, "Layers"],
  [/view/i, "Eye"],
  [/path/i, "Folder"],
  [/sink|topic/i, "Send"],
];

export const kindIcon = (kind) =>
  icon(ICONS.find(([pattern]) => pattern.test(kind))?.[1] ?? "Table");
