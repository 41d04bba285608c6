// The frame, signing in, and which page the address names.

import { Refusal, call, get, hasToken, setToken } from "./api.js";
import { h, show } from "./dom.js";
import { brokers } from "./pages/brokers.js";
import { groups } from "./pages/groups.js";
import { overview } from "./pages/overview.js";
import { jobs, triggers } from "./pages/reactions.js";
import { sql } from "./pages/sql.js";
import { tables } from "./pages/tables.js";
import { topics } from "./pages/topics.js";
import { address, card, empty, field, form, heading, problem } from "./parts.js";

/** @type {Map<string, Page>} */
const pages = new Map(Object.entries({ Overview: overview, Topics: topics, Groups: groups, Tables: tables, SQL: sql, Jobs: jobs, Triggers: triggers, Brokers: brokers }));
const themes = ["system", "light", "dark"];
const main = h("main", { tabindex: -1 });
const nav = h("nav", { "aria-label": "Pages" });
let visit = new AbortController();
visit.abort(); // no page is open until the user is known

const brand = () => h("div", { class: "brand" }, h("img", { src: "/console/icon.svg", alt: "", width: 26, height: 26 }), "Penstock");

/** @param {string} theme */
function setTheme(theme) {
  localStorage.setItem("penstock.theme", (document.documentElement.dataset.theme = theme));
  return `Theme: ${theme}`;
}

function themeButton() {
  const current = () => localStorage.getItem("penstock.theme") ?? themes[0];
  /** @type {HTMLElement} */
  const button = h("button", { click: () => show(button, setTheme(themes[(themes.indexOf(current()) + 1) % themes.length])) }, setTheme(current()));
  return button;
}

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [name, ...path] = location.hash.slice(2).split("/");
  const title = [...pages.keys()].find((each) => each.toLowerCase() === (name || "overview")) ?? "Not found";
  document.title = `${title} · Penstock`;
  show(nav, ...[...pages.keys()].map((each) => h("a", { href: address(each.toLowerCase()), "aria-current": each === title && "page" }, each)));
  const slow = setTimeout(() => signal.aborted || show(main, heading(title, "Loading…")), 300);
  /** @type {Child[]} */
  let parts = [card("", null, empty("There is no such page", "Choose one from the menu."))];
  try {
    parts = (await pages.get(title)?.(signal, path.map(decodeURIComponent))) ?? parts;
  } catch (error) {
    parts = [heading(title), problem(error), h("div", {}, h("button", { click: route }, "Try again"))];
  }
  clearTimeout(slow);
  if (signal.aborted) return;
  show(main, ...parts);
  /** @type {HTMLElement} */ (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

/** Loading the page again leaves nothing of one user's for the next. */
function forget() {
  visit.abort();
  sessionStorage.clear();
  location.reload();
}

/** @param {Session} session */
function showFrame({ user }) {
  const signOut = hasToken() && h("button", { click: forget }, "Sign out");
  show(document.body,
    h("button", { class: "skip", click: () => main.focus() }, "Skip to the page"),
    h("div", { class: "frame" }, h("aside", { class: "side" }, brand(), nav, h("footer", {}, user && `Signed in as ${user}`, signOut, themeButton())), main));
  window.onhashchange = route;
  route();
}

/** @param {Child} why */
function showSignIn(why) {
  const user = h("input", { name: "user", autocomplete: "username", autocapitalize: "off" });
  const password = h("input", { name: "password", type: "password", autocomplete: "current-password", required: true });
  const signIn = async () => {
    const body = JSON.stringify({ user: user.value, password: password.value });
    setToken(user.value ? (await (await call("/v1/session", { method: "POST", body })).json()).secret : password.value.trim());
    showFrame(await get("/v1/session").catch((error) => (setToken(null), Promise.reject(error))));
    return null;
  };
  show(document.body, h("main", { class: "card sign-in" }, brand(), h("h1", {}, "Sign in"), why,
    form(signIn, field("User (leave it empty to use a token)", user), field("Password or token", password), h("button", { class: "primary" }, "Sign in"))));
  user.focus();
}

async function start() {
  try {
    showFrame(await get("/v1/session"));
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== 401) {
      return show(document.body, h("main", { class: "card sign-in" }, brand(), problem(error), h("button", { click: start }, "Try again")));
    }
    showSignIn(hasToken() && problem("Your login has ended. Sign in again."));
    sessionStorage.clear();
  }
}

themeButton();
window.addEventListener("lapsed", () => visit.signal.aborted || (visit.abort(), location.reload()));
start();
