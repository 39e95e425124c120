// The list of conversations, with its filters. Each transcript stays unparsed until it is opened or searched.

const PAGE = 50;
const NO_FINDINGS = "No findings";
const TOOLS = JSON.parse(byId("tools").textContent);
const ORDERS = {
  worst: (a, b) => a.rank.reduce((settled, value, index) => settled || b.rank[index] - value, 0),
  identity: (a, b) => b.identity - a.identity,
  drift: (a, b) => b.drift - a.drift,
  input: () => 0,
};
const BROAD_FILTERS = new Map([
  ["", () => true],
  ["any", (row) => row.found.length > 0],
  ["none", (row) => !row.found.length && !row.flagged],
  ["marked", (row) => marks.of(row).length > 0],
  ["flagged", (row) => row.flagged],
]);

const copies = new Map();
const rows = [...document.querySelectorAll("script.row")].map((script) => {
  const row = { ...JSON.parse(script.textContent), script: script.nextElementSibling };
  const conversation = row.id.toWellFormed();
  copies.set(conversation, (copies.get(conversation) ?? 0) + 1);
  return { ...row, address: { conversation, copy: String(copies.get(conversation)) } };
});
const [form, list, panel] = [byId("filters"), byId("rows"), byId("conversation")];
const controls = form.elements;
const narrow = matchMedia("(max-width: 900px)");

/** What is on the screen: the place, the conversations that match, the page of them, the open one and its timeline. */
const view = { place: {}, shown: [], page: 0, row: null, timeline: null, reading: null };

const marks = new Marks(rows, drawMarked);

const isAt = ({ address }, place) => address.conversation === place.conversation && address.copy === place.copy;
const detailOf = (row) => JSON.parse(row.script.textContent);

function wordsOf(row) {
  if (row.words === undefined) {
    const { entries, labels } = detailOf(row);
    const badges = [row.flagged ? "flagged" : "", row.found.length ? "" : NO_FINDINGS];
    row.words = [row.id, ...badges, ...labels.flat(), ...entries.map(textOf)].join("\0");
  }
  return row.words;
}

/** The conversations that pass the filters, in order. `kept` stays among them whatever its findings. */
function matching({ search, finding, tool, outcome, order }, kept = null) {
  const terms = termsOf(search).map((term) => new RegExp(term, "i"));
  const among = (pairs, wanted) => pairs.some(([name, about]) => name === wanted && (tool === null || about === tool));
  const isFound = BROAD_FILTERS.get(finding) ?? ((row) => among(row.found, finding));
  return rows
    .filter((row) => tool === null || row.tools.includes(tool))
    .filter((row) => row === kept || isFound(row))
    .filter((row) => !outcome || among(row.outcomes, outcome))
    .filter((row) => terms.every((term) => term.test(wordsOf(row))))
    .sort(Object.hasOwn(ORDERS, order) ? ORDERS[order] : ORDERS.worst);
}

function drawRow(row) {
  const kinds = Object.keys(KINDS).filter((name) => row.found.some(([each]) => each === name));
  const badges = kinds.length ? kinds.map((name) => kindBadge(KINDS[name])) : badge("good", NO_FINDINGS);
  const marked = marks.of(row).length;
  row.button = el(
    "button",
    { type: "button", onclick: () => choose(row) },
    el("strong", {}, breakable(row.id)),
    el("span", { class: "opening soft" }, row.opening),
    el("span", { class: "badges" }, badges, marked > 0 && badge("low", `${count(marked)} marked`)),
  );
  return el("li", {}, row.button);
}

const pageOf = (row) => Math.max(0, Math.floor(view.shown.indexOf(row) / PAGE));

function drawList() {
  const { shown, page } = view;
  const onPage = shown.slice(page * PAGE, (page + 1) * PAGE);
  refill(list, onPage.map(drawRow));
  byId("pager").hidden = shown.length <= PAGE;
  refill(byId("range"), `${count(page * PAGE + 1)} to ${count(page * PAGE + onPage.length)}`);
  byId("previous").disabled = page === 0;
  byId("next").disabled = (page + 1) * PAGE >= shown.length;
}

