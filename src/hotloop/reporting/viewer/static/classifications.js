// The user's classifications. An edit is a draft, which outlives a reload, until the server has it.

import { choice, clearError, fill, html, showError } from "./dom.js";
import { remembered, uniqueName } from "./memory.js";
import { announce, request, store, watch } from "./store.js";

export const LABELS = { kernel: "Kernel", "not-kernel": "Not a kernel", unsure: "Unsure" };
const KEYS = { k: "kernel", n: "not-kernel", u: "unsure" };
const TYPING_PAUSE_MS = 300;
const NONE = { byLoop: {}, waiting: [] };

const memory = remembered("classifications", { tab: uniqueName(), drafts: {} });
const saved = new Map();
const failed = new Set();
const timers = new Map();
let queue = Promise.resolve();

const keyOf = (loop) => `${store.project} ${loop.id}`;
export const classifications = () => saved.get(store.project) ?? NONE;
export const classificationOf = (loop) => classifications().byLoop[loop.id];

function setDraft(key, draft) {
  memory.drafts = { ...memory.drafts, [key]: draft };
}

/** Requests go one at a time, so that an older reply never replaces a newer one. */
function inTurn(task) {
  const done = queue.then(task);
  queue = done.catch(() => {});
  return done;
}

function put({ project, ...edit }) {
  const body = JSON.stringify({ ...edit, tab: memory.tab });
  return request(`${project}/classifications`, { method: "PUT", body, keepalive: true });
}

async function send(key) {
  const draft = memory.drafts[key];
  if (!draft) return;
  try {
    saved.set(draft.project, await put(draft));
    if (memory.drafts[key] === draft) setDraft(key, undefined);
    failed.delete(key);
    clearError(key);
  } catch (error) {
    failed.add(key);
    showError(`Not saved. ${error.message}`, key);
  }
  announce();
}

function save(key) {
  clearTimeout(timers.get(key));
  failed.delete(key);
  inTurn(() => send(key));
  announce();
}

function edit(loop, change) {
  const key = keyOf(loop);
  const before = memory.drafts[key];
  const made = Math.max(Date.now(), (before?.made ?? 0) + 1);
  setDraft(key, { ...before, ...change, project: store.project, loop: loop.id, made });
  return key;
}

const classify = (loop, label) => save(edit(loop, label ? { label } : { label, note: "" }));

function annotate(loop, note) {
  const isWithdrawn = memory.drafts[keyOf(loop)]?.label === null;
  const key = edit(loop, isWithdrawn ? { label: "unsure", note } : { note });
  clearTimeout(timers.get(key));
  timers.set(key, setTimeout(save, TYPING_PAUSE_MS, key));
}

/** Reads what is on disk, and saves what a reload or a failure has left unsaved. */
export function refreshClassifications() {
  const { project } = store;
  const read = inTurn(async () => {
    const found = await request(`${project}/classifications`);
    if (JSON.stringify(found) === JSON.stringify(saved.get(project))) return;
    saved.set(project, found);
    announce();
  });
  for (const [key, draft] of Object.entries(memory.drafts)) if (draft) save(key);
  // A damaged classifications file must not keep the survey from being shown.
  return read.catch((error) => showError(error.message));
}

addEventListener("pagehide", () => Object.values(memory.drafts).filter(Boolean).forEach(put));

/** Classifies the loop if the key is one of the three for that. */
export function classifyByKey(event, node) {
  const label = KEYS[event.key.toLowerCase()];
  if (label && node?.kind === "loop") classify(node, label);
}

/** Its buttons are never replaced, since that would swallow a click that has begun. */
export function classificationForm(loop) {
  const key = keyOf(loop);
  const buttons = choice("Your classification", Object.entries(LABELS), null, (label) => classify(loop, label));
  const state = html("span");
  const withdraw = html("button.plain", { onclick: () => classify(loop, null) }, "Withdraw");
  const retry = html("button.plain", { onclick: () => save(key) }, "Try again");
  const status = html("p.status", null, state, withdraw, retry);
  const note = html("textarea", {
    placeholder: "Note",
    "aria-label": "Note",
    maxlength: 10000,
    rows: 2,
    oninput: () => (annotate(loop, note.value), draw()),
    onkeydown: (event) => event.key === "Escape" && note.blur(),
  });

  function draw() {
    const classification = classificationOf(loop);
    const draft = memory.drafts[key];
    const hasFailed = Boolean(draft) && failed.has(key);
    // After a failure, the pressed button shows what is on disk.
    const { label } = { ...classification, ...(!hasFailed && draft) };
    Object.keys(LABELS).forEach((each, at) => buttons.children[at].setAttribute("aria-pressed", each === label));
    const text = draft?.note ?? classification?.note ?? "";
    if (note.value !== text) note.value = text;
    const done = classification && (classification.edited ? "Saved before the loop was edited" : "Saved");
    fill(state, hasFailed ? "Not saved" : draft ? "Saving…" : done);
    status.classList.toggle("failed", hasFailed);
    retry.hidden = !hasFailed;
    withdraw.hidden = hasFailed || !classification;
  }

  return watch(html("div.classification-form", null, buttons, note, status), draw);
}
