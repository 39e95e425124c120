// Where the reader is. It lives in the address, so that a link, a reload, Back and Forward all lead to it.

const UNFILTERED = { search: "", finding: "", tool: null, outcome: "" };
const NOWHERE = { conversation: null, copy: "1", turn: null, ...UNFILTERED, order: "worst" };

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(NOWHERE).map(([name, absent]) => [name, given.get(name) ?? absent]));
}

let lastGesture = null;

/** A run of one `gesture`, such as typing, is a single step back. A place that only corrects the address is none. */
function writeAddress(place, { gesture = null, corrects = false } = {}) {
  const hash = `#${new URLSearchParams(Object.entries(place).filter(([name, value]) => value !== NOWHERE[name]))}`;
  if (hash === (location.hash || "#")) return;
  const continues = corrects || (gesture !== null && gesture === lastGesture);
  history[continues ? "replaceState" : "pushState"](null, "", hash);
  lastGesture = gesture;
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => (lastGesture = null));
