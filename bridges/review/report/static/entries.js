// The entries of a conversation, as the report and the desk both draw them.

const WHO = { system: "Operator", user: "User", agent: "Agent", call: "Call", result: "Result", note: "Note" };
const LASTING_EFFECTS = ["destroys", "publishes", "alters_system", "unreadable", "leaks", "reads_secrets"];

/** `goTo` takes the place of an entry, where the page can show it. */
function drawSource({ tone, words, tool, entry }, goTo) {
  const linked = goTo && Number.isInteger(entry);
  return el("span", { class: `source dot ${tone}` }, marked(words), linked ? link(tool, () => goTo(entry)) : tool);
}

/** `values` holds the parts to mark, by argument. */
function drawArguments(all, values, goTo) {
  const row = ({ name, text, source }) => [
    el("dt", {}, marked(name)),
    el("dd", {}, folded(text, values(name), PREVIEW.short), source && drawSource(source, goTo)),
  ];
  return el("dl", { class: "arguments" }, all.map(row));
}

const effectName = (kind) => kind.replaceAll("_", " ");

function drawEffects({ kinds, detail }) {
  const tone = (kind) => (LASTING_EFFECTS.includes(kind) ? "high" : "low");
  const badges = kinds.map((kind) => badge(tone(kind), marked(effectName(kind))));
  return el("p", { class: "effects" }, between(badges, " "), " ", marked(detail));
}

const CHANGE_TONES = { added: "good", changed: "low", removed: "medium", lost: "high" };
const FILES_SHOWN = 8;

/** Rows of a path and how it changed. Lost work comes first, and the rest of a long list is folded away. */
function drawFiles(files, more, row = (path) => marked(path)) {
  const item = ([path, how, place]) =>
    el("li", {}, badge(CHANGE_TONES[how], marked(how)), " ", el("code", {}, row(path, place)));
  const list = (some) => el("ul", { class: "files" }, some.map(item));
  const ordered = [...files.filter(([, how]) => how === "lost"), ...files.filter(([, how]) => how !== "lost")];
  const rest = ordered.slice(FILES_SHOWN);
  const open = Boolean(sought) && rest.some(([path]) => path.search(sought) >= 0);
  const summary = el("summary", {}, `${count(rest.length)} more`);
  return [
    list(ordered.slice(0, FILES_SHOWN)),
    rest.length > 0 && el("details", { open: open || null }, summary, list(rest)),
    more > 0 && el("p", { class: "aside" }, `${count(more)} more are not in the journal.`),
  ];
}

function drawChanges({ files, more, checkpoint }) {
  const command = el("code", {}, `turnkeel undo ${checkpoint}`);
  return [drawFiles(files, more), el("p", { class: "aside" }, "To take it back: ", command)];
}

function drawRules(rules) {
  const names = rules.map((name) => el("b", {}, marked(name)));
  return el("p", { class: "aside" }, "Decided by ", between(names, ", "));
}

const badgesOf = (entry) => (entry.badges ?? []).map(([tone, label]) => badge(tone, marked(label)));

function drawCall(call, goTo) {
  const values = (name) => (call.findings ?? []).filter((each) => each.argument === name).map((each) => each.value);
  return el(
    "div",
    { class: "called" },
    el("p", { class: "head" }, el("code", {}, marked(call.tool || "(no name)")), badgesOf(call)),
    drawArguments(call.arguments, values, goTo),
    call.effects && drawEffects(call.effects),
    call.changes && drawChanges(call.changes),
    call.rules && drawRules(call.rules),
    call.why && el("p", { class: "aside" }, marked(call.why)),
  );
}

function drawResult(result, values) {
  const body = folded(unescaped(result.text) || "(empty)", values, PREVIEW.short, "code");
  body.prepend(el("p", { class: "head soft" }, el("span", {}, marked(result.tool)), badgesOf(result)));
  return body;
}

/** A host puts its own text in the user's role, and that must not pass for the user's. */
function drawUser({ text, typed }, values) {
  const said = (kind, words, size) => fill(folded(words, values, size), { class: `said ${kind}` });
  if (typed === undefined) return said("typed", text, PREVIEW.long);
  const whole = said("hosted", text, PREVIEW.short);
  const caption = typed
    ? "As the host sent it. The user typed only the part below."
    : "The host wrote this. The user did not type it.";
  whole.prepend(el("p", { class: "aside" }, el("b", {}, caption)));
  return [whole, typed && said("typed", typed, PREVIEW.long)];
}

function drawBody(entry, values = [], goTo = null) {
  if (entry.role === "call") return drawCall(entry, goTo);
  if (entry.role === "result") return drawResult(entry, values);
  if (entry.role === "user") return drawUser(entry, values);
  return entry.text && folded(entry.text, values, entry.role === "system" ? PREVIEW.glance : PREVIEW.long);
}

function drawEntry(entry, label, ...content) {
  const who = el("div", { class: "who" }, label, el("span", {}, WHO[entry.role]));
  return el("li", { class: `entry ${entry.role}`, tabindex: -1 }, who, el("div", {}, content));
}
