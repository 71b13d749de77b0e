// Builds elements. Strings become text nodes, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The content security policy forbids the style attribute, but not its properties.
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child !== null && child !== undefined) element.append(child);
  }
  return element;
}

/** html("a.quiet", {href}, "text") */
export function html(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = filled(document.createElement(name), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(name, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

/** A row of buttons of which one is pressed. Options are [value, text, title]. */
export function choice(label, options, current, onChoose) {
  const buttons = options.map(([value, text, title]) => {
    const onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      onChoose(value);
    };
    const button = html("button", { title, "aria-pressed": value === current, onclick }, text);
    return button;
  });
  return html("div.choice", { role: "group", "aria-label": label }, buttons);
}

export function showTip(anchor, ...content) {
  const tip = fill(document.getElementById("tip"), content);
  tip.hidden = false;
  const box = anchor.getBoundingClientRect();
  const fits = box.bottom + tip.offsetHeight + 14 < innerHeight;
  tip.style.left = `${Math.max(8, Math.min(box.left, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${fits ? box.bottom + 6 : box.top - tip.offsetHeight - 6}px`;
}

export function hideTip() {
  document.getElementById("tip").hidden = true;
}

let alertAbout;

/** Shown until it is closed, or until what it is `about` succeeds. */
export function showError(message, about) {
  const alert = document.getElementById("alert");
  const close = html("button.plain", { title: "Close", onclick: () => (alert.hidden = true) }, "✕");
  fill(alert, message, close).hidden = false;
  alertAbout = about;
}

export function clearError(about) {
  if (about === alertAbout) document.getElementById("alert").hidden = true;
}

export function isTyping(event) {
  return event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select");
}
