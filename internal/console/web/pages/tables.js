import { get, query } from "../api.js";
import { h } from "../dom.js";
import { bytes, count } from "../format.js";
import { badge, card, empty, figures, grid, heading, link, problem, refreshed, resultGrid, tabs } from "../parts.js";

const shownRows = 100;

/** @type {Page} */
export const tables = async (signal, [name, section = "columns"]) => {
  if (!name) return [heading("Tables"), await refreshed(signal, async () => [list((await get("/v1/tables", signal)).tables)])];
  /** @type {Table} */
  const table = await get(`/v1/tables/${encodeURIComponent(name)}`, signal);
  const quoted = `"${name}"`;
  /** @type {(sql: string, otherwise: Child) => Promise<Child>} */
  const rows = (sql, otherwise) => query(`${sql} LIMIT ${shownRows}`, shownRows, signal).then((result) => resultGrid(result, otherwise), problem);
  /** @type {Map<string, () => Child | Promise<Child>>} */
  const sections = new Map(Object.entries({
    columns: () => schema(table),
    rows: () => rows(`FROM ${quoted}`, empty("No rows", "Each message of its topic will be one.")),
    misfits: () => rows(`SELECT _timestamp, _partition, _offset, _error, _extra FROM ${quoted} WHERE _error IS NOT NULL ORDER BY _timestamp DESC`,
      empty("No misfits", "A message that does not fit the columns is kept, and shown here with the reason.")),
  }));
  const traits = [table.latest && "the latest row of each key", table.sortBy && `sorted by ${table.sortBy.join(", ")}`, table.partitionBy && `partitioned by ${table.partitionBy.join(", ")}`];
  return [
    heading(name, h("span", {}, `From the ${table.format} of `, link(table.topic, "topics", table.topic), ...traits.map((trait) => trait && `, ${trait}`), ". ",
      link("Query it in SQL", "sql", `FROM ${quoted}\nLIMIT ${shownRows}`))),
    table.error && problem(table.error),
    figures({ State: badge(table.state), Rows: count(table.rows), Misfits: count(table.misfits), Files: bytes(table.bytes), "Rows in the tail": count(table.tailRows) }),
    tabs([...sections.keys()], section, "tables", name),
    card("", null, await sections.get(section)?.()),
  ];
};

/** @param {Table[]} all */
const list = (all) => card("", null, grid(all, [
  ["Table", (t) => link(t.name, "tables", t.name)],
  ["State", (t) => badge(t.state)],
  ["Topic", (t) => t.topic, "wide"],
  ["Rows", (t) => count(t.rows), "number"],
  ["Misfits in files", (t) => (t.misfits ? link(count(t.misfits), "tables", t.name, "misfits") : "0"), "number"],
  ["Files", (t) => bytes(t.bytes), "number"],
], empty("No tables", "A topic of JSON, Avro or Protobuf can have one:", "penstock topic alter TOPIC -c table.format=json")));

/** @param {Table} table */
const schema = (table) => grid(table.columns, [
  ["Column", (c) => h("code", {}, c.name)],
  ["Type", (c) => h("code", { class: "cell" }, c.type + (c.required ? " NOT NULL" : ""))],
  ["Where a message has it", (c) => h("code", { class: "quiet" }, c.path), "wide"],
]);
