// The source view: array references highlighted, definitions on hover, results on their loops.

import { fill, hideTip, html, showTip } from "./dom.js";
import { findingList } from "./findings.js";
import { loopTags, metricText, percent, place } from "./format.js";
import { inspection } from "./inspector.js";
import { replaceAddress } from "./memory.js";
import { address, ask, sourceAddress, watch } from "./store.js";
import { classifyByKey } from "./classifications.js";

const BLOCK = 200;

export async function sourceView(parameters, visit) {
  const listing = await ask("source", { file: parameters.get("file") });
  const loops = listing.changed ? [] : listing.loops;
  const lines = listing.lines.map((pieces, index) =>
    html("div.line", { "data-line": index + 1 }, html("code", null, pieces.map(piece))),
  );
  const panel = html("aside.inspector");
  let selected = listing.loops.find(({ key }) => key === parameters.get("loop"));
  const first = Number(parameters.get("line"));

  for (const loop of loops.filter(({ kernel }) => kernel)) {
    for (const line of lines.slice(loop.line - 1, loop.endLine)) line.classList.add("kernel");
  }
  for (const loop of loops) lines[loop.line - 1]?.append(annotation(loop));
  for (const { line, message } of listing.changed ? [] : listing.diagnostics)
    lines[line - 1]?.append(html("span.remark.unread", null, message));

  for (const { line, share, cause, message } of listing.findings)
    lines[line - 1]?.append(html("span.remark.found", { title: message }, `${percent(share)} ${cause}`));

  function mark(from, to) {
    lines.forEach((line, index) => line.classList.toggle("chosen", from <= index + 1 && index + 1 <= to));
    const here = selected ? [] : listing.findings.filter(({ line }) => line === from);
    fill(panel, here.length ? findingList(here) : inspection(selected, "source"));
  }

  function onclick(event) {
    if (!getSelection().isCollapsed) return;
    const definition = definitionAt(event);
    if (definition?.surveyed && (event.ctrlKey || event.metaKey))
      return void (location.hash = sourceAddress(definition));
    const number = Number(event.target.closest(".line")?.dataset.line);
    const loop = loops.findLast(({ line, endLine }) => line <= number && number <= endLine);
    const target = loop ?? listing.findings.find(({ line }) => line === number);
    if (!target || target === selected) return;
    selected = loop;
    replaceAddress(sourceAddress(target));
    mark(target.line, target.endLine ?? target.line);
  }

  const definitionAt = (event) => listing.definitions[event.target.dataset.definition];
  const onmouseover = (event) =>
    definitionAt(event) ? showTip(event.target, definitionTip(definitionAt(event))) : hideTip();

  function onscroll() {
    hideTip();
    visit.scroll = [code.scrollLeft, code.scrollTop];
  }

  // The browser lays out only the blocks in sight, which keeps a long file quick.
  const blocks = [];
  for (let start = 0; start < lines.length; start += BLOCK) {
    const part = lines.slice(start, start + BLOCK);
    blocks.push(html("div.block", { style: { "--lines": part.length } }, part));
  }
  const code = html(
    "div.code",
    { tabindex: 0, onclick, onmouseover, onmouseleave: hideTip, onscroll },
    blocks,
  );
  const element = html("div.split", null, html("div.source", null, toolbar(listing), code), panel);
  mark(first, selected ? selected.endLine : first);

  const focus = () => code.focus({ preventScroll: true });

  function shown() {
    lines[Math.max(0, first - 7)]?.scrollIntoView({ block: "start" });
    if (visit.scroll) code.scrollTo(...visit.scroll);
    focus();
  }

  return { element, shown, focus, onkey: (event) => classifyByKey(event, selected) };
}

const piece = ([text, style, definition]) =>
  style || definition !== null ? html("span", { class: style, "data-definition": definition }, text) : text;

function annotation(loop) {
  const element = html("span.remark");
  const time =
    loop.share > 0 && html("span.heat", { title: "Measured share of run time" }, percent(loop.share));
  const intensity = () =>
    loop.kernel && loop.metrics.FOP > 0 && html("span.muted", null, `B/F ${metricText(loop, "BF")}`);
  return watch(element, () => fill(element, time, loopTags(loop), intensity()));
}

function toolbar({ file, changed }) {
  const back =
    history.length > 1
      ? html("button", { onclick: () => history.back() }, "← Back")
      : html("a.button", { href: address("outline") }, "Outline");
  const legend = ["load", "store", "indirect"].map((kind) => html(`code.array.${kind}`, null, kind));
  const warning = html(
    "span.remark.unread",
    null,
    "Changed since the survey. Run hotloop view again to see its loops.",
  );
  return html("div.toolbar", null, back, html("h2", null, file), changed ? warning : legend);
}

function definitionTip(definition) {
  const { name, type, rank, file, text, surveyed } = definition;
  return [
    html("div", null, html("b", null, name), " ", type, rank > 0 && `, rank ${rank}`),
    text && html("pre", null, text),
    html(
      "div.muted",
      null,
      file ? place(definition) : "Its declaration was not found in this project",
      surveyed && " · Ctrl-click goes there",
    ),
  ];
}
