// The search box in the top bar.

import { fill, html, isTyping } from "./dom.js";
import { place } from "./format.js";
import { address, ask, sourceAddress } from "./store.js";

addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event)) return;
  event.preventDefault();
  document.querySelector(".search input")?.select();
});

export function searchBox() {
  const list = html("div.hits", { hidden: "", onmousedown: (event) => event.preventDefault() });
  let searched = Promise.resolve();

  async function search() {
    const text = input.value;
    const hits = await ask("search", { text }).catch((error) => error);
    if (text !== input.value) return;
    fill(list, hits.length ? hits.map(hitLink) : html("p.empty", null, hits.message ?? "Nothing matches."));
    list.querySelector("a")?.classList.add("current");
    list.hidden = !text.trim() || document.activeElement !== input;
  }

  function hitLink(hit) {
    const tree = location.hash.startsWith("#calls") && hit.kind !== "file" ? "calls" : "outline";
    return html(
      "a",
      { href: hit.key ? address(tree, { node: hit.key }) : sourceAddress(hit), onclick: () => input.blur() },
      html("small", null, hit.kind),
      html("code", null, hit.name),
      html("span.muted", null, place(hit)),
    );
  }

  async function onkeydown(event) {
    if (event.key === "Escape") input.blur();
    if (event.key === "Enter") await searched;
    if (event.key === "Enter" && !list.querySelector("a")) await search(); // The request may have failed.
    const current = list.querySelector(".current");
    if (event.key === "Enter") current?.click();
    const next = { ArrowDown: current?.nextElementSibling, ArrowUp: current?.previousElementSibling }[
      event.key
    ];
    if (!next) return;
    event.preventDefault();
    current.classList.remove("current");
    next.classList.add("current");
    next.scrollIntoView({ block: "nearest" });
  }

  const input = html("input", {
    type: "search",
    placeholder: "A name, any text, or file:line",
    "aria-label": "Search",
    spellcheck: false,
    oninput: () => (searched = search()),
    onfocus: () => (list.hidden = !input.value.trim()),
    onblur: () => (list.hidden = true),
    onkeydown,
  });
  return html("div.search", null, input, html("kbd", null, "/"), list);
}
