import { get } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, milliseconds, rate } from "../format.js";
import { badge, card, grid, heading, refreshed } from "../parts.js";

/** @type {Page} */
export const brokers = async (signal) => [
  heading("Brokers", "Any of them can serve any partition, and none holds data of its own."),
  await refreshed(signal, async () => {
    /** @type {Cluster} */
    const cluster = await get("/v1/cluster", signal);
    return [card(`Cluster ${cluster.id}`, null, grid([...cluster.brokers, ...(cluster.away ?? [])].sort((a, b) => a.id - b.id), [
      ["Broker", (b) => String(b.id) + (b.rack ? ` in ${b.rack}` : "")],
      ["State", (b) => badge(b.state)],
      ["Kafka", (b) => h("code", {}, b.kafka)],
      ["Version", (b) => b.version, "wide"],
      ["Connections", (b) => count(b.connections), "number"],
      ["In", (b) => rate(b.inBytesPerSecond), "number"],
      ["Out", (b) => rate(b.outBytesPerSecond), "number"],
      ["Table tails", (b) => bytes(b.tailBytes), "number"],
      ["Upkeep lag", (b) => milliseconds(b.upkeepLagMs), "number"],
    ]))];
  }),
];
