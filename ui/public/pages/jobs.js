// The list of jobs.
import { get, poll } from "../lib/api.js";
import { h, link, region } from "../lib/dom.js";
import { moment, took } from "../lib/format.js";
import { badge, emptyState, heading, listTable, problemArea, runStrip } from "../lib/widgets.js";

const COLUMNS = [
  [
    "Job",
    ({ id, name, file }) => [h("a", { href: link("job", { id }) }, name), h("small", {}, file)],
  ],
  ["Status", ({ runs, fault }) => badge(fault ? "ERROR" : (runs[0]?.state ?? "NEW"))],
  ["Recent runs", ({ runs }) => runStrip(runs)],
  ["Last run", ({ runs }) => moment(runs[0]?.started)],
  ["Took", ({ runs }) => took(runs[0] ?? {}), "number"],
  [
    "Trigger",
    (job) => [
      job.trigger ?? "By hand",
      h("small", {}, job.is_paused ? "Paused" : job.next_run && `Next: ${moment(job.next_run)}`),
    ],
  ],
];

const draw = (jobs) =>
  jobs.length
    ? listTable(COLUMNS, jobs)
    : emptyState(
        "ListChecks",
        "No jobs yet",
        "Put a ",
        h("code", {}, "job.yml"),
        " in a project that is served. It runs pipelines, notebooks and SQL in order.",
      );

export default function ({ root, signal }) {
  const problem = problemArea();
  const list = region(draw, { class: "card" });
  root.append(heading("Jobs"), problem, list);
  async function refresh() {
    list.show((await get("jobs", {}, signal)).jobs);
    return 2;
  }
  poll(signal, refresh, problem.report);
}
