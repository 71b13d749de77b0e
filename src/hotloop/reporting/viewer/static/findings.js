// What hotloop profile found: why a place is slow, and what to do about it.

import { html } from "./dom.js";
import { percent, place } from "./format.js";
import { sourceAddress } from "./store.js";

/** Findings quote code between backticks. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", null, part) : part));

function findingCard(finding, index) {
  const { cause, share, message, advice, evidence, fixable, max_speedup: bound } = finding;
  const about = [
    html("b", null, percent(share)),
    html("span.tag.cause", null, cause),
    finding.file && html("a", { href: sourceAddress(finding) }, place(finding)),
  ];
  return html(
    "details.finding",
    { open: index ? null : "" },
    html("summary", null, html("div.about", null, about), html("span", null, prose(message))),
    html("p", null, html("b", null, "To do. "), prose(advice), fixable && " hotloop tune can try this."),
    evidence.map((text) => html("p.muted", null, prose(text))),
    bound > 1 && html("p.muted", null, `Without this cost, the run would be at most ${bound.toFixed(2)}× faster.`),
  );
}

/** The first is open, and all but a few are folded away. */
export function findingList(findings, shown = 3) {
  const cards = findings.map(findingCard);
  const rest = cards.splice(shown);
  return [cards, rest.length > 0 && html("details.rest", null, html("summary", null, `${rest.length} more`), rest)];
}
