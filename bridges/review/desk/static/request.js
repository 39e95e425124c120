// One request: what would happen, why it was held, what led to it, and the answer.

const ANSWERS = {
  confirmed: ["good", "Approved"],
  edited: ["good", "Edited"],
  rejected: ["high", "Rejected"],
  "taken back": ["high", "Taken back"],
};
const OTHER_ENDS = {
  expired: "Its time ran out, and the call did not run on it.",
  superseded: "This approval did not let the call through, so it was asked about again.",
  overtaken: "The call no longer needs this request: it has other consent.",
  withdrawn: "The user called it off.",
  retracted: "The user took back an answer to the task.",
  lapsed: "Enforce was switched off.",
};
const UNCLEAR = "The user may well have agreed, but their reply was not understood in full.";
const SOON_SECONDS = 300;
const LONG_VALUE = 120;
const FIRST_ENTRIES = 5;

const outcomeOf = (name) => ANSWERS[name] ?? ["low", name[0].toUpperCase() + name.slice(1)];
const action = (label, onclick, kind = "") => el("button", { type: "button", class: `action ${kind}`, onclick }, label);

/** A value is never folded, since its end may be what matters. */
function drawValues(all) {
  const singledOut = all.some(({ unconfirmed }) => !unconfirmed);
  const row = ({ name, text, type, source, unconfirmed, offered }) => [
    el("dt", {}, name),
    el(
      "dd",
      {},
      text
        ? el("span", { class: text.length > LONG_VALUE || text.includes("\n") ? "text long" : "text" }, exactly(text))
        : null,
      el(
        "p",
        { class: "aside" },
        !text && el("span", {}, `empty ${type}`),
        source && drawSource(source),
        unconfirmed && singledOut && el("span", {}, "needs confirmation"),
        offered && el("span", {}, "last time: ", el("code", {}, offered)),
      ),
    ),
  ];
  return all.length
    ? el("dl", { class: "values" }, all.map(row))
    : el("p", { class: "soft" }, "The call has no arguments.");
}

function drawFacts(facts) {
  const fact = ([name, value]) => value && el("span", {}, name, " ", el("b", {}, value));
  return el("p", { class: "facts" }, Object.entries(facts).map(fact));
}

function drawAsk(request, expiry, since) {
  const { user, session, held_at: held, id } = request;
  return el(
    "div",
    { class: "ask" },
    el("div", { class: "head" }, el("h2", {}, request.tool || "(no name)"), expiry),
    drawFacts({ user, session, held: held && clockTime(held), id: id.slice(0, 8) }),
    request.ran_before && el("p", { class: "notice high" }, request.ran_before),
    el("h3", {}, "What would happen"),
    drawValues(request.arguments),
    request.effects && drawEffects(request.effects),
    el("h3", {}, "Why it was held"),
    el("p", { class: "why" }, request.why),
    request.unclear && el("p", { class: "unclear notice low" }, UNCLEAR),
    request.rules.length > 0 && drawRules(request.rules),
    request.roles.length > 0 &&
      el("p", { class: "aside" }, "Needs the role ", el("b", {}, request.roles.join(" and "))),
    request.first_run && el("p", { class: "aside" }, "This call has not run before in this session."),
    since,
  );
}

/** The latest entries, and always the user's last message. */
function drawStory({ entries, arguments: all }) {
  const values = all.filter(({ source }) => source && source.kind !== "none").map(({ text }) => text);
  const draw = (entry) => drawEntry(entry, null, drawBody(entry, values));
  const said = entries.findLastIndex((entry) => entry.role === "user");
  const shown = entries.filter((_, index) => index === said || index >= entries.length - FIRST_ENTRIES);
  const list = el("ol", { tabindex: -1 }, shown.map(draw));
  const rest = link(`Show ${count(entries.length - shown.length)} more`, () => {
    refill(list, entries.map(draw)).focus({ preventScroll: true });
    rest.remove();
  });
  return el(
    "div",
    { class: "story" },
    el("h3", {}, "What led to it"),
    shown.length < entries.length && rest,
    entries.length ? list : el("p", { class: "soft" }, "Nothing was recorded before this call."),
  );
}

function drawGrantState({ in_force: inForce, until, ended_by: by }) {
  const ended = `Similar calls were allowed until ${clockTime(until)}${by && `, when ${by} ended that`}.`;
  return el("p", {}, inForce ? `Similar calls are allowed until ${clockTime(until)}.` : ended);
}

/** The approval, if there was one, and then what ended it. */
function drawOutcome({ acts, spent, overtaken, grant }) {
  const drawAct = ({ outcome, by, at, reason, edit }, place) => {
    const [tone, word] = outcomeOf(outcome);
    const title = el("b", { class: tone }, outcome === "edited" ? "Edited and approved" : word, by && ` by ${by}`);
    const ran = spent && place === 0 && " · the call has run";
    return el(
      "div",
      {},
      el("p", {}, title, el("span", { class: "soft" }, ` · ${clockTime(at)}`, ran)),
      outcome in OTHER_ENDS && el("p", {}, OTHER_ENDS[overtaken ? "overtaken" : outcome]),
      reason && el("p", { class: "text" }, reason),
      edit && drawValues(edit),
      grant && place === 0 && drawGrantState(grant),
    );
  };
  const [tone] = outcomeOf(acts.at(-1).outcome);
  return el("div", { class: `outcome ${tone}`, role: "status" }, acts.map(drawAct));
}

