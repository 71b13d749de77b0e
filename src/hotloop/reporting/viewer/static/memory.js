// What the page remembers through Back and reload. It lasts as long as the browser's tab.

// Another viewer may get the same port, and its nodes have other keys. Its token differs.
const PREFIX = new URL("..", import.meta.url).pathname;

/** An object whose properties are stored as they are set. */
export function remembered(name, defaults = {}) {
  const key = PREFIX + name;
  const state = { ...defaults, ...JSON.parse(sessionStorage.getItem(key)) };
  const set = (_, property, value) => {
    state[property] = value;
    sessionStorage.setItem(key, JSON.stringify(state));
    return true;
  };
  return new Proxy(state, { set });
}

export const uniqueName = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** What belongs to the current entry of the history. It is empty on the first visit. */
export function thisVisit() {
  if (!history.state) history.replaceState(uniqueName(), "");
  return remembered(`visit ${history.state}`);
}

export const replaceAddress = (address) => history.replaceState(history.state, "", address);
