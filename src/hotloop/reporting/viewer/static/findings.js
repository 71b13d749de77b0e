// What hotloop profile found: why a place is slow, and what to do about it.

import { html } from "./dom.js";
import { percent, place } from "./format.js";
import { sourceAddress } from "./store.js";

/** Findings quote code between backticks. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", null, part) : part));

export function findingCard(finding) {
  const { cause, share, message, advice, evidence, fixable, max_speedup: bound } = finding;
  return html(
    "div.finding",
    null,
    html(
      "div.about",
      null,
      html("b", null, percent(share)),
      html("span.tag.cause", null, cause),
      finding.file && html("a", { href: sourceAddress(finding) }, place(finding)),
    ),
    html(
      "div",
      null,
      html("p", null, prose(message)),
      html("p.muted", null, prose(advice), fixable && " hotloop tune can try this."),
      html(
        "details",
        null,
        html("summary", null, "Evidence"),
        evidence.map((text) => html("p.muted", null, prose(text))),
        bound > 1 && html("p.muted", null, `Without this cost, the run would be at most ${bound.toFixed(2)}× faster.`),
      ),
    ),
  );
}