class Card {
  /** `onAnswer` is called once this approver has answered. */
  constructor(id, onAnswer) {
    Object.assign(this, { id, route: `approvals/${id}`, request: null, erased: false, asked: 0, shown: 0 });
    this.expiry = el("span");
    this.since = el("div", { class: "since", "aria-live": "polite" });
    this.controls = new Controls(() => this.load().finally(() => void onAnswer()));
    this.node = el("article", { class: "request", tabindex: -1, hidden: "" });
  }

  get open() {
    return !this.erased && !this.request?.answer;
  }

  /** Once it is drawn only the answer and the user's later words change. A reply that a later one has overtaken is dropped. */
  async load() {
    const turn = ++this.asked;
    try {
      const reply = await ask(`desk/requests/${this.id}${this.request ? "/answer" : ""}`);
      if (turn < this.shown) return;
      this.shown = turn;
      if (this.request) this.showAnswer(reply.answer);
      else this.showWhole(reply);
      this.showSince(reply.since);
    } catch (error) {
      if (error.status !== 404) throw error;
      this.erased = true;
      refill(
        this.node,
        el("p", { class: "soft" }, `The store has no request ${this.id.slice(0, 8)}. It may have been pruned.`),
      );
    }
    this.node.hidden = false;
    this.tick();
  }

  showWhole(request) {
    this.request = request;
    refill(this.node, drawAsk(request, this.expiry, this.since), this.controls.node, drawStory(request)).ariaLabel = request.tool;
    this.showChoices();
  }

  /** What the user has typed since the hold. It holds the buttons back, as a move does, so that it is read first. */
  showSince(texts) {
    if (this.said === (this.said = JSON.stringify(texts))) return;
    const said = texts.map((text) => el("p", { class: "notice medium text" }, exactly(text)));
    refill(this.since, said.length > 0 && el("h3", {}, "The user has said since"), said);
    if (said.length) noteMoves(true);
  }

  showAnswer(answer) {
    if (JSON.stringify(answer) === JSON.stringify(this.request.answer)) return;
    const unsent = !this.controls.busy && this.open && this.node.querySelector("form");
    this.request.answer = answer;
    this.showChoices();
    if (unsent) refill(this.controls.problem, "This happened while you were writing, so your answer was not sent.");
  }

  tick() {
    if (!this.request || this.erased) return;
    const { expires } = this.request;
    const left = expires - now();
    this.expiry.className = left < SOON_SECONDS ? "expiry high" : "expiry";
    refill(this.expiry, this.open && `expires in ${span(left)} (${clockTime(expires)})`);
  }

  showChoices() {
    const { answer, missing_roles: missing, own, roles, grantable, arguments: all } = this.request;
    const opener = (label, form, kind) => action(label, () => this.showForm(form(this.request), label), kind);
    const buttons = (...some) => el("div", { class: "buttons" }, some);
    const barred = (why) => el("p", { class: "outcome low" }, why);
    const reject = opener("Reject…", rejectForm, "danger");
    if (answer) {
      const edited = (answer.acts[0].edit ?? []).map(({ name }) => name);
      const values = this.node.querySelectorAll(".ask > .values > dd");
      values.forEach((value, index) => value.classList.toggle("replaced", edited.includes(all[index].name)));
      const undo = answer.revocable && (own || !missing.length) && this.controls.form(this.route, takeBackForm());
      this.controls.show(drawOutcome(answer), undo && fill(undo, { class: "inline" }));
    } else if (own && roles.length) {
      const why = `This is your own call, so someone else with the role ${roles.join(" and ")} must approve it.`;
      this.controls.show(barred(why), buttons(reject));
    } else if (missing.length) {
      this.controls.show(barred(`You cannot answer this: you lack the role ${missing.join(" and ")}.`));
    } else {
      const approve = sender("Approve", "primary", () => this.controls.send(`${this.route}/confirm`, "{}"));
      const edit = all.length > 0 && opener("Edit…", editForm);
      this.controls.show(buttons(approve, reject, edit, grantable && opener("Allow similar calls…", grantForm)));
    }
  }

  showForm(parts, opener) {
    const cancel = () => {
      this.showChoices();
      [...this.controls.node.querySelectorAll("button")].find((button) => button.textContent === opener).focus();
    };
    const form = this.controls.form(this.route, parts, action("Cancel", cancel));
    this.controls.show(fill(form, { onkeydown: ({ key }) => key === "Escape" && cancel() }));
    form.querySelector("input, textarea, select, button").focus();
  }
}
