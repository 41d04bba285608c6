// The parts that pages are made of.

import { h, live } from "./dom.js";

/** @type {(title: string, about?: Child) => HTMLElement} */
export const heading = (title, about) => h("header", {}, h("h1", {}, title), about && h("p", {}, about));

/** @type {(title: string, aside: Child, ...children: Child[]) => HTMLElement} */
export const card = (title, aside, ...children) => h("section", { class: "card" }, title && h("header", {}, h("h2", {}, title), aside), ...children);

/** @param {Record<string, Child>} all */
export const figures = (all) =>
  h("dl", { class: "figures" }, ...Object.entries(all).map(([name, value]) => h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, value))));

/** @type {(what: string, advice: string, command?: string) => HTMLElement} */
export const empty = (what, advice, command) => h("div", { class: "empty" }, h("strong", {}, what), h("div", {}, advice), command && h("code", {}, command));

/** @param {unknown} error */
export const problem = (error) => h("p", { class: "problem", role: "alert" }, error instanceof Error ? error.message : String(error));

/** @type {(signal: AbortSignal, draw: () => Promise<Child[]>) => Promise<HTMLElement>} */
export const refreshed = (signal, draw) => live(signal, draw, problem);

/** @type {Record<string, string>} */
const tones = { live: "good", running: "good", stable: "good", failing: "bad", silent: "bad", empty: "", finished: "" };

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${tones[state.toLowerCase()] ?? "wary"}` }, state.toLowerCase());

/** @param {string[]} path */
export const address = (...path) => `#/${path.map(encodeURIComponent).join("/")}`;

/** @type {(text: string, ...path: string[]) => HTMLElement} */
export const link = (text, ...path) => h("a", { href: address(...path) }, text);

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const field = (label, control) => h("label", {}, label, control);

/** @type {(names: string[], current: string, ...base: string[]) => HTMLElement} */
export const tabs = (names, current, ...base) =>
  h("nav", { class: "tabs", "aria-label": "Sections" }, ...names.map((name) =>
    h("a", { href: address(...base, name), "aria-current": name === current && "page" }, name[0].toUpperCase() + name.slice(1))));

/**
 * @template T
 * @typedef {[title: string, cell: (item: T, index: number) => Child, kind?: "number" | "wide"]} GridColumn
 */

/**
 * @template T
 * @param {T[]} items
 * @param {GridColumn<T>[]} columns
 */
export const gridRows = (items, columns) =>
  items.map((item, index) => h("tr", {}, ...columns.map(([, cell, kind]) => h("td", { class: kind }, cell(item, index)))));

/**
 * @template T
 * @param {T[]} items
 * @param {GridColumn<T>[]} columns
 * @param {Child} otherwise What stands in the place of no items.
 */
export function grid(items, columns, otherwise = null) {
  if (items.length === 0 && otherwise) return otherwise;
  const head = h("tr", {}, ...columns.map(([title, , kind]) => h("th", { class: kind, scope: "col" }, title)));
  return h("div", { class: "grid", tabindex: 0 }, h("table", {}, h("thead", {}, head), h("tbody", {}, ...gridRows(items, columns))));
}

/** @param {Column} column */
export const isNumber = ({ type }) => /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$/.test(type);

/** @type {(result: Result, otherwise: Child) => Child} */
export const resultGrid = ({ columns, rows }, otherwise) =>
  grid(rows, columns.map((column, i) => [
    column.name,
    (row) => (row[i] === null ? h("span", { class: "quiet" }, "NULL") : h("span", { class: "cell", title: row[i].length > 40 && row[i] }, row[i])),
    isNumber(column) ? "number" : undefined,
  ]), otherwise);

/**
 * Returns a form that shows the outcome of each submission below its fields.
 * @param {() => Promise<Child>} submit
 * @param {Child[]} children
 */
export function form(submit, ...children) {
  const outcome = h("div", { role: "status" });
  let busy = false;
  return h("form", {
    class: "stack",
    submit: async (/** @type {Event} */ event) => {
      event.preventDefault();
      if (busy) return;
      busy = true;
      outcome.replaceChildren((await submit().catch(problem)) || "");
      busy = false;
    },
  }, ...children, outcome);
}
