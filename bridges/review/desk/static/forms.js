// Giving an answer: the buttons that send one, and the forms for those that need more than a click.

/** How long a button must have stood still before it sends anything. A click that is sooner was aimed at another. */
const STEADY_MS = 800;
const LIKENESS = { same: "the same", at_most: "at most this", any: "anything" };

const places = new WeakMap();
const timers = new WeakMap();
const seen = { height: 0, scrollY: 0 };

const sender = (label, kind, onclick = () => {}) => el("button", { class: `action sends ${kind}`, onclick }, label);

function setSteady(button, steady) {
  button.ariaDisabled = !steady;
  clearTimeout(timers.get(button));
  if (!steady) timers.set(button, setTimeout(setSteady, STEADY_MS, button, true));
}

/** Holds back each button that has appeared or moved, for whatever reason. The reader's own scrolling is no move. */
function noteMoves(all = false) {
  const height = document.documentElement.scrollHeight;
  // A browser may scroll by itself as the page's height changes.
  const slid = height !== seen.height && scrollY !== seen.scrollY;
  Object.assign(seen, { height, scrollY });
  for (const button of document.querySelectorAll(".sends")) {
    const { x, y } = button.getBoundingClientRect();
    const place = button.closest("[hidden], details:not([open])") ? "" : [x, y + scrollY].map(Math.round).join();
    if (all || slid || places.get(button) !== place) setSteady(button, false);
    places.set(button, place);
  }
}

const CHANGES = { subtree: true, childList: true, attributeFilter: ["hidden", "open"] };
new MutationObserver(() => noteMoves()).observe(document.body, CHANGES);
new ResizeObserver(() => noteMoves()).observe(document.body);
addEventListener("scroll", () => (seen.scrollY = scrollY));
document.addEventListener("visibilitychange", () => noteMoves(true));

/** Where one request or grant is answered. `onSent` shows what then stands, and is awaited. */
class Controls {
  constructor(onSent) {
    this.onSent = onSent;
    this.fields = el("fieldset");
    this.problem = el("p", { class: "problem", role: "alert" });
    this.status = el("p", { class: "status", role: "status" });
    this.node = el("div", { class: "answer", tabindex: -1 }, this.fields, this.problem, this.status);
    for (const type of ["click", "keydown"]) this.node.addEventListener(type, (event) => this.screen(event), true);
    this.node.addEventListener("input", ({ target }) => {
      // Whoever types in a form has seen it.
      noteMoves();
      setSteady(target.form.querySelector(".sends"), true);
    });
  }

  get busy() {
    return this.fields.disabled;
  }

  /** Enter in a form comes here as a click on its button. */
  screen(event) {
    const button = event.type === "click" && event.target.closest(".sends");
    const early = button && (button.ariaDisabled !== "false" || event.detail > 1);
    if (!early && !(event.repeat && event.key === "Enter")) return;
    event.preventDefault();
    event.stopPropagation();
    if (early) refill(this.status, "Not sent: this had just moved or appeared.");
  }

  show(...content) {
    const focused = this.fields.contains(document.activeElement);
    refill(this.fields, content);
    refill(this.problem);
    if (!this.busy) refill(this.status);
    if (focused) this.node.focus({ preventScroll: true });
  }

  /** `prefix` begins the form's route. */
  form(prefix, { fields, submit, route, body, kind = "primary" }, ...more) {
    const onsubmit = (event) => {
      event.preventDefault();
      this.send(`${prefix}/${route}`, body());
    };
    return el("form", { onsubmit }, fields, el("div", { class: "buttons" }, sender(submit, kind), more));
  }

  async send(route, body) {
    const focused = document.activeElement;
    this.node.focus({ preventScroll: true });
    this.fields.disabled = true;
    refill(this.status, "Sending your answer…");
    const refusal = await ask(route, { body }).then(
      () => null,
      (error) => error,
    );
    // Whether or not it was taken, somebody's answer may now stand. If this fails too, the next poll tries again.
    await this.onSent().catch(() => null);
    this.fields.disabled = false;
    refill(this.status);
    if (!refusal) return;
    refill(this.problem, refusal.status ? "Your answer was not taken: " : "No reply came: ", refusal.message, ".");
    if (document.activeElement !== this.node) return;
    focused.focus({ preventScroll: true });
    this.problem.scrollIntoView({ block: "nearest" });
  }
}

// Each form gives its fields, and the route and body that they make.

/** What was typed, as JSON text. It is never parsed and written again, which would round a long number. */
function typedAs(argument, text) {
  const isJson = argument.type !== "text" || argument.escaped;
  // What does not parse goes as text, and the desk says what it wanted.
  return isJson && parses(text) ? text : JSON.stringify(text);
}

/** In a value of one line, Enter sends the form, as it does in any other box. */
function editBox(text) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || text.includes("\n")) return;
    event.preventDefault();
    event.target.form.querySelector(".sends").click();
  };
  const box = el("textarea", { class: "code", rows: 1, spellcheck: false, autocapitalize: "off", onkeydown });
  return Object.assign(box, { value: text });
}

function editForm(request) {
  const boxes = request.arguments.map((argument) => {
    const box = editBox(argument.escaped ?? argument.text);
    return { argument, box, before: box.value };
  });
  const field = ({ argument: { name, type, escaped }, box }) => {
    const hint = el("span", { class: "soft" }, ` (${type}${escaped ? ", written as JSON" : ""})`);
    return el("label", {}, el("span", {}, el("code", {}, name), hint), box);
  };
  const change = ({ argument, box }) => `${JSON.stringify(argument.name)}: ${typedAs(argument, box.value)}`;
  return {
    fields: [el("p", {}, "Only the edited call may run. The agent is told of the change."), boxes.map(field)],
    submit: "Approve the edit",
    route: "confirm",
    body: () => `{"arguments": {${boxes.filter(({ box, before }) => box.value !== before).map(change)}}}`,
  };
}

function reasonForm(label, submit, route, kind) {
  const reason = el("input", { type: "text", maxlength: 2000, autocomplete: "off" });
  const body = () => JSON.stringify({ reason: reason.value });
  return { fields: el("label", {}, label, reason), submit, route, body, kind };
}

const rejectForm = () => reasonForm("Reason, which the agent is told (optional)", "Reject the call", "reject");
const takeBackForm = () => reasonForm("Why take it back? (optional)", "Take it back", "take-back", "danger");
const endGrantForm = () => reasonForm("Why end it? (optional)", "End the grant", "end", "danger");

function grantForm(request) {
  const choices = request.arguments.map((argument) => {
    const offered = Object.entries(LIKENESS).filter(([value]) => value !== "at_most" || argument.type === "number");
    const select = el(
      "select",
      {},
      offered.map(([value, label]) => el("option", { value }, label)),
    );
    select.value = argument.like;
    return [argument.name, select];
  });
  return {
    fields: [
      el(
        "p",
        {},
        "Approve this call, and do not ask again in this session about ",
        el("code", {}, request.tool),
        " with:",
      ),
      choices.map(([name, select]) => el("label", { class: "choice" }, el("code", {}, name), select)),
      el("p", { class: "aside" }, "This expires as an approval does. A call that repeats one that ran is still held."),
    ],
    submit: "Allow for this session",
    route: "grant",
    body: () => JSON.stringify({ like: Object.fromEntries(choices.map(([name, select]) => [name, select.value])) }),
  };
}