function drawFilters(place) {
  const { search, finding, tool, outcome, order } = place;
  // A tool's name may be any string, the empty one included, so its control holds its place in the summary.
  const values = { search, finding, tool: tool === null ? "" : String(TOOLS.indexOf(tool)), outcome, order };
  for (const [name, value] of Object.entries(values)) if (controls[name].value !== value) controls[name].value = value;
  for (const button of document.querySelectorAll("[data-filter]")) {
    button.ariaPressed = values[button.dataset.filter] === button.value;
  }
  refill(byId("matching"), view.shown.length < rows.length && `${count(view.shown.length)} of `, count(rows.length));
  byId("clear").disabled = Object.entries(UNFILTERED).every(([name, value]) => place[name] === value);
}

function drawCurrent(row) {
  // One stop in the tab order for the whole list; the arrow keys move within it.
  list.querySelectorAll("button").forEach((button, index) => {
    const current = button === row?.button;
    fill(button, { "aria-current": current, tabindex: (row ? current : index === 0) ? 0 : -1 });
  });
  if (!row) return;
  const [inner, outer] = [row.button.getBoundingClientRect(), list.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) list.scrollTop += inner.top - outer.top;
}

/** A conversation that has just lost its last mark stays open. */
function drawMarked() {
  if (view.place.finding === "marked") {
    view.shown = matching(view.place, view.row);
    view.page = pageOf(view.row);
    drawFilters(view.place);
  }
  drawList();
  drawCurrent(view.row);
  if (!view.row) drawDetail(null);
}

/** The entry at the top of the window, if the reader has scrolled into the timeline. */
function readingAt(timeline) {
  const items = [...timeline.list.children];
  const offset = items.findIndex((item) => item.getBoundingClientRect().bottom > 0);
  return offset > 0
    ? { row: view.row, index: timeline.from + offset, top: items[offset].getBoundingClientRect().top }
    : null;
}

/** Draws `row`, or that nothing matches. A conversation that is drawn again stays where the reader had it. */
function drawDetail(row, turn) {
  if (view.timeline) view.reading = readingAt(view.timeline);
  if (!row) {
    view.timeline = null;
    const why = rows.length ? "No conversation matches these filters." : "There are no conversations.";
    refill(panel, el("p", { class: "empty" }, view.shown.length ? "Choose a conversation from the list." : why));
    return;
  }
  const reading = view.reading?.row === row ? view.reading : null;
  const detail = detailOf(row);
  const timeline = new Timeline(detail.entries, (picked) => go({ turn: String(picked) }));
  timeline.draw((reading?.index ?? (turn === null ? (timeline.hits[0] ?? 0) : timeline.placeOf(turn))) - WINDOW / 2);
  refill(panel, drawConversation(row, detail, timeline));
  view.timeline = timeline;
  drawHits();
  if (reading) scrollBy(0, timeline.item(reading.index).getBoundingClientRect().top - reading.top);
}

function drawHits() {
  const { hits = [], hit = null } = view.timeline ?? {};
  byId("hits").hidden = !hits.length;
  refill(byId("hit"), hit !== null && `${count(hit + 1)} of `, counted(hits.length, "message"), " with a hit");
}

/** Says what a link names that cannot be shown. */
function drawAstray(place, row, linked) {
  const name = el("b", {}, place.conversation, place.copy !== "1" && ` (copy ${place.copy})`);
  let words = null;
  if (row && Number(place.turn) > row.turns) words = [name, ` has no turn ${place.turn}.`];
  else if (!row && linked && !rows.some((each) => isAt(each, place))) words = [name, " is not in this report."];
  else if (!row && linked) words = [name, " does not match these filters. ", link("Show it", () => go(UNFILTERED))];
  refill(byId("astray"), words).hidden = !words;
}

