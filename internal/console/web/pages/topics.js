import { get } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, sqlName } from "../format.js";
import { card, empty, figures, grid, heading, link, refreshed, tabs } from "../parts.js";
import { browser, sender } from "./messages.js";

/** @type {Page} */
export const topics = async (signal, [name, section = "messages"]) => {
  if (!name) return [heading("Topics"), await refreshed(signal, async () => [list((await get("/v1/topics", signal)).topics)])];
  /** @returns {Promise<Topic>} */
  const load = () => get(`/v1/topics/${encodeURIComponent(name)}`, signal);
  const topic = await load();
  /** @type {Map<string, () => Child | Promise<Child>>} */
  const sections = new Map(Object.entries({
    messages: () => browser(signal, topic),
    send: () => sender(topic),
    partitions: () => refreshed(signal, async () => [partitions(await load())]),
    configs: () => configs(topic),
  }));
  return [
    heading(name, link("Query it in SQL", "sql", `FROM topics.${sqlName(name)}\nORDER BY _timestamp DESC\nLIMIT 100`)),
    await refreshed(signal, async () => {
      const now = await load();
      return [figures({ Messages: count(now.messages), Stored: bytes(now.bytes), Partitions: count(now.partitions) })];
    }),
    tabs([...sections.keys()], section, "topics", name),
    await sections.get(section)?.(),
  ];
};

/** @param {Topic[]} all */
const list = (all) => card("", null, grid(all, [
  ["Topic", (t) => link(t.name, "topics", t.name), "wide"],
  ["Partitions", (t) => count(t.partitions), "number"],
  ["Messages", (t) => count(t.messages), "number"],
  ["Stored", (t) => bytes(t.bytes), "number"],
], empty("No topics", "There are none yet, or none that you may see. This makes one:", `echo '{"hello": "world"}' | penstock produce events`)));

/** @param {Topic} topic */
const partitions = ({ bounds }) => card("", null, grid(bounds, [
  ["Partition", (_, index) => String(index), "wide"],
  ["First offset", (p) => count(p.start), "number"],
  ["Next offset", (p) => count(p.end), "number"],
  ["Stored", (p) => bytes(p.bytes), "number"],
]));

/** @param {Topic} topic */
const configs = (topic) => card("", null, grid((topic.configs ?? []).sort((a, b) => Number(b.set) - Number(a.set)), [
  ["Config", (c) => h("code", {}, c.name)],
  ["Value", (c) => h("code", { class: !c.set && "quiet" }, c.value)],
  ["Source", (c) => h("span", { class: `badge ${c.set ? "good" : ""}` }, c.set ? "set" : "default")],
  ["Effect", (c) => c.effect || "It is only recorded.", "wide"],
], empty("The configs are hidden", "Seeing them takes DescribeConfigs on this topic.")));
