// A box for SQL that offers to complete names and keywords.

import { query } from "./api.js";
import { h, show } from "./dom.js";
import { sqlName } from "./format.js";

/** @typedef {{ word: string, text: string, note: string, table?: string }} Offer What is typed is compared with the word, and replaced by the text. */

const keywords = `SELECT FROM WHERE GROUP ORDER HAVING LIMIT JOIN LEFT USING DISTINCT BETWEEN INTERVAL QUALIFY DESCRIBE SUMMARIZE
  INSERT UPDATE DELETE CREATE VALUES count( sum( avg( min( max( date_trunc( time_bucket( now()`.split(/\s+/);
const maxOffers = 8;

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Offer[]>}
 */
async function loadNames(signal) {
  const { rows } = await query("SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns", 50000, signal);
  return /** @type {string[][]} */ (rows).flatMap(([schema, table, column, type]) => {
    const prefix = schema === "topics" ? "topics." : "";
    return [
      { word: prefix + table, text: prefix + sqlName(table), note: prefix ? "topic" : "table" },
      { word: column, text: sqlName(column), note: type.length > 24 ? "column" : type, table: table.toLowerCase() },
    ];
  });
}

/**
 * Returns what begins with a word: first the columns of the tables that the statement names.
 * @param {Offer[]} all
 * @param {string} typed
 * @param {string} statement
 */
function choose(all, typed, statement) {
  const [begun, named] = [typed.toLowerCase(), statement.toLowerCase()];
  /** @param {Offer} offer */
  const rank = ({ table }) => (table === undefined ? 1 : named.includes(table) ? 0 : 2);
  const fitting = all.filter(({ word }) => word.toLowerCase().startsWith(begun)).sort((a, b) => rank(a) - rank(b));
  const distinct = [...new Map(fitting.map((offer) => [offer.text, offer])).values()];
  return distinct.filter(({ word }) => word.length > typed.length).slice(0, maxOffers);
}

/**
 * Tab takes an offer while there are any, and otherwise leaves the box as it always does.
 * @param {AbortSignal} signal
 * @param {string} text
 * @param {() => void} run
 */
export function editor(signal, text, run) {
  /** @type {Offer[]} */
  let all = keywords.map((word) => ({ word, text: word, note: "" }));
  /** @type {Offer[]} */
  let offers = [];
  let chosen = 0;
  const list = h("ul", { id: "offers", class: "offers mono", role: "listbox", "aria-label": "Completions", hidden: true });
  const box = h("textarea", {
    "aria-label": "SQL", "aria-autocomplete": "list", "aria-controls": "offers", spellcheck: "false", autocapitalize: "off",
    input: suggest, keydown: press, blur: () => offer([]), click: () => offer([]),
  }, text);
  loadNames(signal).then((names) => {
    all = [...names, ...all];
    if (offers.length > 0 || box.value !== text) suggest();
  }, () => {}); // keywords are still offered

  const before = () => box.value.slice(0, box.selectionStart);
  const typed = () => /(\btopics\.)?\w*$/i.exec(before().slice(-300))?.[0] ?? "";

  function suggest() {
    const inText = before().split("'").length % 2 === 0;
    offer(typed() && !inText && document.activeElement === box ? choose(all, typed(), box.value) : []);
  }

  /** @param {Offer[]} next */
  function offer(next, index = 0) {
    [offers, chosen, list.hidden] = [next, index, next.length === 0];
    box.setAttribute("aria-activedescendant", list.hidden ? "" : `offer-${chosen}`);
    const rows = before().split("\n");
    list.style.top = `min(${rows.length * 1.5}em + 0.9rem - ${box.scrollTop}px, 100%)`;
    list.style.left = `min(${rows[rows.length - 1].length - typed().length}ch, 100% - 20rem)`;
    show(list, ...offers.map((each, i) => h("li", {
      id: `offer-${i}`, role: "option", "aria-selected": String(i === chosen),
      mousedown: (/** @type {Event} */ event) => (event.preventDefault(), take(each)),
    }, each.text, h("span", { class: "quiet" }, each.note))));
  }

  /** @param {Offer} taken */
  function take(taken) {
    box.setRangeText(taken.text, box.selectionStart - typed().length, box.selectionStart, "end");
    offer([]);
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    const move = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      offer([]);
      run();
    } else if (offers.length === 0) return;
    else if (move !== undefined) offer(offers, (chosen + move) % offers.length);
    else if (event.key === "Tab" && !event.shiftKey) take(offers[chosen]);
    else if (event.key === "Escape") offer([]);
    else return void (event.key.startsWith("Arrow") && offer([]));
    event.preventDefault();
  }

  return { element: h("div", { class: "editor" }, box, list), box };
}
