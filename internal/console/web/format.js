// Numbers and times, for people.

/** @param {number} n */
export const count = (n) => n.toLocaleString();

/** @param {number} n */
export const brief = (n) => n.toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  const scaled = n / 1024 ** power;
  return `${scaled.toLocaleString(undefined, { maximumFractionDigits: scaled < 100 ? 1 : 0 })} ${units[power]}`;
}

/** @param {number} n */
export const rate = (n) => `${bytes(n)}/s`;

/** @param {number} ms */
export const milliseconds = (ms) => (ms < 1000 ? `${brief(ms)} ms` : `${brief(ms / 1000)} s`);

/** @param {string | number} at */
export const clock = (at) => new Date(at).toLocaleTimeString(undefined, { hourCycle: "h23" });

/** @param {string | number} at */
export const moment = (at) => `${new Date(at).toLocaleDateString(undefined, { dateStyle: "medium" })} ${clock(at)}`;

/** @param {string} name */
export const sqlName = (name) => (/^[a-z_][a-z0-9_]*$/i.test(name) ? name : `"${name.replaceAll('"', '""')}"`);
