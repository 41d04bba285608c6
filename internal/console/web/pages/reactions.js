// Jobs and triggers.

import { call, get } from "../api.js";
import { h, show } from "../dom.js";
import { count, moment } from "../format.js";
import { badge, card, empty, grid, heading, link, problem, refreshed } from "../parts.js";

/**
 * @template {Reaction} T
 * @param {AbortSignal} signal
 * @param {"jobs" | "triggers"} kind
 * @param {import("../parts.js").GridColumn<T>[]} columns
 * @param {Child} otherwise
 */
async function listing(signal, kind, columns, otherwise) {
  const outcome = h("div", { role: "status" });
  /** @param {T} r */
  const toggle = (r) => {
    const verb = r.state === "paused" ? "Resume" : "Pause";
    const click = () => call(`/v1/${kind}/${encodeURIComponent(r.name)}/${verb.toLowerCase()}`, { method: "POST" }).then(
      () => show(outcome, `${verb}d ${r.name}.`), (error) => show(outcome, problem(error)));
    return r.state !== "finished" && h("button", { click, "aria-label": `${verb} ${r.name}` }, verb);
  };
  return [await refreshed(signal, async () => [card("", null, grid(/** @type {T[]} */ ((await get(`/v1/${kind}`, signal))[kind]), [
    ["Name", (r) => r.name], ["State", (r) => badge(r.state)], ["Topic", (r) => link(r.topic, "topics", r.topic)], ...columns,
    ["Error", (r) => h("span", { class: "bad" }, r.error), "wide"], ["", toggle],
  ], otherwise))]), outcome];
}

/** @type {Page} */
export const jobs = async (signal) => [
  heading("Jobs", "Each runs a query once for every window of time, and appends the rows to its topic."),
  ...(await listing(signal, "jobs", [
    ["Window", (/** @type {Job} */ j) => (j.every === j.window ? j.window : `${j.window} every ${j.every}`)],
    ["Next ends", (j) => moment(j.next)],
    ["Windows", (j) => count(j.windows), "number"],
    ["Rows", (j) => count(j.rows), "number"],
    ["Query", (j) => link("Open", "sql", j.sql)],
  ], empty("No jobs", "You see your own, and an administrator sees all. This makes one:", "penstock job create NAME --window 5m --to TOPIC 'SELECT ...'"))),
];

/** @type {Page} */
export const triggers = async (signal) => {
  const top = heading("Triggers", "Each delivers its topic's events to an HTTP function.");
  /** @type {Session} */
  const session = await get("/v1/session", signal);
  if (!session.administrator) return [top, card("", null, empty("Triggers are for administrators", "Seeing them takes Alter on the cluster."))];
  return [top, ...(await listing(signal, "triggers", [
    ["Target", (/** @type {Trigger} */ t) => h("code", { class: "cell" }, t.url.split("?")[0])],
    ["Lag", (t) => count(t.lag), "number"],
    ["Delivered", (t) => count(t.delivered), "number"],
    ["Dead letters", (t) => count(t.deadLettered), "number"],
  ], empty("No triggers", "Allow a target with the broker's --trigger-allow, and then:", "penstock trigger create NAME --topic TOPIC --url URL")))];
};
