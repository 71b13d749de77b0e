// The outline and the call tree. A node's children are fetched when it is first opened.

import { choice, fill, html } from "./dom.js";
import { count, findingMark, loopTags, meter, METRICS, metricText, percent, place, plural } from "./format.js";
import { inspection } from "./inspector.js";
import { remembered, replaceAddress } from "./memory.js";
import { address, ask, sourceAddress, store, watch } from "./store.js";
import { classifyByKey } from "./classifications.js";

const REACH = 100;
const FILTERS = [
  [false, "Everything"],
  [true, "Paths to kernels"],
];
const kept = new Map();

/** What is open in one tree. It outlives the view, and `memory` outlives a reload. */
class Tree {
  constructor(name) {
    const memory = remembered(`${name} ${store.project}`, { open: [], onlyKernels: false, scroll: 0 });
    Object.assign(this, { name, project: store.project, memory, root: { level: -1 }, fetched: new Map() });
  }

  /** The same promise for every asker, so that a node is fetched once, unless that fails. */
  childrenOf(key) {
    if (!this.fetched.has(key)) {
      const asked = ask("children", { tree: this.name, ...(key && { key }) }, this.project);
      this.fetched.set(key, asked);
      asked.catch(() => this.fetched.delete(key));
    }
    return this.fetched.get(key);
  }

  async load(node) {
    const children = await this.childrenOf(node.key);
    node.children ??= children.map((child) => ({ ...child, above: node, level: node.level + 1 }));
    node.isOpen = true;
  }

  async open(node) {
    await this.load(node);
    this.remember(node);
    // A chain of only children, such as a perfect nest, opens in one go.
    const [first, second] = this.wanted(node);
    if (first?.parent && !second) await this.open(first);
  }

  close(node) {
    node.isOpen = false;
    this.remember(node);
  }

  remember({ key, isOpen }) {
    const others = this.memory.open.filter((other) => other !== key);
    if (key) this.memory.open = isOpen ? [...others, key] : others;
  }

  /** Opens what was open before. A node that cannot be fetched now stays shut. */
  async restore(node = this.root) {
    await this.load(node);
    const wasOpen = node.children.filter(({ key }) => this.memory.open.includes(key));
    await Promise.allSettled(wasOpen.map((child) => this.restore(child)));
  }

  /** Opens the way to a node, and returns it. */
  async reveal(key) {
    let node = this.root;
    const path = await ask("path", { tree: this.name, key }, this.project);
    await Promise.all(path.slice(0, -1).map((step) => this.childrenOf(step)));
    for (const step of path) {
      if (!node.isOpen) await this.open(node);
      node.centre = node.children.find((child) => child.key === step);
      node = node.centre;
      if (!node) return null;
    }
    return node;
  }

  wanted(node) {
    return this.memory.onlyKernels ? node.children.filter((child) => child.kernels) : node.children;
  }

  /** The nodes to draw, in order. A long list is cut around its `centre`, with {rest, of} for each gap. */
  *visible(node = this.root) {
    const children = this.wanted(node);
    const centre = Math.max(0, children.indexOf(node.centre));
    const reach = node.reach ?? REACH;
    const [first, last] = [Math.max(0, centre - reach), centre + reach];
    if (first > 0) yield { rest: first, of: node };
    for (const child of children.slice(first, last)) {
      yield child;
      if (child.isOpen) yield* this.visible(child);
    }
    if (children.length > last) yield { rest: children.length - last, of: node };
  }
}

