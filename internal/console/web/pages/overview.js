import { get } from "../api.js";
import { legend, lineChart } from "../chart.js";
import { h } from "../dom.js";
import { brief, bytes, clock, count, milliseconds, rate } from "../format.js";
import { card, figures, heading, problem, refreshed } from "../parts.js";

/** The broker keeps no history of sizes and lags, so this is what the console has seen. @type {Overview[]} */
let seen = [];

/**
 * @template {{ time: string }} T
 * @param {string} title
 * @param {T[]} samples
 * @param {Record<string, (sample: T) => number | null>} lines
 * @param {import("../chart.js").Options} options
 */
function chartCard(title, samples, lines, options) {
  const all = Object.entries(lines).map(([name, value]) => ({ name, values: samples.map(value) }));
  return card(title, legend(all), lineChart(title, samples.map(({ time }) => Date.parse(time)), clock, all, options));
}

/** @type {Page} */
export const overview = async (signal) => [
  heading("Overview", "The last five minutes. Latency is this broker's, and the rest is the whole cluster's."),
  await refreshed(signal, async () => {
    /** @type {[Overview, Cluster]} */
    const [now, cluster] = await Promise.all([get("/v1/overview", signal), get("/v1/cluster", signal)]);
    const { samples } = now;
    const last = samples.at(-1);
    seen = [...seen.filter(({ time }) => Date.parse(now.time) - Date.parse(time) < 5 * 60 * 1000), { ...now, samples: [] }];
    return [
      now.catalogBehind && problem("The catalog has lost commits that the store shows. Run `penstock doctor --verify`."),
      figures({
        In: rate(last?.inBytesPerSecond ?? 0),
        Out: rate(last?.outBytesPerSecond ?? 0),
        Acknowledgement: last?.medianMs ? milliseconds(last.medianMs) : "idle",
        "Consumer lag": count(now.lag),
        Stored: bytes(now.logBytes + now.tableBytes),
        "Brokers live": `${cluster.brokers.length} of ${cluster.brokers.length + (cluster.away?.length ?? 0)}`,
      }),
      h("div", { class: "columns" },
        chartCard("Throughput", samples, { In: (s) => s.inBytesPerSecond, Out: (s) => s.outBytesPerSecond }, { spell: rate, base: 1024 }),
        chartCard("Time to acknowledge", samples, { Median: (s) => s.medianMs || null, p99: (s) => s.p99Ms || null }, { spell: milliseconds }),
        chartCard("Consumer lag", seen, { Messages: (s) => s.lag }, { spell: brief }),
        chartCard(now.storeBytes ? `Storage, with ${bytes(now.freeBytes)} free` : "Storage", seen,
          { Topics: (s) => s.logBytes, Tables: (s) => s.tableBytes }, { spell: bytes, base: 1024 })),
    ];
  }),
];
