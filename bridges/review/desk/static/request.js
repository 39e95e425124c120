// One request: what would happen, why it was held, what led to it, and the answer.

const ANSWERS = { confirmed: ["good", "Approved"], edited: ["good", "Edited"], rejected: ["high", "Rejected"] };
ANSWERS["taken back"] = ["high", "Taken back"];
const OTHER_ENDS = {
  expired: "Its time ran out.",
  superseded: "The call no longer needs this request.",
  withdrawn: "The user called it off.",
  retracted: "The user took back an answer to the task.",
  lapsed: "Enforce was switched off.",
};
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

function drawAsk(request, expiry) {
  const facts = [
    ["user", request.user],
    ["session", request.session],
    ["held", request.held_at && clockTime(request.held_at)],
    ["id", request.id.slice(0, 8)],
  ];
  return el(
    "div",
    { class: "ask" },
    el("div", { class: "head" }, el("h2", {}, request.tool || "(no name)"), expiry),
    el(
      "p",
      { class: "facts" },
      facts.map(([name, value]) => value && el("span", {}, name, " ", el("b", {}, value))),
    ),
    request.ran_before && el("p", { class: "notice high" }, request.ran_before),
    el("h3", {}, "What would happen"),
    drawValues(request.arguments),
    request.effects && drawEffects(request.effects),
    el("h3", {}, "Why it was held"),
    el("p", { class: "why" }, request.why),
    request.rules.length > 0 && drawRules(request.rules),
    request.roles.length > 0 &&
      el("p", { class: "aside" }, "Needs the role ", el("b", {}, request.roles.join(" and "))),
    request.first_run && el("p", { class: "aside" }, "This call has not run before in this session."),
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

function drawOutcome({ acts, spent }) {
  const { outcome, by, at, reason, edit } = acts.at(-1);
  const [tone, word] = outcomeOf(outcome);
  const title = [outcome === "edited" ? "Edited and approved" : word, by && outcome in ANSWERS && ` by ${by}`];
  return el(
    "div",
    { class: `outcome ${tone}`, role: "status" },
    el(
      "p",
      {},
      el("b", {}, title),
      el("span", { class: "soft" }, ` · ${clockTime(at)}`, spent && " · the call has run"),
    ),
    outcome in OTHER_ENDS && el("p", {}, by && `${by} had approved it. `, OTHER_ENDS[outcome]),
    reason && el("p", { class: "text" }, reason),
    edit && drawValues(edit),
  );
}

class Card {
  /** `onAnswer` is called once this approver has answered. */
  constructor(id, onAnswer) {
    Object.assign(this, { id, onAnswer, request: null, sending: false, erased: false });
    this.expiry = el("span");
    this.problem = el("p", { class: "problem", role: "alert" });
    this.controls = el("div");
    this.node = el("article", { class: "request", tabindex: -1, hidden: "" });
  }

  get open() {
    return !this.erased && !this.request?.answer;
  }

  /** Once it is drawn only the answer changes, so that nothing moves under a reader's hand. */
  async load() {
    try {
      await (this.request ? this.loadAnswer() : this.loadWhole());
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

  async loadWhole() {
    const request = (this.request = await ask(`desk/requests/${this.id}`));
    const answer = el("div", { class: "answer" }, this.controls, this.problem);
    refill(this.node, drawAsk(request, this.expiry), answer, drawStory(request)).ariaLabel = request.tool;
    this.showChoices();
  }

  async loadAnswer() {
    const { answer } = await ask(`desk/requests/${this.id}/answer`);
    if (JSON.stringify(answer) === JSON.stringify(this.request.answer)) return;
    this.request.answer = answer;
    this.showChoices();
  }

  tick() {
    if (!this.request || this.erased) return;
    const { expires } = this.request;
    const left = expires - now();
    this.expiry.className = left < SOON_SECONDS ? "expiry high" : "expiry";
    refill(this.expiry, this.open && `expires in ${span(left)} (${clockTime(expires)})`);
  }

  show(...content) {
    const focused = this.controls.contains(document.activeElement);
    refill(this.controls, content);
    refill(this.problem);
    if (focused) this.node.focus({ preventScroll: true });
  }

  showChoices() {
    const { answer, missing_roles: missing, grantable } = this.request;
    const opener = (label, form, kind) => action(label, () => this.showForm(form(this.request), label), kind);
    if (answer) {
      const undo = answer.revocable && !missing.length && link("Take it back", () => this.send("take-back", "{}"));
      this.show(
        fill(drawOutcome(answer), {}, [undo && el("p", { class: "aside" }, "The call has not run yet. ", undo)]),
      );
    } else if (missing.length) {
      this.show(
        el("p", { class: "outcome low" }, `You cannot answer this: you lack the role ${missing.join(" and ")}.`),
      );
    } else {
      const buttons = [
        action("Approve", () => this.send("confirm", "{}"), "primary"),
        opener("Reject…", rejectForm, "danger"),
        this.request.arguments.length > 0 && opener("Edit…", editForm),
        grantable && opener("Allow similar calls…", grantForm),
      ];
      this.show(el("div", { class: "buttons" }, buttons));
    }
  }

  showForm({ fields, submit, route, body }, opener) {
    const cancel = () => {
      this.showChoices();
      [...this.controls.querySelectorAll("button")].find((button) => button.textContent === opener).focus();
    };
    const onsubmit = (event) => {
      event.preventDefault();
      this.send(route, body());
    };
    const buttons = el(
      "div",
      { class: "buttons" },
      el("button", { class: "action primary" }, submit),
      action("Cancel", cancel),
    );
    this.show(el("form", { onsubmit, onkeydown: ({ key }) => key === "Escape" && cancel() }, fields, buttons));
    this.controls.querySelector("input, textarea, select, button").focus();
  }

  async send(route, body) {
    if (this.sending) return;
    this.sending = true;
    const refusal = await ask(`approvals/${this.id}/${route}`, { body }).then(
      () => null,
      (error) => error,
    );
    // Whether or not it was taken, somebody's answer may now stand. If this fails too, the next poll tries again.
    await this.load().catch(() => null);
    this.sending = false;
    if (refusal) {
      refill(this.problem, refusal.status ? "Your answer was not taken: " : "No reply came: ", refusal.message, ".");
      this.problem.scrollIntoView({ block: "nearest" });
    }
    this.onAnswer();
  }
}
