// What the page knows, its requests to the server, and its addresses.

const BASE = new URL("..", import.meta.url);

export const store = { setting: null, project: null, summary: null, verdicts: null, scheme: 0 };

async function request(path, options) {
  const response = await fetch(new URL(path, BASE), options).catch(() => {
    throw new Error("The viewer has stopped. Run `hotloop view` again and open its new address.");
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type") === "application/json";
  throw new Error(isJson ? (await response.json()).error : await response.text());
}

export function ask(what, parameters = {}) {
  return request(`${store.project}/${what}?${new URLSearchParams(parameters)}`);
}

export async function openProject(project) {
  store.project = project;
  store.verdicts = { byLoop: {}, waiting: [] };
  // A damaged classifications file must not keep the survey from being shown.
  const verdicts = refreshVerdicts().catch(reportError);
  [store.setting, store.summary] = await Promise.all([request("setting"), ask("summary"), verdicts]);
}

const listeners = [];

/** Calls `redraw` when the scheme or the verdicts change, for as long as `element` is on the page. */
export function watch(element, redraw) {
  listeners.push({ element, redraw });
  redraw();
  return element;
}

function announce() {
  for (const listener of [...listeners]) {
    if (listener.element.isConnected) listener.redraw();
    else listeners.splice(listeners.indexOf(listener), 1);
  }
}

export function setScheme(scheme) {
  store.scheme = scheme;
  announce();
}

let queue = Promise.resolve();

// Requests go one at a time, so that quick clicks are saved in the order in which they were made.
function exchangeVerdicts(options) {
  const project = store.project;
  const done = queue.then(async () => {
    const verdicts = await request(`${project}/verdicts`, options);
    if (project !== store.project || JSON.stringify(verdicts) === JSON.stringify(store.verdicts)) return;
    store.verdicts = verdicts;
    announce();
  });
  queue = done.catch(() => {});
  return done;
}

export const refreshVerdicts = () => exchangeVerdicts();

export const verdictOf = (loop) => store.verdicts.byLoop[loop.id];

export function classify(loop, label, note) {
  const body = JSON.stringify({ loop: loop.id, label, note });
  return exchangeVerdicts({ method: "PUT", body, keepalive: true }).catch((error) => {
    throw new Error(`Not saved. ${error.message}`);
  });
}

export function address(view, parameters = {}) {
  const query = new URLSearchParams({ project: store.project });
  for (const [name, value] of Object.entries(parameters)) if (value !== undefined) query.set(name, value);
  return `#${view}?${query}`;
}

export const sourceAddress = ({ file, line, kind, key }) =>
  address("source", { file, line, loop: kind === "loop" ? key : undefined });
