import { get } from "../api.js";
import { count } from "../format.js";
import { badge, card, empty, figures, grid, heading, link, refreshed } from "../parts.js";

/** @type {Page} */
export const groups = async (signal, [id]) => [
  heading(id ?? "Groups", "Lag is how many offsets a consumer group has yet to commit."),
  await refreshed(signal, async () => {
    /** @type {Group[]} */
    const all = (await get("/v1/groups", signal)).groups;
    return id === undefined ? [list(all)] : describe(all.find((g) => g.id === id));
  }),
];

/** @param {Group[]} all */
const list = (all) => card("", null, grid(all, [
  ["Group", (g) => link(g.id, "groups", g.id)],
  ["State", (g) => badge(g.state)],
  ["Topics", (g) => [...new Set(g.positions.map((p) => p.topic))].join(", "), "wide"],
  ["Lag", (g) => count(g.lag), "number"],
], empty("No consumer groups", "One appears when its first consumer joins:", "penstock consume TOPIC --group NAME")));

/** @param {Group | undefined} group */
const describe = (group) => !group ? [card("", null, empty("There is no such group", "It has been deleted, or you may not see it."))] : [
  figures({ State: badge(group.state), Lag: count(group.lag), Partitions: count(group.positions.length) }),
  card("", null, grid(group.positions, [
    ["Topic", (p) => link(p.topic, "topics", p.topic), "wide"],
    ["Partition", (p) => String(p.partition), "number"],
    ["Committed", (p) => (p.committed < 0 ? "none" : count(p.committed)), "number"],
    ["End", (p) => count(p.end), "number"],
    ["Lag", (p) => count(p.lag), "number"],
  ], empty("No offsets", "This group has committed none yet."))),
];