export async function treeView(parameters, visit, name) {
  const id = `${store.project} ${name}`;
  if (!kept.has(id)) kept.set(id, new Tree(name));
  const tree = kept.get(id);
  const { memory } = tree;
  await (memory.open.length ? tree.restore() : tree.open(tree.root));
  const key = parameters.get("node") ?? memory.selected ?? store.summary.kernels[0]?.key;
  let selected = key ? await tree.reveal(key) : null;
  const isJump = Boolean(selected) && selected.key !== memory.selected;
  if (isJump && !selected.kernels) memory.onlyKernels = false;
  if (isJump && selected.parent) await tree.open(selected);

  const body = html("div", { role: "tree", tabindex: 0, "aria-label": name });
  const panel = html("aside.inspector", null, inspection(selected, name));
  const rows = new Map();

  function draw() {
    rows.clear();
    const drawn = [...tree.visible()].map((node) => (node.rest ? restRow(node) : nodeRow(node)));
    fill(body, drawn.length ? drawn : html("p.empty", null, "There is nothing to show."));
  }

  function restRow({ rest, of }) {
    const onclick = () => {
      of.reach = 5 * (of.reach ?? REACH);
      draw();
    };
    return html(
      "div.row",
      { style: { "--level": of.level + 1 } },
      html("div.label", null, html("button.plain", { onclick }, `Show more (${count(rest)} left)`)),
    );
  }

  function nodeRow(node) {
    const arrow = html("span.arrow", {
      onclick: () => node.parent && toggle(node),
      ondblclick: (event) => event.stopPropagation(),
    });
    const attributes = {
      role: "treeitem",
      class: node.kernel ? "kernel" : null,
      "aria-level": node.level + 1,
      "aria-expanded": node.parent ? Boolean(node.isOpen) : null,
      "aria-selected": node === selected,
      style: { "--level": node.level },
      onclick: () => select(node),
      ondblclick: () => enter(node),
    };
    const isLoop = node.kind === "loop";
    rows.set(
      node,
      html(
        `div.row.${node.kind}`,
        attributes,
        html("div.label", null, arrow, label(node, name), isLoop && html("span.tags", null, loopTags(node))),
        isLoop && html("span.figures", null, figures(node)),
      ),
    );
    return rows.get(node);
  }

  /** The rows stay, since replacing one would swallow a click that has begun. */
  function update() {
    for (const [node, row] of rows) {
      if (node.kind !== "loop") continue;
      fill(row.querySelector(".tags"), loopTags(node));
      fill(row.querySelector(".figures"), figures(node));
    }
  }

  async function toggle(node) {
    if (node.isOpen) tree.close(node);
    // Part of a chain may have opened before a request failed.
    else await tree.open(node).finally(draw);
    draw();
  }

  function select(node) {
    if (!rows.has(node) || node === selected) return;
    rows.get(selected)?.setAttribute("aria-selected", false);
    rows.get(node).setAttribute("aria-selected", true);
    rows.get(node).scrollIntoView({ block: "nearest" });
    selected = node;
    rememberSelection();
    fill(panel, inspection(node, name));
  }

  function rememberSelection() {
    memory.selected = selected.key;
    replaceAddress(address(name, { node: selected.key }));
  }

  function enter(node) {
    if (node.file) location.hash = sourceAddress(node);
    else toggle(node);
  }

  function onkey(event) {
    if (event.key === "Enter" && event.target.matches("a, button, summary")) return;
    const node = selected;
    classifyByKey(event, node);
    const order = [...rows.keys()];
    const step = (by) => select(order[order.indexOf(node) + by]);
    const action = {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      ArrowRight: () => (node?.parent && !node.isOpen ? toggle(node) : step(1)),
      ArrowLeft: () => (node?.isOpen ? toggle(node) : select(node?.above)),
      Enter: () => node && enter(node),
    }[event.key];
    if (action) event.preventDefault();
    action?.();
  }

  const filter = choice("Show", FILTERS, memory.onlyKernels, (only) => {
    memory.onlyKernels = only;
    draw();
  });
  const titles = METRICS.map(({ title, meaning }) => html("span.figure", { title: meaning }, title));
  const header = html(
    "div.columns",
    null,
    html("div.label", null, filter),
    store.summary.profiled && html("span.time", null, "Time"),
    titles,
  );
  const scroller = html(
    "div.tree",
    { onscroll: () => (visit.scroll = memory.scroll = scroller.scrollTop) },
    header,
    watch(body, update),
  );

  const focus = () => body.focus({ preventScroll: true });

  function shown() {
    draw();
    scroller.scrollTop = visit.scroll ?? memory.scroll;
    if (isJump) rows.get(selected)?.scrollIntoView({ block: visit.scroll === undefined ? "center" : "nearest" });
    if (selected) rememberSelection();
    focus();
  }

  return { element: html("div.split", null, scroller, panel), shown, focus, onkey };
}

function label(node, tree) {
  const text = html("span.name", { title: node.name }, node.name);
  const inside = node.kernels - Boolean(node.kernel);
  const heat = inside > 0 && html("span.heat", { title: `Holds ${plural(inside, "kernel")}` }, count(inside));
  if (node.kind === "loop") return [text, html("small.muted", null, `:${node.line}`), heat];
  if (node.kind === "call") {
    const [target] = node.targets;
    const jump =
      target &&
      html("a", { href: address(tree, { node: target.key }), title: "Go to where it is shown" }, "↗");
    return [html("small.muted", null, "call"), text, jump ?? html("span.tag", null, "external")];
  }
  return [
    text,
    findingMark(node.findings ?? []),
    node.recursive && html("span.tag", null, "recursive"),
    heat,
    tree === "calls" && html("span.muted.where", null, place(node)),
  ];
}

function figures(loop) {
  const figure = (text) => html("span.figure", { class: text === "0" || text === "–" ? "nil" : null }, text);
  return [
    store.summary.profiled &&
      html("span.time", null, loop.share > 0 && meter(loop.share, percent(loop.share))),
    METRICS.map(({ name }) => figure(metricText(loop, name))),
  ];
}
