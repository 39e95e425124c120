// Signing in, and the three lists. New requests join the queue's end, and answered ones stay until they are hidden.

const POLL_MS = 2000;
const TYPING_MS = 150;
const PAGE = 20;
const HISTORY_PAGE = 100;
const TABS = ["waiting", "grants", "history"];

const cards = new Map();
const queue = { rows: [], tag: null, room: PAGE, words: "" };
const grants = { rows: [], tag: null, drawn: new Map() };
const past = { rows: [], tag: null, room: HISTORY_PAGE, drawn: new Map() };
let round = Promise.resolve();
let typing = null;

const currentTab = () => TABS.find((tab) => location.hash === `#${tab}`) ?? "waiting";

function addCard(id, where) {
  const card = new Card(id, refresh);
  cards.set(id, card);
  byId("requests")[where](card.node);
  return card;
}

/** One whose answer is on its way stays, to say what came of it. */
function dropCards(chosen) {
  for (const card of [...cards.values()].filter((card) => chosen(card) && !card.controls.busy)) {
    card.node.remove();
    cards.delete(card.id);
  }
}

async function drawQueue(words) {
  const matching = new Set(queue.rows.filter((row) => row.found).map((row) => row.id));
  const waiting = new Set(queue.rows.map((row) => row.id));
  if (words !== queue.words) dropCards((card) => !matching.has(card.id));
  queue.words = words;
  for (const id of [...matching].slice(0, queue.room)) if (!cards.has(id)) addCard(id, "append");
  // In order, so that a card never appears above one that is being read.
  for (const card of [...cards.values()]) {
    const stale = !card.request || card.open || waiting.has(card.id) || card.request.answer?.revocable;
    if (stale && !card.erased) await card.load();
    card.tick();
  }
  const unshown = [...matching].filter((id) => !cards.has(id)).length;
  const quiet = queue.rows.length
    ? "No waiting request matches the filter."
    : "Nothing is waiting. New requests appear here by themselves.";
  refill(byId("quiet"), quiet).hidden = matching.size > 0;
  refill(byId("more"), `Show more (${count(unshown)} further)`).hidden = !unshown;
  byId("tidy").hidden = [...cards.values()].every((card) => card.open);
}

/** Rows that are on the page stay on it, open or not. `make` gives a row's node, and how to bring it up to date. */
async function drawRows(list, place, rows, make, empty) {
  list.drawn = new Map(rows.map(({ id }) => [id, list.drawn.get(id) ?? make(id)]));
  const nodes = [...list.drawn.values()].map(({ node }) => node);
  for (const node of [...place.children]) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, at) => place.children[at] === node || place.insertBefore(node, place.children[at] ?? null));
  if (!nodes.length) refill(place, el("p", { class: "empty" }, empty));
  const redraw = (row) => {
    const [item, text] = [list.drawn.get(row.id), JSON.stringify(row)];
    if (item.text !== text) item.draw(row);
    item.text = text;
    return item.poll?.();
  };
  await Promise.all(rows.map(redraw));
}

function answeredRow(id) {
  const card = new Card(id, refresh);
  const summary = el("summary");
  const poll = async () => node.open && !card.erased && card.load();
  const node = el("details", { ontoggle: () => poll().catch(complain) }, summary, card.node);
  const draw = ({ outcome, tool, brief, by, approved_by: approver, at }) => {
    const before = approver && !["confirmed", "edited"].includes(outcome) && `approved by ${approver} · `;
    refill(
      summary,
      badge(...outcomeOf(outcome)),
      el("span", { class: "brief" }, el("code", {}, el("b", {}, tool), " ", brief)),
      el("span", { class: "aside" }, before, by && [el("b", {}, by), " · "], clockTime(at)),
    );
  };
  return { node, draw, poll };
}

function grantRow(id) {
  const terms = el("div");
  const controls = new Controls(refresh);
  controls.show(fill(controls.form(`approvals/grants/${id}`, endGrantForm()), { class: "inline" }));
  const draw = ({ tool, when, user, session, by, at, expires }) =>
    refill(
      terms,
      el("div", { class: "head" }, el("h2", {}, tool), el("span", { class: "expiry" }, `until ${clockTime(expires)}`)),
      drawFacts({ user, session, "granted by": by, at: clockTime(at), id: id.slice(0, 8) }),
      el("p", {}, when ? ["Runs unasked where ", el("code", {}, exactly(when))] : "Every call runs unasked."),
    );
  return { node: el("article", { class: "grant" }, terms, controls.node), draw };
}