/** Shows `wanted`, and returns it. Another conversation stands in for one that is filtered out, unless it was `linked`. */
function render(wanted, linked = false) {
  const changed = (name) => wanted[name] !== view.place[name];
  const refiltered = [...Object.keys(UNFILTERED), "order"].some(changed);
  if (refiltered) {
    const terms = termsOf(wanted.search);
    sought = terms.length ? new RegExp(`(${terms.join("|")})`, "i") : null;
    view.shown = matching(wanted);
    drawFilters(wanted);
  }
  const named = view.shown.find((row) => isAt(row, wanted));
  const row = named ?? (linked ? null : view.shown[0]) ?? null;
  const place = named || !row ? wanted : { ...wanted, ...row.address, turn: null };
  const turn = /^\d+$/.test(place.turn) ? Number(place.turn) : null;
  const page = pageOf(row);
  if (refiltered || page !== view.page) {
    view.page = page;
    drawList();
  }
  drawCurrent(row);
  drawAstray(place, row, linked);
  if (!row || row !== view.row || changed("search")) drawDetail(row, turn);
  view.timeline?.select(turn);
  Object.assign(view, { place, row });
  drawHits();
  return place;
}

function go(changes, gesture = null) {
  const before = view.place;
  writeAddress(render({ ...before, ...changes }), { gesture });
  const another = view.place.conversation !== before.conversation || view.place.copy !== before.copy;
  if (another && byId("detail").getBoundingClientRect().top < 0) byId("detail").scrollIntoView();
}

function choose(row) {
  go({ ...row.address, turn: null });
  if (!narrow.matches) return;
  byId("detail").scrollIntoView();
  byId("detail").focus({ preventScroll: true });
}

function move(index, gesture = null) {
  go({ ...view.shown[clamp(index, 0, view.shown.length - 1)].address, turn: null }, gesture);
  view.row.button.focus();
}

/** Goes where the address says. `#12` is short for the twelfth conversation of the input. */
function follow() {
  const numbered = rows[Number(location.hash.slice(1)) - 1];
  const short = /^#\d+$/.test(location.hash) && { conversation: location.hash, ...numbered?.address };
  const [wanted, before] = [{ ...readAddress(), ...short }, { ...view }];
  const place = render(wanted, wanted.conversation !== null);
  if (numbered) writeAddress(place, { corrects: true });
  if (!byId("astray").hidden) return byId("detail").scrollIntoView();
  if (!view.row || (view.row === before.row && place.turn === before.place.turn)) return;
  if (view.timeline.turn !== null) view.timeline.show(view.timeline.placeOf(view.timeline.turn));
  else if (wanted.conversation === null) scrollTo(0, 0);
  else byId("detail").scrollIntoView();
}

function filter(name, value, gesture = null) {
  go({ [name]: name === "tool" ? (TOOLS[value] ?? null) : value }, gesture);
}

function stepHit(step) {
  view.timeline?.stepHit(step);
  drawHits();
}

form.addEventListener("input", ({ target }) =>
  filter(target.name, target.value, target === controls.search ? "typing" : null),
);
form.addEventListener("submit", (event) => event.preventDefault());
controls.search.addEventListener("keydown", (event) => event.key === "Enter" && stepHit(event.shiftKey ? -1 : 1));
controls.search.addEventListener("blur", () => (lastGesture = null));
onClick("clear", () => {
  go(UNFILTERED);
  controls.search.focus({ preventScroll: true });
});
onClick("previous", () => move((view.page - 1) * PAGE));
onClick("next", () => move((view.page + 1) * PAGE));
onClick("previous-hit", () => stepHit(-1));
onClick("next-hit", () => stepHit(1));
for (const id of ["skip", "to-list"]) onClick(id, () => (view.row?.button ?? controls.search).focus());
for (const button of document.querySelectorAll("[data-filter]")) {
  button.addEventListener("click", () =>
    filter(button.dataset.filter, button.ariaPressed === "true" ? "" : button.value),
  );
}
list.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity }[event.key];
  if (!step) return;
  event.preventDefault();
  move(view.shown.indexOf(view.row) + step, "arrows");
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === controls.search) return;
  event.preventDefault();
  controls.search.focus();
});
addEventListener("popstate", follow);
marks.load();
follow();
