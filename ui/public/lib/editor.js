// A text area for SQL. Its own text is transparent, and lies over a coloured copy.
import { fill, h } from "./dom.js";

const KEYWORDS = `add all alter and as asc between by case cast catalog column create cross delete desc
  describe distinct drop else end except exists false from full function grant group having history if
  in inner insert intersect interval into is join lateral left like limit matched materialized merge
  not null on or order outer over partition qualify recursive replace revoke right schema select set
  show table temporary then to true union update use using values view volume when where with`;

const TOKENS = new RegExp(
  [
    /(?<comment>--.*|\/\*[\s\S]*?(?:\*\/|$))/.source,
    /(?<string>'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?)/.source,
    /(?<figure>\b\d[\d.]*)/.source,
    `(?<keyword>\\b(?:${KEYWORDS.split(/\s+/).join("|")})\\b)`,
    /`[^`]*`?|\w+|\s+|[\s\S]/.source,
  ].join("|"),
  "gi",
);

const LONGEST_COLOURED = 50000;

function coloured(text) {
  if (text.length > LONGEST_COLOURED) return text;
  return [...text.matchAll(TOKENS)].map(({ 0: token, groups }) => {
    const kind = Object.keys(groups).find((name) => groups[name]);
    return kind ? h("span", { class: kind }, token) : token;
  });
}

// Its `input` is the text area.
export function sqlEditor(text) {
  const copy = h("pre", { "aria-hidden": "true" });
  const input = h("textarea", {
    "aria-label": "SQL",
    placeholder: "SELECT * FROM …",
    spellcheck: "false",
    autocapitalize: "off",
    wrap: "off",
    oninput: paint,
    onscroll: () => copy.scrollTo(input.scrollLeft, input.scrollTop),
  });
  function paint() {
    fill(copy, coloured(input.value), "\n\n");
    copy.scrollTo(input.scrollLeft, input.scrollTop);
  }
  input.value = text;
  paint();
  return Object.assign(h("div", { class: "editor" }, copy, input), { input });
}
