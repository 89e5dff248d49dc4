// One pipeline: its graph as of a run, the details of a table, its runs and its events.
import { get, poll, post } from "../lib/api.js";
import { h, link, region, remember } from "../lib/dom.js";
import { eventLog } from "../lib/events.js";
import { counted, grouped, moment, passRate, took, words } from "../lib/format.js";
import { stateGraph } from "../lib/graph.js";
import { kindIcon } from "../lib/kinds.js";
import {
  badge,
  button,
  confirmed,
  emptyState,
  errorBox,
  facts,
  heading,
  linkButton,
  listTable,
  loading,
  problemArea,
  tabs,
  toneOf,
} from "../lib/widgets.js";

// A table shows the first of these that any of its flows has.
const STATES = "FAILED RUNNING SKIPPED QUEUED STOPPED COMPLETED IDLE EXCLUDED".split(" ");

const sum = (items, key) => items.reduce((total, item) => total + (item?.[key] ?? 0), 0);

const flowsOf = (flows, dataset) =>
  Object.values(flows ?? {}).filter((flow) => flow.dataset === dataset.name);

function expectationsOf(dataset, flows) {
  const counts = flows.map((flow) => new Map(Object.entries(flow.expectations ?? {})));
  const names = [...Object.keys(dataset.expectations), ...counts.flatMap((map) => [...map.keys()])];
  return [...new Set(names)].map((name) => {
    const rules = counts.map((map) => map.get(name));
    return {
      ...dataset.expectations[name],
      name,
      passed: sum(rules, "passed"),
      failed: sum(rules, "failed"),
    };
  });
}

const checkedAny = (rules) => rules.some((rule) => rule.passed + rule.failed);

// Where the run checked no rows, the pass rates are those of all runs.
function tablesOf({ datasets, update, totals }) {
  return datasets.map((dataset) => {
    const flows = flowsOf(update?.flows, dataset);
    const ofRun = expectationsOf(dataset, flows);
    return {
      ...dataset,
      flows,
      state: STATES.find((state) => flows.some((flow) => flow.status === state)),
      written: sum(flows, "rows"),
      rules: checkedAny(ofRun) ? ofRun : expectationsOf(dataset, flowsOf(totals, dataset)),
      rulesAreOfRun: checkedAny(ofRun),
    };
  });
}

const share = ({ passed, failed }) => passed / (passed + failed);

const worstRule = ({ rules }) =>
  rules.filter((rule) => rule.passed + rule.failed).sort((a, b) => share(a) - share(b))[0];

const isView = (table) => /^(temporary )?view$/.test(table.kind);

const stateBadge = (table) =>
  isView(table) ? h("span", { class: "muted" }, words(table.kind)) : badge(table.state ?? "NEW");

function meter(rule) {
  const width = `${(share(rule) || 0) * 100}%`;
  return h("span", { class: rule.failed ? "meter short" : "meter" }, h("i", { style: { width } }));
}

function graphItem(table) {
  const rule = worstRule(table);
  const content = [
    h("strong", { title: table.name }, kindIcon(table.kind), h("span", {}, table.label)),
    h(
      "span",
      { class: "line" },
      stateBadge(table),
      table.written > 0 && h("span", { class: "muted" }, `+${grouped(table.written)}`),
    ),
    h(
      "span",
      { class: "line" },
      h("span", {}, table.rows != null && counted(table.rows, "row")),
      rule && h("span", { class: rule.failed ? "warn" : "good" }, `${passRate(rule)} pass`),
    ),
    rule && meter(rule),
  ];
  return {
    id: table.name,
    label: table.label,
    inputs: table.inputs,
    tone: toneOf(table.state),
    content,
  };
}

const ruleView = (rule) =>
  h(
    "div",
    { class: "rule" },
    h("div", { class: "line" }, h("strong", {}, rule.name), passRate(rule)),
    meter(rule),
    rule.condition && h("code", {}, rule.condition),
    h(
      "small",
      {},
      `${grouped(rule.passed)} passed, ${grouped(rule.failed)} failed`,
      rule.action && ` · ${rule.action}`,
    ),
  );

