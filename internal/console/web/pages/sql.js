import { call, query } from "../api.js";
import { barChart, legend, lineChart } from "../chart.js";
import { h, show } from "../dom.js";
import { editor } from "../editor.js";
import { brief, count, milliseconds, moment } from "../format.js";
import { card, empty, heading, isNumber, problem, resultGrid } from "../parts.js";

const [maxRows, maxBars, maxSeries] = [1000, 60, 4];
const draftKey = "penstock.sql";

/**
 * Draws the columns of numbers against the first column: as lines if that is a time, and otherwise as bars.
 * @param {Result} result
 */
function chart({ columns, rows }) {
  const isTime = /^(TIMESTAMP|DATE)/.test(columns[0].type);
  /** @param {(string | null)[]} row */
  const timeOf = (row) => Date.parse(row[0] ?? "");
  const drawn = isTime ? rows.filter((row) => !Number.isNaN(timeOf(row))).sort((a, b) => timeOf(a) - timeOf(b)) : rows.slice(0, maxBars);
  const all = columns.flatMap((column, i) => (i > 0 && isNumber(column)
    ? [{ name: column.name, values: drawn.map((row) => (Number.isFinite(Number(row[i] ?? NaN)) ? Number(row[i]) : null)) }] : [])).slice(0, maxSeries);
  if (all.length === 0 || drawn.length < 2) return null;
  const [title, options] = [`By ${columns[0].name}${drawn.length < rows.length ? `, for ${drawn.length} of the rows` : ""}`, { spell: brief, width: 1100 }];
  return card(title, legend(all),
    isTime ? lineChart(title, drawn.map(timeOf), moment, all, options) : barChart(title, drawn.map((row) => row[0] ?? "NULL"), all, options));
}

/**
 * Runs a query again for all its rows. GET refuses a statement that would change anything.
 * @param {string} text
 * @param {AbortSignal} signal
 */
async function download(text, signal) {
  const response = await call(`/v1/sql?${new URLSearchParams({ format: "spreadsheet", q: text })}`, { signal });
  const url = URL.createObjectURL(await response.blob());
  h("a", { href: url, download: "result.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60 * 1000);
}

/** A statement in the address is only put in the box, since anyone can write a link. @type {Page} */
export const sql = async (signal, [given]) => {
  const output = h("div", { class: "stack" }, card("", null, empty("No result yet", "Ctrl+Enter runs the statement, and Tab takes a completion. Try:", "SHOW TABLES")));
  const status = h("span", { class: "quiet", role: "status" });
  const cancel = h("button", { disabled: true, click: () => running.abort() }, "Cancel");
  const { element, box } = editor(signal, given ?? sessionStorage.getItem(draftKey) ?? "", run);
  let running = new AbortController();
  box.autofocus = true;
  signal.addEventListener("abort", () => sessionStorage.setItem(draftKey, box.value));

  async function run() {
    if (!cancel.disabled) return;
    const [text, began] = [box.value, performance.now()];
    running = new AbortController();
    cancel.disabled = false;
    show(status, "Running…");
    try {
      const result = await query(text, maxRows, AbortSignal.any([signal, running.signal]));
      const save = h("button", { click: () => download(text, signal).catch((error) => output.prepend(problem(error))) }, "Download CSV");
      show(status, `${result.more ? "The first " : ""}${count(result.rows.length)} ${result.rows.length === 1 ? "row" : "rows"} in ${milliseconds(performance.now() - began)}`);
      show(output, chart(result), card("Result", save, resultGrid(result, empty("No rows", "The query ran, and nothing matched."))));
    } catch (error) {
      show(status, running.signal.aborted && "Cancelled");
      show(output, !running.signal.aborted && problem(error));
    }
    cancel.disabled = true;
  }

  const controls = h("div", { class: "row" }, h("button", { class: "primary", click: run }, "Run"), cancel, status);
  return [heading("SQL", "Every acknowledged message is here. The dialect is DuckDB's."), card("", null, h("div", { class: "stack" }, element, controls)), output];
};
