// The answers that need more than a click. Each gives its fields, and the route and body that they make.

const LIKENESS = { same: "the same", at_most: "at most this", any: "anything" };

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
    event.target.form.requestSubmit();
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

function rejectForm() {
  const reason = el("input", { type: "text", maxlength: 2000, autocomplete: "off" });
  return {
    fields: el("label", {}, "Reason, which the agent is told (optional)", reason),
    submit: "Reject the call",
    route: "reject",
    body: () => JSON.stringify({ reason: reason.value }),
  };
}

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
