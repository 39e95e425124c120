// Signing in, the queue and the history. New requests join at the end, and answered ones stay until they are hidden.

const POLL_MS = 2000;
const PAGE = 20;
const HISTORY_PAGE = 100;

const cards = new Map();
const queue = { rows: [], tag: null, room: PAGE };
const past = { rows: [], tag: null, room: HISTORY_PAGE, drawn: new Map() };
let round = Promise.resolve();

const inHistory = () => location.hash === "#history";
const linked = () => location.hash.match(/^#([0-9a-f]{32})$/)?.[1];
const wanted = (row) => row.found !== false;
const query = () => encodeURIComponent(byId("filter").value);

function addCard(id) {
  const card = new Card(id, refresh);
  cards.set(id, card);
  byId("requests")[id === linked() ? "prepend" : "append"](card.node);
}

function dropCards(chosen) {
  for (const card of [...cards.values()].filter(chosen)) {
    card.node.remove();
    cards.delete(card.id);
  }
}

async function drawQueue() {
  const matching = queue.rows.filter(wanted);
  const waiting = new Set(queue.rows.map((row) => row.id));
  if (linked() && !cards.has(linked())) addCard(linked());
  for (const { id } of matching.slice(0, queue.room)) if (!cards.has(id)) addCard(id);
  // In order, so that a card never appears above one that is being read.
  for (const card of [...cards.values()]) {
    const stale = !card.request || card.open !== waiting.has(card.id) || card.request.answer?.revocable;
    if (stale && !card.erased) await card.load();
    card.tick();
  }
  const unshown = matching.filter(({ id }) => !cards.has(id)).length;
  const quiet = queue.rows.length
    ? "No waiting request matches the filter."
    : "Nothing is waiting. New requests appear here by themselves.";
  refill(byId("quiet"), quiet).hidden = matching.length > 0;
  refill(byId("more"), `Show more (${count(unshown)} further)`).hidden = !unshown;
  byId("tidy").hidden = [...cards.values()].every((card) => card.open);
}

function drawAnswered(row) {
  const [tone, word] = outcomeOf(row.outcome);
  const card = new Card(row.id, refresh);
  const summary = el(
    "summary",
    {},
    badge(tone, word),
    el("span", { class: "brief" }, el("code", {}, el("b", {}, row.tool), " ", row.brief)),
    el("span", { class: "aside" }, row.by && [el("b", {}, row.by), " · "], clockTime(row.at)),
  );
  return el("details", { ontoggle: () => card.load().catch(complain) }, summary, card.node);
}

/** Rows that are on the page stay on it, open or not, and keep the focus. */
function drawHistory() {
  const drawn = past.drawn;
  const keyed = past.rows.filter(wanted).map((row) => [JSON.stringify(row), row]);
  past.drawn = new Map(keyed.map(([key, row]) => [key, drawn.get(key) ?? drawAnswered(row)]));
  const [list, nodes] = [byId("answers"), [...past.drawn.values()]];
  for (const node of [...list.children]) if (!nodes.includes(node)) node.remove();
  nodes.forEach(
    (node, index) => list.children[index] === node || list.insertBefore(node, list.children[index] ?? null),
  );
  if (!nodes.length)
    refill(
      list,
      el(
        "p",
        { class: "empty" },
        past.rows.length ? "Nothing matches the filter." : "No request has been answered yet.",
      ),
    );
  byId("older").hidden = past.rows.length < past.room;
}

async function fetchInto(list, route) {
  const reply = await ask(route, { tag: list.tag });
  if (reply) Object.assign(list, { rows: reply.data, tag: reply.tag });
}

function complain(error) {
  if (error.status === 401) return signOut();
  refill(byId("trouble"), `This page may be out of date: ${error.message}. Trying again…`).hidden = false;
}

async function update() {
  await fetchInto(queue, `desk/requests${query() && `?q=${query()}`}`);
  refill(byId("total"), count(queue.rows.length));
  document.title = `${queue.rows.length ? `(${count(queue.rows.length)}) ` : ""}turnkeel desk`;
  if (inHistory()) await fetchInto(past, `desk/history?limit=${past.room}&q=${query()}`).then(drawHistory);
  else await drawQueue();
  byId("trouble").hidden = true;
}

/** Updates run one after another, so that an older one cannot undo a newer. */
function refresh(first = () => {}) {
  round = round.then(first).then(update).catch(complain);
  return round;
}

function showTab() {
  byId("history").hidden = !inHistory();
  byId("waiting").hidden = inHistory();
  byId("to-history").ariaCurrent = inHistory();
  byId("to-waiting").ariaCurrent = !inHistory();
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
  addEventListener("hashchange", () => refresh(showTab));
  showTab();
  for (;;) {
    await refresh();
    await new Promise((done) => setTimeout(done, POLL_MS));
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
byId("filter").addEventListener("input", () =>
  refresh(() => dropCards((card) => card)),
);
onClick("sign-out", signOut);
onClick("to-waiting", () => (location.hash = ""));
onClick("to-history", () => (location.hash = "history"));
onClick("more", () => refresh(() => (queue.room += PAGE)));
onClick("older", () => refresh(() => (past.room += HISTORY_PAGE)));
onClick("tidy", () => {
  history.replaceState(null, "", "#");
  refresh(() => dropCards((card) => !card.open));
});
if (sessionStorage.getItem(TOKEN) === null) showSignIn();
else signIn();
