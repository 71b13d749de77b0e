// The panel beside a tree or a source file: all that is known of one node, and the user's classification on a loop.

import { fill, html } from "./dom.js";
import { findingList } from "./findings.js";
import { classChip, meter, METRICS, metricText, percent, place, plural } from "./format.js";
import { decidedBy } from "./parameters.js";
import { address, sourceAddress, store, watch } from "./store.js";
import { classificationForm } from "./classifications.js";

const section = (title, ...content) => html("section", null, html("h3", null, title), content);

/** The panel's content for a node, seen from the named view. */
export function inspection(node, view) {
  if (!node) return help(view);
  const links = [
    view !== "source" && node.file && ["Source", sourceAddress(node)],
    view !== "outline" && ["Outline", address("outline", { node: node.key })],
    view !== "calls" && node.line && ["Call tree", address("calls", { node: node.key })],
  ].filter(Boolean);
  return [
    html("small.muted", null, node.kind === "loop" ? `loop in ${node.routine}` : (node.what ?? node.kind)),
    html("h2", null, node.name),
    node.file && html("p.muted", null, place(node), node.endLine > node.line && `–${node.endLine}`),
    html(
      "div.links",
      null,
      links.map(([text, href]) => html("a.button", { href }, text)),
    ),
    node.kind === "routine" && node.findings.length > 0 && section("Findings", findingList(node.findings)),
    node.terms && section("One call grows with (powers left out)", html("p", null, html("code", null, node.terms))),
    node.kind === "routine" && node.model && section("Its own time", prediction(node.model)),
    node.kind === "loop" ? loopFacts(node) : otherFacts(node, view),
  ];
}

function help(view) {
  const keys = [
    view !== "source" && ["↑ ↓ ← →", "move, close and open"],
    view !== "source" && ["Enter", "show the source, as a double click does"],
    ["K N U", "kernel, not a kernel, unsure"],
    ["/", "search"],
  ].filter(Boolean);
  const row = ([key, meaning]) => [
    html(
      "dt",
      null,
      key.split(" ").map((each) => html("kbd", null, each)),
    ),
    html("dd", null, meaning),
  ];
  return [
    html("p.muted", null, "Select a loop to see its metrics and to classify it."),
    html("dl.keys", null, keys.map(row)),
  ];
}

function otherFacts(node, view) {
  const target = ({ key, file }) => html("p", null, html("a", { href: address(view, { node: key }) }, file));
  if (node.kind === "call")
    return section("Defined in", node.targets.length ? node.targets.map(target) : "No file of this project.");
  return section(
    "Holds",
    html(
      "p",
      null,
      plural(node.kernels, "kernel"),
      node.lines !== undefined && ` in ${plural(node.lines, "line")}`,
    ),
    node.diagnostics > 0 && html("p", null, `${plural(node.diagnostics, "place")} that could not be read`),
  );
}

function loopFacts(loop) {
  const metrics = html("dl.metrics");
  const cell = ({ name, title, meaning }) =>
    html("div", { title: meaning }, html("dt", null, title), html("dd", null, metricText(loop, name)));
  watch(metrics, () => fill(metrics, METRICS.map(cell)));
  const remedy = store.setting.remedies[loop.class];
  return [
    loop.share !== null && section("Measured time", meter(loop.share, percent(loop.share))),
    loop.findings.length > 0 && section("Findings", findingList(loop.findings)),
    section(
      loop.kernel ? "Kernel" : "Not taken for a kernel",
      html(
        "p.score",
        null,
        loop.kernel && classChip(loop.class),
        meter(loop.score, `score ${loop.score.toFixed(2)}`),
      ),
      // A finding was measured, and outranks what usually helps a class.
      loop.kernel && !loop.findings.length && remedy && html("p", null, remedy),
    ),
    loop.changes.length > 0 && section("Tuning", changeList(loop.changes)),
    loop.suggestions.length > 0 && section("Legal, and worth timing", loop.suggestions.map(suggestion)),
    loop.taint && section("Parameters that decide its trips", decidedBy(loop.taint)),
    loop.model && section(`The own time of ${loop.model.region}`, prediction(loop.model)),
    section("Metrics", metrics),
    loop.directives.length > 0 &&
      section(
        "Directives",
        loop.directives.map(({ family, text }) => html("p", null, html("code", null, `${family} ${text}`))),
      ),
    html("section.pinned", null, html("h3", null, "Your classification"), classificationForm(loop)),
  ];
}

function prediction({ formula, at, seconds, share, interval, doubts }) {
  const [about, low, high] = [seconds, ...(interval ?? [])].map((value) => Number(value?.toPrecision(3)));
  const part = share === null ? "" : `, ${percent(share)} of the run`;
  return [
    html("p", null, html("code", null, formula)),
    interval && html("p.muted", null, `Predicted at ${at}: ${about} s (95% interval ${low} to ${high})${part}`),
    doubts.length > 0 && html("p.doubt", null, "This model is in doubt:"),
    doubts.map((text) => html("p.doubt", null, text)),
  ];
}

function suggestion({ change, line, grounds }) {
  return html(
    "div.suggestion",
    null,
    html("b", null, change),
    html("span.tag", null, `line ${line}`),
    html("p.muted", null, `On similar loops: ${grounds}`),
  );
}

export function changeList(changes) {
  const gain = (speedup, others) =>
    html(
      "span.tag.tuned",
      { title: others ? "The gain of changes that were weighed together" : "This change's own share of the gain" },
      `${speedup.toFixed(2)}×${others ? ` with ${others} other${others === 1 ? "" : "s"}` : ""}`,
    );
  const entry = ({ title, reason, legality, speedup, shares_with, caveats }) =>
    html(
      "div.change",
      null,
      html("b", null, title),
      speedup !== null && gain(speedup, shares_with),
      legality && html("span.tag", null, legality),
      [reason, ...caveats].map((text) => html("p.muted", null, text)),
    );
  return html("div", null, changes.map(entry));
}
