// How figures, classes and classifications look, wherever they appear.

import { html } from "./dom.js";
import { store } from "./store.js";
import { LABELS, classificationOf } from "./classifications.js";

export const METRICS = [
  ["FOP", "Floating-point operations"],
  ["St", "Statements"],
  ["Br", "Branches"],
  ["AR", "Array references"],
  ["DAR", "Direct array references"],
  ["IAR", "Indirect array references"],
  ["BF", "Bytes per flop"],
  ["MLL", "The most loops around it, through its callers"],
].map(([name, meaning]) => ({ name, meaning, title: name === "BF" ? "B/F" : name }));

const SIGNS = { kernel: "✓", "not-kernel": "✕", unsure: "?" };

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
export const place = ({ file, line }) => (line ? `${file}:${line}` : file);

export function metric(loop, name) {
  const value = loop.metrics[name];
  return Array.isArray(value) ? value[store.scheme] : value;
}

export function metricText(loop, name) {
  if (name !== "BF") return count(metric(loop, name));
  return loop.metrics.FOP ? metric(loop, name).toFixed(2) : "–";
}

export function classColour(name) {
  const index = Object.keys(store.setting.remedies).indexOf(name);
  return index < 0 ? "var(--muted)" : `var(--class-${index % 6})`;
}

export const classChip = (name) =>
  html("span.chip", { style: { "--colour": classColour(name) } }, name ?? "kernel");

export const meter = (fraction, text) =>
  html("span.meter", null, html("i", { style: { "--filled": `${100 * Math.max(0, fraction)}%` } }), text);

export function classificationMark(loop) {
  const label = classificationOf(loop)?.label;
  return label ? html(`span.classification.${label}`, { title: `You said: ${LABELS[label]}` }, SIGNS[label]) : null;
}

export function findingMark(findings) {
  const title = findings.map(({ share, cause }) => `${percent(share)} ${cause}`).join("\n");
  return findings.length > 0 && html("span.tag.cause", { title }, `⚑ ${findings.length}`);
}

/** The small marks that follow a loop's header. */
export function loopTags(loop) {
  return [
    findingMark(loop.findings),
    loop.kernel && classChip(loop.class),
    [...new Set(loop.directives.map(({ family }) => family))].map((family) => html("span.tag", null, family)),
    loop.changes.length > 0 && html("span.tag.tuned", null, "tuned"),
    classificationMark(loop),
  ];
}
