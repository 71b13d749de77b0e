// The project view: totals, kernels, roofline, topics, progress and READMEs.

import { fill, html } from "./dom.js";
import { findingList } from "./findings.js";
import { count, meter, percent, place, plural } from "./format.js";
import { changeList } from "./inspector.js";
import { kernelTable } from "./kernels.js";
import { remembered } from "./memory.js";
import { parameterList } from "./parameters.js";
import { roofline } from "./roofline.js";
import { ask, sourceAddress, store, watch } from "./store.js";
import { LABELS, classificationOf, classifications } from "./classifications.js";

const card = (title, aside, ...content) =>
  html("section.card", null, html("h2", null, title, html("small", null, aside)), content);

export async function projectView() {
  const { summary } = store;
  const state = remembered(`project ${store.project}`, { scroll: 0 });
  const basis = summary.profiled
    ? "ranked by measured time"
    : "predicted from the source; hotloop profile measures them";
  const element = html(
    "div.project",
    { onscroll: () => (state.scroll = element.scrollTop) },
    heading(summary),
    summary.findings.length > 0 &&
      card("Findings", "why it is slow, the costliest first", findingList(summary.findings, 5)),
    card("Kernels", basis, kernelTable(summary, state)),
    summary.tuning && card("Tuning", "what hotloop tune found", tuning(summary)),
    summary.taint && card("Parameters", "what hotloop taint found", parameterList(summary.taint)),
    summary.kernels.length > 0 &&
      card("Roofline", "the most that each kernel can reach", roofline(summary.kernels)),
    html(
      "div.pair",
      null,
      card("Your classifications", "", progress(summary)),
      card("Topics", "known applications with similar words", topics(summary.topics)),
    ),
    summary.diagnosticCount > 0 &&
      card("Not read", plural(summary.diagnosticCount, "place"), diagnostics(summary)),
    summary.readmes.length > 0 && (await readmes(summary.readmes, state)),
  );
  return { element, shown: () => element.scrollTo(0, state.scroll) };
}

function heading(summary) {
  const lines = Object.values(summary.languages).reduce((sum, each) => sum + each, 0);
  const totals = { file: summary.files, line: lines, routine: summary.routines, loop: summary.loops };
  totals.kernel = summary.kernels.length;
  const total = ([noun, number]) =>
    html(`div.total.${noun}s`, null, html("b", null, count(number)), number === 1 ? noun : `${noun}s`);
  const languages = Object.keys(summary.languages).map((name) =>
    name.replace(/fortran|^c/, (word) => word[0].toUpperCase() + word.slice(1)),
  );
  return html(
    "div.heading",
    null,
    html(
      "div",
      null,
      html("h1", { title: summary.root }, summary.name),
      html("span.muted", null, languages.join(" · ")),
    ),
    Object.entries(totals).map(total),
  );
}

function tuning({ tuning: { verdict, summary, speedup, others }, tuned }) {
  const [estimate, low, high] = [speedup.estimate, speedup.low, speedup.high].map((ratio) =>
    ratio.toFixed(2),
  );
  const gain = [html("b.gain", null, `${estimate}× faster`), ` (95% interval ${low} to ${high})`];
  const entry = (where, changes) =>
    html("div.tuned-loop", null, html("div", null, where), changeList(changes));
  const link = (loop) => [
    html("a", { href: sourceAddress(loop) }, place(loop)),
    html("div.muted", null, loop.routine),
  ];
  return [
    html("p", null, verdict === "faster" ? gain : summary),
    tuned.map((loop) => entry(link(loop), loop.changes)),
    others.map((change) => entry(change.file ? place(change) : "Whole program", [change])),
  ];
}

function progress({ kernels }) {
  const element = html("div.progress");
  return watch(element, () => {
    const done = kernels.filter(classificationOf);
    const others = Object.keys(classifications().byLoop).length - done.length;
    const tally = Object.keys(LABELS).map((label) => [
      label,
      done.filter((loop) => classificationOf(loop).label === label).length,
    ]);
    const { waiting } = classifications();
    const absent = (entry) => html("li", null, `${place(entry)}: ${LABELS[entry.label]}. ${entry.note}`);
    fill(
      element,
      html(
        "p",
        null,
        html("b", null, count(done.length)),
        ` of ${plural(kernels.length, "kernel")} classified`,
        others > 0 && `, and ${plural(others, "other loop")}`,
      ),
      html(
        "div.stack",
        null,
        tally.map(([label, number]) =>
          html(`i.${label}`, { style: { width: `${(100 * number) / (kernels.length || 1)}%` } }),
        ),
      ),
      html(
        "div.legend",
        null,
        tally.map(([label, number]) => html("span", null, html(`i.${label}`), `${LABELS[label]} ${number}`)),
      ),
      html(
        "p.muted",
        null,
        "Select a loop in a tree or in the source, then press K, N or U. Each classification is saved at once.",
      ),
      waiting.length > 0 &&
        html(
          "details",
          null,
          html("summary", null, `${waiting.length} kept for loops that are not in this survey`),
          html("ul", null, waiting.map(absent)),
        ),
    );
  });
}

function topics(found) {
  if (!found.length) return html("p.empty", null, "Too few known words to tell.");
  const row = ({ application, field, similarity }) =>
    html(
      "div.topic",
      null,
      html("b", null, application),
      html("span.muted", null, field),
      meter(similarity, percent(similarity)),
    );
  return found.slice(0, 5).map(row);
}

function diagnostics(summary) {
  const line = (found) =>
    html("li", null, html("a", { href: sourceAddress(found) }, place(found)), ` ${found.message}`);
  const more = summary.diagnosticCount > summary.diagnostics.length;
  return html(
    "ul.diagnostics",
    null,
    summary.diagnostics.map(line),
    more && html("li.muted", null, "hotloop query diagnostics lists them all."),
  );
}

async function readmes(files, state) {
  const body = html("div.readme");
  const picker = html(
    "select",
    { "aria-label": "README", onchange: () => show(picker.value) },
    files.map((file) => new Option(file, file, false, file === state.readme)),
  );

  async function show(file) {
    state.readme = file;
    const content = await ask("readme", { file }).catch((error) => ({ text: error.message }));
    if (file !== picker.value) return;
    if (content.html === undefined) return fill(body, html("pre", null, content.text));
    // The server renders Markdown with the author's own HTML escaped.
    body.innerHTML = content.html;
    for (const link of body.querySelectorAll("a")) {
      if (/^https?:/.test(link.getAttribute("href")))
        Object.assign(link, { target: "_blank", rel: "noreferrer" });
      else link.replaceWith(...link.childNodes);
    }
  }

  const loaded = show(picker.value);
  if (state.scroll) await loaded; // The page must have its full height to scroll back there.
  return card("README", files.length > 1 ? picker : files[0], body);
}
