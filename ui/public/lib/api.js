// Calls to the server, and repeating them while a page is in view.
import { queryString } from "./dom.js";

// Carries the server's code, place and hint.
export const failure = (error) => Object.assign(new Error(error.message), error);

async function call(path, options) {
  const response = await fetch(`/api/${path}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.status === 401) location.replace(`/sign-in${location.hash}`);
  const reply = await response.json();
  if (!response.ok) throw failure(reply.error);
  return reply;
}

export const get = (path, params = {}, signal) => call(path + queryString(params), { signal });

export const post = (path, body = {}, signal) =>
  call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal,
  });

// Names and values go in `parameters`, never into the text. Aborting cancels the query.
export const query = (sql, parameters, signal) => post("sql", { sql, parameters }, signal);

// The rows as objects.
export async function records(sql, parameters, signal) {
  const { columns, rows, truncated } = await query(sql, parameters, signal);
  if (truncated) throw new Error(`There are more than ${rows.length} to show. Query them in SQL.`);
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])));
}

export const quoteName = (parts) =>
  parts
    .map((part) => (/^[a-z_]\w*$/i.test(part) ? part : `\`${part.replaceAll("`", "``")}\``))
    .join(".");

// Runs `refresh` now, and again after each pause that it gives in seconds, until the signal aborts.
// It rests while the tab is hidden. `report` hears of each round's error, or null. The function that
// comes back starts a round at once.
export function poll(signal, refresh, report) {
  const RETRY_SECONDS = 3;
  let timer;
  let running = false;
  let wanted = false;
  async function round() {
    clearTimeout(timer);
    wanted = running;
    if (running || signal.aborted) return;
    running = true;
    let seconds = RETRY_SECONDS;
    try {
      seconds = await refresh();
      report(null);
    } catch (error) {
      if (!signal.aborted) report(error);
    }
    running = false;
    if (wanted) round();
    else if (seconds) timer = setTimeout(() => document.hidden || round(), seconds * 1000);
  }
  document.addEventListener("visibilitychange", () => document.hidden || round(), { signal });
  round();
  return round;
}
