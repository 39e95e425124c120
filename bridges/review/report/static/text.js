// Long text, folded, with values and the hits of a search marked in it.

/** The most characters and lines that show before text is unfolded. */
const PREVIEW = { glance: [160, 1], short: [420, 4], long: [900, 12] };
const WORTH_FOLDING = 40;

/** What is being searched for: a pattern with one group, or null. */
let sought = null;

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** A pattern for any of `values` as a whole, so that 50 is not found in 500. */
function anyOf(values) {
  const whole = (value) => {
    const [before, after] = [/^\w/.test(value) ? "(?<!\\w)" : "", /\w$/.test(value) ? "(?!\\w)" : ""];
    return before + literal(value) + after;
  };
  const wanted = values.filter((value) => value && value.length <= 1000).sort((a, b) => b.length - a.length);
  return wanted.length ? new RegExp(`(${wanted.map(whole).join("|")})`, "i") : null;
}

function marked(text, values = []) {
  const mark = (whole, pattern, kind, rest) =>
    (pattern ? whole.split(pattern) : [whole]).map((part, index) =>
      index % 2 ? el("mark", { class: kind }, part) : rest(part),
    );
  const pattern = anyOf(values);
  return mark(text, sought, "hit", (part) => mark(part, pattern, "value", (plain) => plain));
}

/** Where a preview of `text` starts and ends: at its beginning, unless that would hide the first of `values`. */
function preview(text, values, [characters, lines]) {
  const end = (from) =>
    from +
    text
      .slice(from, from + characters)
      .split("\n", lines)
      .join("\n").length;
  const found = anyOf(values)?.exec(text);
  const hidden = found?.index > 0 && found.index + found[0].length > end(0);
  const from = hidden ? Math.max(text.lastIndexOf("\n", found.index) + 1, found.index - characters / 2) : 0;
  return [from, end(from)];
}

/** Text that shows only a preview, until the rest is asked for or holds a hit. */
function folded(text, values, size, kind = "") {
  const [from, to] = preview(text, values, size);
  const body = el("div", { class: `text ${kind}` });
  if (text.length - (to - from) < WORTH_FOLDING)
    return el("div", { class: "said" }, refill(body, marked(text, values)));
  const part = text.slice(from, to).trimEnd();
  const hits = (within) => (sought ? within.split(sought).length : 0);
  const toggle = link("", () => show(toggle.ariaExpanded !== "true"));
  function show(open) {
    refill(body, open ? marked(text, values) : [from > 0 && "… ", marked(part, values), to < text.length && " …"]);
    refill(toggle, open ? "Show less" : `Show all ${count(text.length)} characters`).ariaExpanded = open;
  }
  show(hits(text) > hits(part));
  return el("div", { class: "said" }, body, toggle);
}

function parses(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** A JSON result with its strings as they read, and not as they were escaped. Other text is left alone. */
function unescaped(text) {
  if (!text.includes("\\") || !parses(text)) return text;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, (string) => `"${JSON.parse(string)}"`);
}
