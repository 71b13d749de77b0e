// What hotloop taint found: for a loop or routine in the inspector, and for the project.

import { html } from "./dom.js";
import { percent, place, plural } from "./format.js";
import { sourceAddress } from "./store.js";

export function decidedBy({ parameters, trips }) {
  if (parameters === null) return html("p", null, "Nothing is known: it never ran, or a parameter was lost.");
  return [
    html("p", null, parameters.length ? html("code", null, parameters.join(", ")) : "None: it is constant."),
    trips > 0 && html("p.muted", null, `${plural(trips, "trip")} in the run that was analysed`),
  ];
}

export function parameterList({ terms, parameters, branches }) {
  const entry = (left, ...right) => html("div.tuned-loop", null, html("div", null, left), html("div", null, right));
  const parameter = ({ name, value, verdict, functions, loops, share }) =>
    entry(
      html("code", null, `${name} = ${value}`),
      html("b", null, verdict),
      functions > 0 &&
        html(
          "div.muted",
          null,
          `${plural(loops, "loop")} in ${plural(functions, "function")}, ${percent(share)} of all trips`,
        ),
    );
  const branch = (found) =>
    entry(
      html("a", { href: sourceAddress(found) }, place(found)),
      `A branch on ${found.parameters.join(", ")} chooses between loops. A model must not span it.`,
    );
  return [
    html("p", null, "The whole run, with powers left out: ", html("code", null, terms)),
    parameters.map(parameter),
    branches.map(branch),
  ];
}