function tableDetails(table, refreshButton) {
  const inCatalog = (tab) => link("catalog", { table: table.name, tab });
  const count = (key) => sum(table.flows, key) > 0 && grouped(sum(table.flows, key));
  return [
    h("h2", {}, kindIcon(table.kind), table.label),
    table.comment && h("p", { class: "muted" }, table.comment),
    table.flows.map((flow) => flow.error && errorBox(flow.error)),
    facts([
      ["Status", table.state && badge(table.state)],
      ["Kind", words(table.kind)],
      ["Rows", table.rows != null && grouped(table.rows)],
      ["Written", table.state && grouped(table.written)],
      ["Deleted", count("deleted")],
      ["Dropped", count("dropped")],
      ["Took", table.flows.length === 1 && table.flows[0].ended && took(table.flows[0])],
      ...table.flows.map((flow) => [
        "Refresh",
        flow.strategy && `${flow.strategy}: ${flow.reason}`,
      ]),
    ]),
    table.rules.length > 0 &&
      h("h3", {}, table.rulesAreOfRun ? "Expectations" : "Expectations, all runs"),
    table.rules.map(ruleView),
    h(
      "div",
      { class: "actions" },
      table.is_published && linkButton("Open in catalog", inCatalog(), "Database"),
      table.is_published &&
        table.rules.some((rule) => rule.failed && rule.action !== "warn") &&
        linkButton("Rejected rows", inCatalog("Rejected rows"), "Ban"),
      !isView(table) && refreshButton,
    ),
  ];
}

const tableColumns = (select) => [
  ["Table", (table) => button(table.label, () => select(table.name), { kind: "plain" })],
  ["Kind", (table) => words(table.kind)],
  ["Status", (table) => !isView(table) && stateBadge(table)],
  ["Rows", (table) => grouped(table.rows ?? "–"), "number"],
  ["Written", (table) => (table.state ? grouped(table.written) : "–"), "number"],
  ["Dropped", (table) => (table.state ? grouped(sum(table.flows, "dropped")) : "–"), "number"],
  ["Pass rate", (table) => (worstRule(table) ? passRate(worstRule(table)) : "–"), "number"],
];

const runColumns = (select) => [
  ["Started", (run) => button(moment(run.started), () => select(run.id), { kind: "plain" })],
  ["Status", (run) => badge(run.state)],
  ["Took", took, "number"],
  ["Rows written", (run) => grouped(run.rows), "number"],
  ["Id", (run) => h("code", {}, run.id.slice(0, 8))],
  ["Error", (run) => run.error?.split("\n")[0], "clipped"],
];

const isBusy = ({ state }) => ["RUNNING", "STOPPING", "RESTARTING"].includes(state);

function subtitle({ update, state, continuous, restart_at }, isLatest) {
  if (state === "RESTARTING") return `It failed, and starts again at ${moment(restart_at)}`;
  if (!update) return "Start it, and its tables fill in here";
  return [
    `${isLatest ? "Latest run" : "An earlier run"}, ${moment(update.started)}`,
    update.ended && took(update),
    `${counted(update.rows, "row")} written`,
    continuous && "continuous",
  ]
    .filter(Boolean)
    .join(" · ");
}

function problemsOf({ fault, start_error, update }, tables) {
  if (fault) return [["The pipeline's files cannot be read", fault]];
  if (start_error) return [["The pipeline could not start", start_error]];
  const failed = tables.flatMap((table) =>
    table.flows.filter((flow) => flow.error).map((flow) => [`${table.label} failed`, flow.error]),
  );
  return failed.length || !update?.error ? failed : [["The run failed", update.error]];
}

