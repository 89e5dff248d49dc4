// One job: its tasks as of a run, what a task printed, and its runs.
import { get, poll, post } from "../lib/api.js";
import { h, icon, link, region, remember } from "../lib/dom.js";
import { moment, took, words } from "../lib/format.js";
import { stateGraph } from "../lib/graph.js";
import {
  badge,
  button,
  choice,
  confirmed,
  errorBox,
  field,
  heading,
  listTable,
  problemArea,
  toneOf,
} from "../lib/widgets.js";

const TASK_ICONS = { pipeline: "Workflow", sql: "SquareTerminal", condition: "ListChecks" };
const TRIGGERS = { one_time: "By hand", periodic: "Schedule", file_arrival: "File arrival" };

// Those of the job's file, and any other that the run had.
function tasksOf(job, run) {
  const tasks = new Map(job.tasks.map((task) => [task.key, { ...task, attempts: [] }]));
  for (const attempt of run?.attempts ?? []) {
    const key = attempt.task;
    if (!tasks.has(key)) tasks.set(key, { key, kind: "task", depends_on: [], attempts: [] });
    tasks.get(key).attempts.push(attempt);
  }
  return [...tasks.values()];
}

function graphItem({ key, kind, depends_on, attempts }, run) {
  const last = attempts.at(-1);
  const content = [
    h("strong", { title: key }, icon(TASK_ICONS[kind] ?? "FileText"), h("span", {}, key)),
    h(
      "span",
      { class: "line" },
      badge(last?.state ?? (run?.state === "RUNNING" ? "QUEUED" : "NEW")),
    ),
    h(
      "span",
      { class: "line muted" },
      h("span", {}, words(kind), last?.number > 1 && `, attempt ${last.number}`),
      last?.ended && took(last),
    ),
  ];
  return { id: key, label: key, inputs: depends_on, tone: toneOf(last?.state), content };
}

function attemptView({ attempts, attempt, output }, chooseAttempt) {
  if (!attempt) return h("p", { class: "note" }, "A task's output shows here once it has started.");
  const options = attempts.map(({ id, number }) => [String(id), `Attempt ${number}`]);
  const onchange = ({ target }) => chooseAttempt(target.value);
  const failed = toneOf(attempt.state) === "bad";
  return [
    h(
      "div",
      { class: "toolbar" },
      h("h2", {}, attempt.task),
      badge(attempt.state),
      h("span", { class: "muted" }, moment(attempt.started)),
      attempts.length > 1 &&
        choice(options, String(attempt.id), { "aria-label": "Attempt", onchange }),
    ),
    attempt.message &&
      (failed ? errorBox(attempt.message) : h("p", { class: "note" }, attempt.message)),
    output.output &&
      h("pre", { class: "scroller output", tabindex: 0 }, output.truncated && "…", output.output),
  ];
}

const runColumns = (select) => [
  ["Run", (run) => button(`Run ${run.id}`, () => select(run.id), { kind: "plain" })],
  ["Status", (run) => badge(run.state)],
  ["Started", (run) => moment(run.started)],
  ["Took", took, "number"],
  [
    "Trigger",
    (run) => [TRIGGERS[run.trigger] ?? words(run.trigger), run.resumptions > 0 && ", resumed"],
  ],
  [
    "Parameters",
    (run) =>
      Object.entries(run.parameters ?? {})
        .map((pair) => pair.join("="))
        .join(", "),
    "clipped",
  ],
  ["Message", (run) => run.message?.split("\n")[0], "clipped"],
];

// Null if the person thinks better of it.
async function askForParameters(job) {
  const inputs = Object.entries(job.parameters).map(([name, value]) => [
    name,
    h("input", { value }),
  ]);
  const fields = inputs.map(([name, input]) => field(name, input));
  if (inputs.length && !(await confirmed(`Run ${job.name}`, fields, "Run", "primary"))) return null;
  const changed = inputs.filter(([, input]) => input.value !== input.defaultValue);
  return Object.fromEntries(changed.map(([name, input]) => [name, input.value]));
}

function subtitle({ trigger, is_paused, next_run, file }) {
  if (!trigger) return file;
  return [trigger, is_paused ? " · paused" : next_run && ` · next at ${moment(next_run)}`];
}

export default function ({ root, params, signal }) {
  const { id } = params;

  function choose(change) {
    remember("job", Object.assign(params, { attempt: undefined }, change));
    refreshNow();
  }

  async function act(verb, options) {
    const { run } = await post(`job/${verb}`, { id, ...options });
    choose({ run: verb === "resume" ? run : undefined, task: undefined });
  }

  async function runNow(job) {
    const parameters = await askForParameters(job);
    if (parameters) await act("run", { parameters });
  }

  const controls = (job, run) => [
    run?.can_resume &&
      button(`Resume run ${run.id}`, () => act("resume", { run: run.id }), {
        icon: "RefreshCw",
        disabled: job.can_stop,
      }),
    button("Stop", () => act("stop"), { icon: "Square", disabled: !job.can_stop }),
    button("Run now", () => runNow(job), { icon: "Play", kind: "primary", disabled: job.can_stop }),
  ];

  const top = region(
    ({ job, run }) => [
      heading(job.name, {
        above: h("a", { href: link("jobs") }, "Jobs"),
        beside: badge(run?.state ?? "NEW"),
        below: subtitle(job),
        actions: job.is_served
          ? controls(job, run)
          : h("span", { class: "muted" }, "Serve its project to run it from here"),
      }),
      job.fault && errorBox(job.fault, "The job's file is wrong"),
    ],
    { class: "stack" },
  );
  const problem = problemArea();
  const graph = stateGraph("Tasks", (task) => choose({ task }));
  const output = region((shown) => attemptView(shown, (attempt) => choose({ attempt })), {
    class: "card",
  });
  const runList = region(
    ({ runs, shown }) =>
      runs.length
        ? listTable(
            runColumns((run) => choose({ run: run === runs[0].id ? undefined : run })),
            runs,
            (run) => run.id === shown,
          )
        : h("p", { class: "note" }, "No runs yet."),
    { class: "card" },
  );
  const stage = h("section", { class: "card stage low" }, graph);
  const body = h("div", { class: "stack", hidden: true }, stage, output, runList);
  root.append(top, problem, body);

  async function refresh() {
    const { runs, ...job } = await get("job", { id }, signal);
    const run = runs.find((each) => each.id === Number(params.run)) ?? runs[0];
    const tasks = tasksOf(job, run);
    const task =
      tasks.find(({ key }) => key === params.task) ??
      tasks.find(({ attempts }) => ["bad", "busy"].includes(toneOf(attempts.at(-1)?.state))) ??
      tasks.findLast(({ attempts }) => attempts.length);
    const attempts = task?.attempts ?? [];
    const attempt = attempts.find((each) => each.id === Number(params.attempt)) ?? attempts.at(-1);
    const printed =
      attempt && (await get("job/output", { run: run.id, attempt: attempt.id }, signal));
    body.hidden = false;
    top.show({ job, run: run && { id: run.id, state: run.state, can_resume: run.can_resume } });
    graph.show(
      tasks.map((each) => graphItem(each, run)),
      task?.key,
    );
    output.show({ attempts, attempt, output: printed });
    runList.show({ runs, shown: run?.id });
    return job.can_stop || runs[0]?.state === "RUNNING" ? 0.5 : 2;
  }
  const refreshNow = poll(signal, refresh, problem.report);
}
