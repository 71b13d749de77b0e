// Draws the top bar, and the view that the address names. A view is {element, shown(), focus(), onkey(event)}.

import { choice, fill, hideTip, html, isTyping, showError } from "./dom.js";
import { thisVisit } from "./memory.js";
import { projectView } from "./project.js";
import { searchBox } from "./search.js";
import { sourceView } from "./source.js";
import { address, ask, request, setScheme, store } from "./store.js";
import { treeView } from "./tree.js";
import { refreshClassifications } from "./classifications.js";

const VIEWS = { project: projectView, outline: treeView, calls: treeView, source: sourceView };
const TABS = { project: "Project", outline: "Outline", calls: "Call tree" };
const SCHEMES = [
  [0, "ES0", "Only identical array references share a cache block"],
  [1, "ES1", "So do references that differ only in the contiguous subscript"],
  [2, "ES2", "So do those that also differ by a constant in the next subscript"],
];

const bar = document.getElementById("bar");
const brand = bar.firstElementChild;
const tabs = html("nav");

function drawBar() {
  const onchange = (event) => (location.hash = address("project", { project: event.target.value }));
  const { projects } = store.setting;
  const options = projects.map((name, value) => new Option(name, value, false, value === store.project));
  fill(
    bar,
    brand,
    projects.length > 1 && html("select", { "aria-label": "Project", onchange }, options),
    tabs,
    searchBox(),
    choice("Estimation scheme", SCHEMES, store.scheme, setScheme),
    html("button.plain", { title: "Switch between light and dark", onclick: switchTheme }, "◐"),
  );
  document.title = `${store.summary.name} · hotloop`;
}

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = sessionStorage.theme = dataset.theme === "dark" ? "light" : "dark";
}

let latest = 0;
let current = null;

async function route() {
  const turn = ++latest;
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "project";
  const parameters = new URLSearchParams(query);
  const project = Number(parameters.get("project"));
  const stage = document.getElementById("view");
  const visit = thisVisit();
  // The view that is leaving must not act on the new address while a slow reply is awaited.
  stage.inert = true;
  current = null;
  try {
    if (project !== store.project) {
      const [setting, summary] = await Promise.all([request("setting"), ask("summary", {}, project)]);
      if (turn !== latest) return;
      Object.assign(store, { project, setting, summary });
      drawBar();
      await refreshClassifications();
    }
    const view = await VIEWS[name](parameters, visit, name);
    if (turn !== latest) return;
    const link = ([tab, text]) => html("a", { href: address(tab), "aria-current": tab === name }, text);
    fill(tabs, Object.entries(TABS).map(link));
    hideTip();
    fill(stage, view.element).inert = false;
    current = view;
    view.shown();
  } catch (error) {
    const retry = html("button", { onclick: route }, "Try again");
    if (turn === latest) fill(stage, html("p.empty", null, error.message, " ", retry)).inert = false;
  }
}

/** A button that the mouse pressed gives the keys back to the view. One reached with Tab keeps them. */
function releaseButton(event) {
  if (!event.detail || !document.activeElement.matches("button, summary")) return;
  document.activeElement.blur();
  current?.focus?.();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.dataset.theme = sessionStorage.theme ?? (prefersDark ? "dark" : "light");
const report = (error) => showError(error?.message ?? String(error), error?.about);
addEventListener("error", (event) => report(event.error));
addEventListener("unhandledrejection", (event) => report(event.reason));
addEventListener("focus", () => store.summary && refreshClassifications());
addEventListener("click", releaseButton);
addEventListener("keydown", (event) => !isTyping(event) && current?.onkey?.(event));
addEventListener("hashchange", route);
route();
