// The SQL editor.
import { post, quoteName } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { sqlEditor } from "../lib/editor.js";
import { resultView } from "../lib/results.js";
import { listSchemas, listTables, nameTree } from "../lib/tree.js";
import { awaited, button, choice, emptyState, errorBox, heading, loading } from "../lib/widgets.js";

// The browser keeps this while the tab is open, so it must hold no secret.
function keepDraft(text) {
  sessionStorage.sql = /password|secret|jaas/i.test(text) ? "" : text;
}

const outcomeOf = (result) =>
  result.columns.length
    ? resultView(result, "query")
    : emptyState("CircleCheck", "Done", `It took ${result.milliseconds} ms.`);

export default async function ({ root, params, signal }) {
  const editor = sqlEditor(params.sql ?? sessionStorage.sql ?? "");
  const { input } = editor;
  const schemas = [...new Set(["main.default", ...(await listSchemas(signal))])];
  const context = choice(
    schemas.map((name) => [name, name]),
    sessionStorage.schema,
    {
      "aria-label": "Current schema",
      onchange: () => sessionStorage.setItem("schema", context.value),
    },
  );
  const outcome = h(
    "section",
    { class: "card", "aria-live": "polite" },
    emptyState(
      "SquareTerminal",
      "Rows show here",
      "Ctrl+Enter runs the selection, or else all of the text.",
    ),
  );
  const runButton = button("Run", run, { icon: "Play", kind: "primary" });
  const cancelButton = button("Cancel", () => running?.abort(), { icon: "Square", disabled: true });
  const side = h("div");
  let running = null;

  function insertName({ name }) {
    input.setRangeText(quoteName(name.split(".")), input.selectionStart, input.selectionEnd, "end");
    input.dispatchEvent(new Event("input"));
    input.focus();
  }
  const showTables = () =>
    fill(
      side,
      awaited(async () => nameTree("tables", await listTables(signal), insertName)),
    );

  function setRunning(controller) {
    running = controller;
    runButton.disabled = Boolean(running);
    cancelButton.disabled = !running;
  }

  // Aborting closes the connection, at which the server cancels the query.
  async function run() {
    const sql = input.value.slice(input.selectionStart, input.selectionEnd).trim() || input.value;
    if (running || !sql.trim()) return;
    setRunning(new AbortController());
    fill(outcome, loading("Running"));
    const [catalog, schema] = context.value.split(".");
    try {
      const result = await post(
        "sql",
        { sql, catalog, schema },
        AbortSignal.any([signal, running.signal]),
      );
      fill(outcome, outcomeOf(result));
      if (!result.columns.length) showTables();
    } catch (error) {
      const cancelled = emptyState(
        "CircleMinus",
        "Cancelled",
        "Statements that had finished stay done.",
      );
      fill(outcome, error.name === "AbortError" ? cancelled : errorBox(error));
    }
    setRunning(null);
  }

  input.addEventListener("input", () => keepDraft(input.value));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") running?.abort();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      run();
    }
  });
  const top = heading("SQL", { actions: [context, cancelButton, runButton] });
  root.append(
    h("div", { class: "split" }, side, h("div", { class: "stack" }, top, editor, outcome)),
  );
  showTables();
  input.focus();
}
