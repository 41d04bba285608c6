// Line and bar charts.

import { h, svg } from "./dom.js";

/** @typedef {{ name: string, values: (number | null)[] }} Series */
/** @typedef {{ spell: (value: number) => string, base?: number, width?: number }} Options A base of 1024 makes round numbers of bytes. */

const height = 200;
const margin = { top: 10, right: 10, bottom: 24, left: 76 };
const rules = 4;

/**
 * Returns a round step of which that many rules cover a range.
 * @param {number} range
 * @param {number} base
 */
function stepFor(range, base) {
  const least = (range || rules) / rules;
  const unit = base ** Math.floor(Math.log(least) / Math.log(base));
  const decade = unit * 10 ** Math.floor(Math.log10(least / unit));
  const step = decade * ([1, 2, 2.5, 5].find((factor) => decade * factor >= least) ?? 10);
  return base === 1024 && step > 250 * unit ? (step / 1000) * 1024 : step;
}

/**
 * @param {string} title
 * @param {Series[]} all
 * @param {Options} options
 */
function frame(title, all, { spell, base = 10, width = 560 }) {
  const values = all.flatMap((series) => series.values.flatMap((value) => value ?? []));
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const step = stepFor(most - least, base);
  const [low, high] = [Math.floor(least / step), most === least ? rules : Math.ceil(most / step)];
  /** @param {number} value */
  const y = (value) => margin.top + ((high - value / step) / (high - low)) * (height - margin.top - margin.bottom);
  /** @param {number} share */
  const x = (share) => margin.left + share * (width - margin.left - margin.right);
  const plot = svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  for (let rule = low; rule <= high; rule++) {
    plot.append(
      svg("line", { class: "rule", x1: x(0), x2: x(1), y1: y(rule * step), y2: y(rule * step) }),
      svg("text", { x: margin.left - 8, y: y(rule * step) + 4, "text-anchor": "end" }, spell(rule * step)));
  }
  /** @type {(share: number, text: string, anchor: string) => void} */
  const label = (share, text, anchor) => plot.append(svg("text", { x: x(share), y: height - 5, "text-anchor": anchor }, text));
  return { plot, x, y, label };
}

/** @param {Series[]} all */
export const legend = (all) => h("div", { class: "legend" }, ...all.map(({ name }, i) => h("span", {}, h("i", { class: `series-${i}` }), name)));

/**
 * @param {string} title
 * @param {number[]} times In order.
 * @param {(time: number) => string} spellTime
 * @param {Series[]} all
 * @param {Options} options
 */
export function lineChart(title, times, spellTime, all, options) {
  const { plot, x, y, label } = frame(title, all, options);
  const span = times[times.length - 1] - times[0];
  all.forEach((series, i) => {
    const points = series.values.flatMap((value, n) => (value === null ? [] : [[x(span ? (times[n] - times[0]) / span : 1), y(value)]]));
    if (points.length === 0) return;
    const path = `M${points.join("L")}h0`;
    plot.append(svg("g", { class: `series-${i}` },
      svg("path", { class: "area", d: `${path}V${y(0)}H${points[0][0]}Z` }), svg("path", { class: "line", d: path })));
  });
  for (const [share, anchor] of /** @type {const} */ ([[0, "start"], [0.5, "middle"], [1, "end"]])) {
    if (span > 0) label(share, spellTime(times[0] + share * span), anchor);
  }
  return plot;
}

/**
 * @param {string} title
 * @param {string[]} names
 * @param {Series[]} all
 * @param {Options} options
 */
export function barChart(title, names, all, options) {
  const { plot, x, y, label } = frame(title, all, options);
  const slot = (x(1) - x(0)) / names.length;
  const [barWidth, labelEvery] = [Math.min((slot * 0.72) / all.length, 56), Math.ceil(70 / slot)];
  const letters = Math.floor((slot * labelEvery) / 7);
  names.forEach((name, n) => {
    const middle = (n + 0.5) / names.length;
    all.forEach((series, i) => {
      const value = series.values[n] ?? 0;
      const place = { x: x(middle) + (i - all.length / 2) * barWidth, y: Math.min(y(0), y(value)), width: barWidth * 0.92, height: Math.abs(y(0) - y(value)) };
      plot.append(svg("rect", { class: `bar series-${i}`, rx: 2, ...place }, svg("title", {}, `${name}: ${series.name} is ${value}`)));
    });
    if (n % labelEvery === 0) label(middle, name.length > letters ? `${name.slice(0, letters - 1)}…` : name, "middle");
  });
  return plot;
}
