// Reading and sending one topic's messages.

import { Refusal, call, lines, parseExactly } from "../api.js";
import { h, show } from "../dom.js";
import { moment } from "../format.js";
import { card, empty, field, form, grid, gridRows, problem } from "../parts.js";

const pageSize = 50;
const maxTailed = 200;
/** With more partitions than this, one is read at a time. */
const maxTogether = 32;

/** @type {(text?: string, base64?: string) => string | null} */
const textOf = (text, base64) => text ?? (base64 === undefined ? null : `base64:${base64}`);

/** @param {string} text */
function indented(text) {
  try {
    return JSON.stringify(parseExactly(text), null, 2);
  } catch {
    return text;
  }
}

/** @param {Message} m */
function value(m) {
  const text = m.decoded === undefined ? textOf(m.value, m.valueBase64) : JSON.stringify(m.decoded);
  const headers = (m.headers ?? []).map((each) => `${each.key}: ${textOf(each.value, each.valueBase64)}`);
  /** @type {HTMLElement} */
  const whole = h("details", { toggle: () => whole.children.length === 1 && whole.append(h("pre", {}, [...headers, indented(text ?? "null")].join("\n"))) },
    h("summary", { class: "mono" },
      m.decoded !== undefined && h("span", { class: "badge good" }, "decoded"),
      m.decodeError && h("span", { class: "badge bad" }, m.decodeError),
      text === null ? h("span", { class: "quiet" }, "null") : ` ${text.slice(0, 400)}`));
  return whole;
}

/** @type {import("../parts.js").GridColumn<Message>[]} */
const columns = [
  ["Time", (m) => m.timestamp && moment(m.timestamp)],
  ["Partition", (m) => String(m.partition), "number"],
  ["Offset", (m) => JSON.stringify(m.offset), "number"],
  ["Key", (m) => h("span", { class: "cell mono" }, textOf(m.key, m.keyBase64)?.slice(0, 40))],
  ["Value", value, "wide"],
];

/** @type {(topic: Topic, any: string | null) => HTMLSelectElement} */
const partitionChoice = (topic, any) =>
  h("select", { name: "partition" }, any && h("option", { value: "" }, any), ...topic.bounds.map((_, index) => h("option", {}, String(index))));

/** @param {Topic} topic */
const pathOf = (topic) => `/v1/topics/${encodeURIComponent(topic.name)}`;

/**
 * Returns the messages nearest to a position, in some partitions.
 * @param {Topic} topic
 * @param {string[]} partitions
 * @param {string} from
 * @param {AbortSignal} signal
 */
async function read(topic, partitions, from, signal) {
  const asked = new URLSearchParams({ from, limit: String(pageSize), decode: "true" });
  /** @type {Message[][]} */
  const each = await Promise.all(partitions.map((partition) => call(`${pathOf(topic)}/partitions/${partition}/records?${asked}`, { signal }).then(
    async (response) => parseExactly(await response.text()).records,
    (error) => (error.status === 416 && partitions.length > 1 ? [] : Promise.reject(error)))));
  const merged = each.length === 1 ? each[0] : each.flat().sort((a, b) => Date.parse(a.timestamp ?? "1970") - Date.parse(b.timestamp ?? "1970"));
  return (from.startsWith("-") ? merged.reverse() : merged).slice(0, pageSize);
}

/**
 * Passes on each new message until the signal ends.
 * @param {Topic} topic
 * @param {string} partition
 * @param {AbortSignal} signal
 * @param {(message: Message) => void} take
 */
async function tail(topic, partition, signal, take) {
  const asked = new URLSearchParams({ partition, decode: "true" });
  for await (const line of lines(await call(`${pathOf(topic)}/events?${asked}`, { signal }))) {
    const data = line.startsWith("data: ") && parseExactly(line.slice("data: ".length));
    if (data.error) throw new Refusal(200, data.error);
    if (data) take(data);
  }
  throw new Refusal(0, "The broker has ended the tail.");
}

/** @type {(signal: AbortSignal, topic: Topic) => Promise<HTMLElement>} */
export async function browser(signal, topic) {
  const partition = partitionChoice(topic, topic.partitions <= maxTogether ? "All" : null);
  const offset = h("input", { name: "offset", type: "number", min: 0, placeholder: "0", "aria-label": "Offset", hidden: true });
  const time = h("input", { name: "time", type: "datetime-local", step: 1, "aria-label": "Time", hidden: true });
  /** @type {Record<string, () => string>} */
  const positions = { Newest: () => `-${pageSize}`, Oldest: () => "start", Offset: () => offset.value || "0", Time: () => new Date(time.value || Date.now()).toISOString() };
  const from = h("select", { name: "from" }, ...Object.keys(positions).map((name) => h("option", {}, name)));
  /** @type {HTMLElement} */
  const follow = h("button", { type: "button", "aria-pressed": "false", click: () => load(follow.ariaPressed !== "true") }, "Live tail");
  const found = h("div", { class: "stack" });
  let reading = new AbortController();

  async function load(tailing = false) {
    reading.abort();
    const current = AbortSignal.any([signal, (reading = new AbortController()).signal]);
    follow.ariaPressed = String(tailing);
    [offset.hidden, time.hidden] = [from.value !== "Offset", from.value !== "Time"];
    try {
      const partitions = partition.value ? [partition.value] : topic.bounds.map((_, index) => String(index));
      const messages = await read(topic, partitions, positions[tailing ? "Newest" : from.value](), current);
      show(found, grid(messages, columns, !tailing && empty("No messages here", "Try another position, send one, or wait for some with the live tail.")));
      const body = found.querySelector("tbody");
      if (!tailing || !body) return;
      await tail(topic, partition.value, current, (message) => {
        body.prepend(...gridRows([message], columns));
        body.children[maxTailed]?.remove();
      });
    } catch (error) {
      if (current.aborted) return;
      follow.ariaPressed = "false";
      show(found, problem(error), tailing && found.lastElementChild);
    }
  }

  await load();
  const controls = h("form", { class: "row", change: () => load(), submit: (/** @type {Event} */ event) => (event.preventDefault(), load()) },
    field("Partition", partition), field("From", from), offset, time, h("button", {}, "Read"), follow);
  return card("", null, h("div", { class: "stack" }, controls, found));
}

/** @param {Topic} topic */
export function sender(topic) {
  const [partition, key] = [partitionChoice(topic, "By its key"), h("input", { name: "key" })];
  const body = h("textarea", { name: "value", rows: 7, spellcheck: "false", placeholder: '{"hello": "world"}' });
  const send = async () => {
    const route = `/${encodeURIComponent(topic.name)}${partition.value && `/partitions/${partition.value}`}/messages`;
    const batch = [{ Body: body.value, BrokerProperties: { PartitionKey: key.value || null } }];
    await call(route, { method: "POST", body: JSON.stringify(batch), headers: { "Content-Type": "application/vnd.microsoft.servicebus.json" } });
    return h("span", { class: "good" }, "Sent, and stored.");
  };
  return card("", null, form(send,
    h("div", { class: "row" }, field("Key (optional)", key), field("Partition", partition)), field("Value", body), h("div", {}, h("button", { class: "primary" }, "Send"))));
}
