// Elements are made only here, and text enters them only as text.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event of its name.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  show(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(parent: Element, ...children: Child[]) => void} */
export const show = (parent, ...children) => parent.replaceChildren(...children.flatMap((child) => child || []));

/**
 * Shows what draw returns, again and again until the signal ends. An unchanged
 * drawing is left alone, and after a changed one the keyboard keeps its place.
 * @param {AbortSignal} signal
 * @param {() => Promise<Child[]>} draw
 * @param {(error: unknown) => Child} explain
 */
export async function live(signal, draw, explain) {
  const place = h("div", { class: "stack" });
  const trouble = h("div", { hidden: true });
  const stops = () => [...place.querySelectorAll("a, button, summary, [tabindex]")];
  let drawn = "";
  const refresh = async () => {
    const next = h("div", {}, ...(await draw()));
    const drawing = new XMLSerializer().serializeToString(next);
    if (drawing === drawn) return;
    const focused = stops().findIndex((stop) => stop === document.activeElement);
    const scrolled = [...place.querySelectorAll(".grid")].map((grid) => [grid.scrollLeft, grid.scrollTop]);
    drawn = drawing;
    show(place, ...next.childNodes);
    place.querySelectorAll(".grid").forEach((grid, i) => grid.scrollTo(scrolled[i]?.[0] ?? 0, scrolled[i]?.[1] ?? 0));
    /** @type {HTMLElement | undefined} */ (stops()[focused])?.focus({ preventScroll: true });
  };
  const again = async () => {
    if (signal.aborted) return;
    const failure = document.hidden ? null : await refresh().then(() => null, explain);
    trouble.hidden = !failure;
    show(trouble, failure);
    setTimeout(again, 2000);
  };
  await refresh();
  setTimeout(again, 2000);
  return h("div", { class: "stack" }, trouble, place);
}