export default function ({ root, params, signal }) {
  const { id } = params;
  let pipeline;

  async function act(verb, options) {
    await post(`pipeline/${verb}`, { id, ...options });
    choose({ update: undefined });
  }

  async function fullRefresh(table) {
    const force = h("input", { type: "checkbox" });
    const warning = h(
      "div",
      {},
      h(
        "p",
        {},
        table ? "The table is" : "Every table is",
        " rebuilt from what its inputs hold now. If some are gone, such as deleted files",
        " or expired Kafka records, the update is refused.",
      ),
      h("label", {}, force, " Rebuild even then, and lose the rows that they gave"),
    );
    const title = `Rebuild ${table?.label ?? pipeline.name}?`;
    if (await confirmed(title, warning, "Run full refresh")) {
      const tables = table ? { full_refresh: [table.name] } : { full_refresh_all: true };
      await act("start", { ...tables, force: force.checked });
    }
  }

  function choose(change) {
    remember("pipeline", Object.assign(params, change));
    if (pipeline) draw();
    if ("update" in change) refreshNow();
  }
  const selectTable = (name) => choose({ table: name === params.table ? undefined : name });

  function controls({ is_served, can_stop, state }) {
    if (!is_served) return h("span", { class: "muted" }, "Serve its project to run it from here");
    const disabled = isBusy({ state });
    const elsewhere = state === "RUNNING" && !can_stop;
    return [
      button("Full refresh", () => fullRefresh(), { icon: "RefreshCw", disabled }),
      button("Stop", () => act("stop"), {
        icon: "Square",
        disabled: !can_stop,
        title: elsewhere && "A job or a command started this run; stop it there",
      }),
      button("Start", () => act("start"), { icon: "Play", kind: "primary", disabled }),
    ];
  }

  const top = region((head) =>
    heading(head.name, {
      above: h("a", { href: link("pipelines") }, "Pipelines"),
      beside: badge(head.isLatest ? head.state : head.shownState),
      below: [
        head.subtitle,
        !head.isLatest &&
          button("Show the latest", () => choose({ update: undefined }), { kind: "plain" }),
      ],
      actions: controls(head),
    }),
  );
  const problem = problemArea();
  const failures = region((all) => all.map(([title, text]) => errorBox(text, title)), {
    class: "stack",
  });
  const graph = stateGraph("Tables", selectTable);
  const nothing = emptyState(
    "Workflow",
    "No tables to show",
    "They appear once the pipeline can be read.",
  );
  const reading = loading("Reading the pipeline's files");
  const details = region(
    ({ table, canRun }) =>
      table &&
      tableDetails(
        table,
        canRun && button("Rebuild this table", () => fullRefresh(table), { icon: "RefreshCw" }),
      ),
    { class: "details" },
  );
  const tableList = region((tables) => listTable(tableColumns(selectTable), tables));
  const runList = region(({ updates, shown }) =>
    updates.length
      ? listTable(
          runColumns((update) => choose({ update: update === updates[0].id ? undefined : update })),
          updates,
          (run) => run.id === shown,
        )
      : h("p", { class: "note" }, "No runs yet."),
  );
  const events = eventLog(id, signal);
  const body = h(
    "div",
    { class: "stack", hidden: true },
    failures,
    h("section", { class: "card stage" }, graph, reading, nothing, details),
    tabs(
      { Tables: () => tableList, Runs: () => runList, "Event log": () => events },
      params.tab,
      (tab) => choose({ tab }),
    ),
  );
  root.append(top, problem, body);

  function draw() {
    const { name, state, is_served, can_stop, update, updates } = pipeline;
    const tables = tablesOf(pipeline);
    const isLatest = update?.id === updates[0]?.id;
    const shownState = update?.state;
    top.show({
      name,
      state,
      is_served,
      can_stop,
      isLatest,
      shownState,
      subtitle: subtitle(pipeline, isLatest),
    });
    failures.show(problemsOf(pipeline, tables));
    body.hidden = false;
    graph.hidden = !tables.length;
    reading.hidden = !graph.hidden || !pipeline.is_being_read;
    nothing.hidden = !graph.hidden || pipeline.is_being_read;
    details.show({
      table: tables.find((table) => table.name === params.table),
      canRun: is_served && !isBusy(pipeline),
    });
    graph.show(tables.map(graphItem), params.table);
    tableList.show(tables);
    runList.show({ updates: updates.map((run) => ({ ...run, heard: null })), shown: update?.id });
    if (events.isConnected) events.show(update);
  }

  async function refresh() {
    pipeline = await get("pipeline", { id, update: params.update }, signal);
    draw();
    return isBusy(pipeline) || pipeline.is_being_read ? 0.5 : 1.5;
  }
  const refreshNow = poll(signal, refresh, problem.report);
}
