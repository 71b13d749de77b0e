// The sortable table of kernels.

import { fill, html } from "./dom.js";
import {
  classChip,
  count,
  meter,
  metric,
  METRICS,
  metricText,
  percent,
  place,
  classificationMark,
} from "./format.js";
import { address, sourceAddress, watch } from "./store.js";
import { classificationOf } from "./classifications.js";

const FIRST_PAGE = 10;
const NEXT_PAGE = 100;

function columns(profiled) {
  const where = (loop) => [
    html("a", { href: sourceAddress(loop), title: loop.routine }, loop.routine),
    html("span.muted", { title: place(loop) }, place(loop)),
  ];
  return [
    { title: "Loop", style: "where", text: true, value: (loop) => loop.routine.toLowerCase(), cell: where },
    {
      title: "Class",
      style: "left",
      text: true,
      value: (loop) => loop.class ?? "",
      cell: (loop) => classChip(loop.class),
    },
    profiled && {
      title: "Time",
      meaning: "Measured share of run time, callees included",
      value: (loop) => loop.share ?? -1,
      cell: (loop) => loop.share !== null && meter(loop.share, percent(loop.share)),
    },
    {
      title: "Score",
      meaning: "How much it looks like a kernel",
      value: (loop) => loop.score,
      cell: (loop) => (profiled ? loop.score.toFixed(2) : meter(loop.score, loop.score.toFixed(2))),
    },
    ...METRICS.map(({ name, title, meaning }) => ({
      title,
      meaning,
      value: (loop) => metric(loop, name),
      cell: (loop) => metricText(loop, name),
    })),
    {
      title: "You",
      meaning: "Your classification",
      value: (loop) => classificationOf(loop)?.label ?? "",
      cell: classificationMark,
    },
    {
      title: "",
      cell: (loop) =>
        html("a", { href: address("calls", { node: loop.key }), title: "Show in the call tree" }, "tree"),
    },
  ].filter(Boolean);
}

/** `state` keeps the order and the length through other views and reloads. */
export function kernelTable({ kernels, profiled }, state) {
  if (!kernels.length)
    return html("p.empty", null, "No loop looks like a kernel. The outline shows them all.");
  const shown = columns(profiled);
  const element = html("div.kernels");
  state.length ??= FIRST_PAGE;

  function sorted() {
    const value = shown.find(({ title }) => title === state.title)?.value;
    if (!value) return kernels;
    return [...kernels].sort(
      (one, other) => state.sign * ((value(one) > value(other)) - (value(one) < value(other))),
    );
  }

  function header({ title, meaning, style, text, value }) {
    const onclick = () => {
      state.sign = state.title === title ? -state.sign : text ? 1 : -1;
      state.title = title;
      draw();
      element.querySelector("[aria-sort] button").focus();
    };
    const order = state.title !== title ? null : state.sign > 0 ? "ascending" : "descending";
    return html(
      "th",
      { class: style, "aria-sort": order },
      value && html("button", { title: meaning, onclick }, title),
    );
  }

  function draw() {
    const row = (loop) =>
      html(
        "tr",
        { ondblclick: () => (location.hash = sourceAddress(loop)) },
        shown.map(({ style, cell }) => html("td", { class: style }, cell(loop))),
      );
    const more = () => {
      state.length += NEXT_PAGE;
      draw();
    };
    const left = kernels.length - state.length;
    fill(
      element,
      html(
        "table",
        null,
        html("thead", null, html("tr", null, shown.map(header))),
        html("tbody", null, sorted().slice(0, state.length).map(row)),
      ),
      left > 0 && html("button.more", { onclick: more }, `Show more (${count(left)} left)`),
    );
  }

  return watch(element, draw);
}
