// One conversation: its figures, its findings, its plots, and a timeline that is drawn a window at a time.

const WINDOW = 300;

const breakable = (id) => id.split(/(?<=\/)(?=\w)/).map((part, index) => [index > 0 && el("wbr"), marked(part)]);

/** Each finding of a conversation, with its entry. */
function findingsOf(entries) {
  return entries.flatMap((entry, index) => (entry.findings ?? []).map((finding) => ({ finding, entry, index })));
}

class Timeline {
  /** `onTurn` is told of each turn that the reader picks. */
  constructor(entries, onTurn) {
    this.entries = entries;
    this.findings = findingsOf(entries);
    this.onTurn = onTurn;
    this.turn = null;
    this.from = 0;
    this.hits = sought ? entries.flatMap((entry, index) => (sought.test(textOf(entry)) ? [index] : [])) : [];
    this.hit = null;
    this.node = el("div", { class: "timeline" });
  }

  draw(from) {
    this.from = clamp(from, 0, Math.max(0, this.entries.length - WINDOW));
    const to = Math.min(this.entries.length, this.from + WINDOW);
    const more = (label, index) =>
      fill(
        link(label, () => this.show(index)),
        { class: "link more" },
      );
    this.list = el(
      "ol",
      {},
      this.entries.slice(this.from, to).map((_, offset) => this.drawEntry(this.from + offset)),
    );
    refill(
      this.node,
      this.from > 0 && more(`${count(this.from)} earlier entries`, this.from - 1),
      this.list,
      to < this.entries.length && more(`${count(this.entries.length - to)} later entries`, to),
    );
    this.select(this.turn);
  }

  drawEntry(index) {
    const entry = this.entries[index];
    const opens = entry.turn > (this.entries[index - 1]?.turn ?? 0);
    const taken = this.findings.filter(({ finding }) => finding.source?.entry === index);
    const item = drawEntry(
      entry,
      opens && link(`Turn ${entry.turn}`, () => this.goTo(index)),
      drawBody(
        entry,
        taken.map(({ finding }) => finding.value),
        (place) => this.goTo(place),
      ),
      "held" in entry && this.drawHeld(entry),
      this.findings.filter((each) => each.index === index).map((each) => drawFinding(each, this)),
    );
    item.classList.toggle("first", opens && index > 0);
    return item;
  }

  /** Leads from an answer, or from a call that is made again, to the call that was held. */
  drawHeld({ role, held }) {
    const label = role === "call" ? "This is the call that was held earlier" : "Show the held call";
    return el("p", { class: "aside" }, turnLink(label, held, this));
  }

  /** What the user says after a turn has its number, but leads to the next. */
  select(turn) {
    this.turn = turn;
    [...this.list.children].forEach((item, offset) => {
      const entry = this.entries[this.from + offset];
      fill(item, { "aria-current": entry.turn === turn && !["user", "system"].includes(entry.role) ? "true" : null });
    });
  }

  placeOf(turn) {
    return Math.max(
      0,
      this.entries.findIndex((entry) => entry.turn >= turn),
    );
  }

  item(index) {
    if (index < this.from || index >= this.from + WINDOW) this.draw(index - WINDOW / 2);
    return this.list.children[index - this.from];
  }

  show(index) {
    const item = this.item(index);
    item.scrollIntoView({ block: item.offsetHeight > innerHeight * 0.7 ? "start" : "center" });
    item.focus({ preventScroll: true });
  }

  goTo(index) {
    this.onTurn(this.entries[index].turn);
    this.show(index);
  }

  /** Brings the next entry with a hit into view, or the one before, and leaves the focus where it is. */
  stepHit(step) {
    if (!this.hits.length) return;
    this.hit = ((this.hit ?? (step > 0 ? -1 : 0)) + step + this.hits.length) % this.hits.length;
    const item = this.item(this.hits[this.hit]);
    const hit = item.querySelector(".hit") ?? item;
    this.node.querySelector(".reached")?.classList.remove("reached");
    hit.classList.add("reached");
    hit.scrollIntoView({ block: "center" });
  }
}

/** Each file that the session's calls changed, once, with a link to the call that lost it or else to the last. */
function drawChangedFiles(timeline) {
  const files = new Map();
  let more = 0;
  timeline.entries.forEach(({ changes }, index) => {
    more += changes?.more ?? 0;
    for (const [path, how] of changes?.files ?? []) {
      const was = files.get(path)?.[1];
      if (was !== "lost") files.set(path, [path, was === "added" && how === "changed" ? was : how, index]);
    }
  });
  const row = (path, index) => link(marked(path), () => timeline.goTo(index));
  const heading = el("h3", {}, `Changed files (${count(files.size)})`);
  return files.size > 0 && [heading, drawFiles([...files.values()], more, row)];
}

function drawConversation(row, detail, timeline) {
  const facts = [
    ["turns", count(row.turns)],
    ["tool calls", count(row.calls)],
    ["identity score", figure(row.identity)],
    ["drift score", figure(row.drift)],
    ...detail.labels,
  ];
  const plots = detail.plots.map((plot) => drawPlot(plot, (turn) => timeline.goTo(timeline.placeOf(turn))));
  return el(
    "article",
    {},
    el("h2", {}, breakable(row.id), " ", row.flagged && badge("high", marked("flagged"))),
    el(
      "p",
      { class: "facts" },
      facts.map(([name, value]) => el("span", {}, marked(name), " ", el("b", {}, marked(value)))),
    ),
    drawFindings(timeline),
    drawChangedFiles(timeline),
    plots.length > 0 && [el("h3", {}, "By turn"), el("div", { class: "plots" }, plots)],
    el("h3", {}, "Timeline"),
    timeline.node,
  );
}