async function fetchInto(list, route, parameters) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  const reply = await ask(`desk/${route}${query && `?${query}`}`, { tag: list.tag });
  if (reply) Object.assign(list, { rows: reply.data, tag: reply.tag });
}

function complain(error) {
  if (error.status === 401) return signOut();
  refill(byId("trouble"), `This page may be out of date: ${error.message}. Trying again…`).hidden = false;
}

/** The desk does the filtering, since only it has every value and the whole history. */
async function update() {
  const q = byId("filter").value.trim();
  await Promise.all([fetchInto(queue, "requests", { q }), fetchInto(grants, "grants", { q })]);
  refill(byId("total"), count(queue.rows.length));
  refill(byId("granted"), count(grants.rows.length)).hidden = !grants.rows.length;
  document.title = `${queue.rows.length ? `(${count(queue.rows.length)}) ` : ""}turnkeel desk`;
  const none = (otherwise) => (q ? "Nothing matches the filter." : otherwise);
  if (currentTab() === "history") {
    await fetchInto(past, "history", { limit: past.room, q });
    byId("older").hidden = past.rows.length < past.room;
    await drawRows(past, byId("answers"), past.rows, answeredRow, none("No request has been answered yet."));
  } else if (currentTab() === "grants") {
    const found = grants.rows.filter((row) => row.found);
    await drawRows(grants, byId("in-force"), found, grantRow, none("No grant is in force."));
  } else await drawQueue(q);
  byId("trouble").hidden = true;
}

/** Updates run one after another, so that an older one cannot undo a newer. */
function refresh(first = () => {}) {
  round = round.then(first).then(update).catch(complain);
  return round;
}

/** The address names a tab, or a request by as much of its id as a card shows, or more. */
async function followAddress() {
  for (const tab of TABS) {
    byId(`${tab}-tab`).hidden = tab !== currentTab();
    byId(`to-${tab}`).ariaCurrent = tab === currentTab();
  }
  const linked = location.hash.toLowerCase().match(/^#([0-9a-f]{8,32})$/)?.[1];
  if (!linked) return;
  const { id } = await ask(`desk/requests/${linked}/answer`).catch(() => ({ id: linked }));
  const card = cards.get(id) ?? addCard(id, "prepend");
  await card.load();
  for (const each of cards.values()) each.node.classList.toggle("linked", each === card);
  card.node.scrollIntoView();
  card.node.focus({ preventScroll: true });
  noteMoves(true);
}

function signOut() {
  sessionStorage.removeItem(TOKEN);
  location.reload();
}

async function signIn() {
  try {
    const approver = await ask("desk/approver");
    skew = approver.now - Date.now() / 1000;
    refill(
      byId("name"),
      el("b", {}, approver.name || "the operator"),
      approver.roles.length > 0 && ` · ${approver.roles.join(", ")}`,
    );
  } catch (error) {
    sessionStorage.removeItem(TOKEN);
    refill(
      byId("refused"),
      error.status === 401 ? "That is not an approver's token." : `Not signed in: ${error.message}.`,
    );
    return showSignIn();
  }
  byId("sign-in").reset();
  byId("sign-in").hidden = true;
  byId("desk").hidden = byId("who").hidden = false;
  // Unlike "hashchange", this also comes when the same link is followed again.
  addEventListener("popstate", () => refresh(followAddress));
  await refresh(followAddress);
  for (;;) {
    await new Promise((done) => setTimeout(done, POLL_MS));
    await refresh();
  }
}

function showSignIn() {
  byId("sign-in").hidden = false;
  byId("token").select();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  if (sessionStorage.getItem(TOKEN) !== null) return;
  sessionStorage.setItem(TOKEN, byId("token").value.trim());
  signIn();
});
byId("filter").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(refresh, TYPING_MS);
});
onClick("sign-out", signOut);
for (const tab of TABS) onClick(`to-${tab}`, () => (location.hash = tab));
onClick("more", () => refresh(() => (queue.room += PAGE)));
onClick("older", () => refresh(() => (past.room += HISTORY_PAGE)));
onClick("tidy", () => {
  history.replaceState(null, "", "#");
  refresh(() => dropCards((card) => !card.open));
});
if (sessionStorage.getItem(TOKEN) === null) showSignIn();
else signIn();
