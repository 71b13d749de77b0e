// What the page knows, its requests to the server, and its addresses.

import { clearError } from "./dom.js";
import { remembered } from "./memory.js";

const BASE = new URL("..", import.meta.url);
const chosen = remembered("choices", { scheme: 0 });

export const store = { setting: null, project: null, summary: null, scheme: chosen.scheme };

/** An error that it throws is `about` the path. */
export async function request(path, options) {
  const failure = (message) => Object.assign(new Error(message), { about: path });
  const silent = () => {
    throw failure("The viewer did not answer. If it has stopped, run `hotloop view` again and open its new address.");
  };
  const response = await fetch(new URL(path, BASE), options).catch(silent);
  const text = await response.text().catch(silent);
  const isJson = response.headers.get("content-type") === "application/json";
  if (!response.ok) throw failure(isJson ? JSON.parse(text).error : text || `The reply had status ${response.status}.`);
  clearError(path);
  return JSON.parse(text);
}

export function ask(what, parameters = {}, project = store.project) {
  return request(`${project}/${what}?${new URLSearchParams(parameters)}`);
}

const listeners = [];

/** Calls `redraw` when the scheme or the classifications change, for as long as `element` is on the page. */
export function watch(element, redraw) {
  listeners.push({ element, redraw });
  redraw();
  return element;
}

export function announce() {
  for (const listener of [...listeners]) {
    if (listener.element.isConnected) listener.redraw();
    else listeners.splice(listeners.indexOf(listener), 1);
  }
}

export function setScheme(scheme) {
  store.scheme = chosen.scheme = scheme;
  announce();
}

export function address(view, parameters = {}) {
  const query = new URLSearchParams({ project: store.project });
  for (const [name, value] of Object.entries(parameters)) if (value !== undefined) query.set(name, value);
  return `#${view}?${query}`;
}

export const sourceAddress = ({ file, line, kind, key }) =>
  address("source", { file, line, loop: kind === "loop" ? key : undefined });
