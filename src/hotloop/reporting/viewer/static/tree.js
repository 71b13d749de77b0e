// The outline and the call tree. A node's children are fetched when it is first opened.

import { choice, fill, html } from "./dom.js";
import { count, loopTags, meter, METRICS, metricText, percent, place, plural } from "./format.js";
import { classifyByKey, inspection } from "./inspector.js";
import { address, ask, sourceAddress, store, watch } from "./store.js";

const REACH = 100;
const FILTERS = [
  [false, "Everything"],
  [true, "Paths to kernels"],
];
const kept = new Map();

/** What is open and selected in one tree. It outlives the view, so that coming back finds it unchanged. */
class Tree {
  constructor(name) {
    Object.assign(this, {
      name,
      root: { level: -1 },
      fetched: new Map(),
      selected: null,
      onlyKernels: false,
      scroll: 0,
    });
  }

  /** The same promise for every asker, so that a node is fetched once. */
  childrenOf(key) {
    if (!this.fetched.has(key))
      this.fetched.set(key, ask("children", { tree: this.name, ...(key && { key }) }));
    return this.fetched.get(key);
  }

  async open(node) {
    const children = await this.childrenOf(node.key);
    node.children ??= children.map((child) => ({ ...child, above: node, level: node.level + 1 }));
    node.isOpen = true;
    // A chain of only children, such as a perfect nest, opens in one go.
    const [first, second] = this.wanted(node);
    if (first?.parent && !second) await this.open(first);
  }

  async reveal(key) {
    let node = this.root;
    const path = await ask("path", { tree: this.name, key });
    await Promise.all(path.map((step) => this.childrenOf(step)));
    for (const step of path) {
      await this.open(node);
      node.centre = node.children.find((child) => child.key === step);
      node = node.centre;
      if (!node) return;
    }
    if (!node.kernels) this.onlyKernels = false;
    if (node.parent) await this.open(node);
    this.selected = node;
  }

  wanted(node) {
    return this.onlyKernels ? node.children.filter((child) => child.kernels) : node.children;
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

export async function treeView(parameters, name) {
  const id = `${store.project} ${name}`;
  const isNew = !kept.has(id);
  if (isNew) kept.set(id, new Tree(name));
  const tree = kept.get(id);
  await tree.open(tree.root);
  const key = parameters.get("node") ?? (isNew ? store.summary.kernels[0]?.key : undefined);
  const revealing = key !== undefined && key !== tree.selected?.key;
  if (revealing) await tree.reveal(key);

  const body = html("div", { role: "tree", tabindex: 0, "aria-label": name });
  const panel = html("aside.inspector", null, inspection(tree.selected, name));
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
      "aria-selected": node === tree.selected,
      style: { "--level": node.level },
      onclick: () => select(node),
      ondblclick: () => enter(node),
    };
    rows.set(
      node,
      html(
        `div.row.${node.kind}`,
        attributes,
        html("div.label", null, arrow, label(node, name)),
        node.kind === "loop" && figures(node),
      ),
    );
    return rows.get(node);
  }

  async function toggle(node) {
    if (node.isOpen) node.isOpen = false;
    else await tree.open(node);
    draw();
  }

  function select(node) {
    if (!rows.has(node) || node === tree.selected) return;
    rows.get(tree.selected)?.setAttribute("aria-selected", false);
    rows.get(node).setAttribute("aria-selected", true);
    rows.get(node).scrollIntoView({ block: "nearest" });
    tree.selected = node;
    history.replaceState(null, "", address(name, { node: node.key }));
    fill(panel, inspection(node, name));
  }

  function enter(node) {
    if (node.file) location.hash = sourceAddress(node);
    else toggle(node);
  }

  function onkey(event) {
    if (event.key === "Enter" && event.target.matches("a, button")) return;
    const node = tree.selected;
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

  const filter = choice("Show", FILTERS, tree.onlyKernels, (only) => {
    tree.onlyKernels = only;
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
    { onscroll: () => (tree.scroll = scroller.scrollTop) },
    header,
    watch(body, draw),
  );

  function shown() {
    scroller.scrollTop = tree.scroll;
    if (revealing) rows.get(tree.selected)?.scrollIntoView({ block: "center" });
    body.focus({ preventScroll: true });
  }

  return { element: html("div.split", null, scroller, panel), shown, onkey };
}

function label(node, tree) {
  const text = html("span.name", { title: node.name }, node.name);
  const inside = node.kernels - Boolean(node.kernel);
  const heat = inside > 0 && html("span.heat", { title: `Holds ${plural(inside, "kernel")}` }, count(inside));
  if (node.kind === "loop") return [text, html("small.muted", null, `:${node.line}`), heat, loopTags(node)];
  if (node.kind === "call") {
    const [target] = node.targets;
    const jump =
      target &&
      html("a", { href: address(tree, { node: target.key }), title: "Go to where it is shown" }, "↗");
    return [html("small.muted", null, "call"), text, jump ?? html("span.tag", null, "external")];
  }
  return [
    text,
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
