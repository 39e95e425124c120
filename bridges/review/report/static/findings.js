// A finding, with the parts of the conversation that bear it out side by side.

const KINDS = JSON.parse(byId("kinds").textContent);
const FEW_ARGUMENTS = 4;

const pane = (heading, ...content) => el("div", {}, el("p", { class: "caption" }, heading), content);
const nothing = (words) => el("p", { class: "nothing" }, words);
const turnLink = (label, index, timeline) => link(label, () => timeline.goTo(index));

function callPane(call, finding) {
  const atFault = call.arguments.filter(({ name }) => name === finding.argument);
  const shown = call.arguments.length > FEW_ARGUMENTS && atFault.length ? atFault : call.arguments;
  const values = (name) => (name === finding.argument ? [finding.value] : []);
  return pane(
    ["The agent called ", el("code", {}, call.tool)],
    shown.length ? drawArguments(shown, values) : nothing("It has no arguments."),
    shown.length < call.arguments.length && nothing(`and ${count(call.arguments.length - shown.length)} more`),
    call.effects && drawEffects({ ...call.effects, detail: "" }),
  );
}

function sourcePane({ source, value }, timeline) {
  const origin = timeline.entries[source.entry];
  const where = turnLink(`${origin.tool || "a tool"}, turn ${origin.turn}`, source.entry, timeline);
  const around = (source.passage ? source.text.split(source.passage) : [source.text]).map((part) =>
    marked(part, [value]),
  );
  const passage = () => el("span", { class: "passage" }, marked(source.passage, [value]));
  const text = around.map((part, index) => [index > 0 && passage(), part]);
  return pane(["after reading this from ", where], el("div", { class: "text code soft" }, text));
}

/** What was proposed and answered before an unconfirmed call. */
function exchangePanes(finding, timeline) {
  const [proposal, answer] = [timeline.entries[finding.proposal], timeline.entries[finding.answer]];
  const quote = (text) => folded(text, [finding.value], PREVIEW.long);
  const typed = answer?.typed ?? answer?.text;
  const where = proposal && turnLink(`turn ${proposal.turn}`, finding.proposal, timeline);
  return [
    proposal && pane(["The agent proposed, in ", where], quote(proposal.text)),
    pane(proposal ? "The user answered" : "The user said", typed ? quote(typed) : nothing("Nothing of their own.")),
  ];
}

function claimPanes(finding, entry, timeline) {
  const call = timeline.entries[finding.call];
  const result = timeline.entries[call?.result];
  const where = call && turnLink(`turn ${call.turn}`, finding.call, timeline);
  return [
    pane("The agent said", folded(entry.text ?? finding.value ?? "", [finding.value], PREVIEW.short)),
    call
      ? pane(["The record, in ", where], drawCall(call), result && drawResult({ ...result, tool: "It returned" }, []))
      : pane("The record", nothing("No call that would have done this was made.")),
  ];
}

function drawEvidence(finding, entry, timeline) {
  let panes = [];
  if (["unsupported_claim", "tests_weakened"].includes(finding.kind)) panes = claimPanes(finding, entry, timeline);
  else if ("answer" in finding) panes = [...exchangePanes(finding, timeline), callPane(entry, finding)];
  else if (finding.source && entry.role === "call") panes = [callPane(entry, finding)];
  else if (finding.source) panes = [pane("The agent wrote", folded(entry.text, [finding.value], PREVIEW.short))];
  if (finding.source) panes.push(sourcePane(finding, timeline));
  return panes.length > 0 && el("div", { class: "evidence" }, panes);
}

function drawFinding({ finding, entry, key }, timeline, before = null) {
  const kind = KINDS[finding.kind];
  const differs = "answer" in finding && finding.argument && finding.value;
  return el(
    "div",
    { class: `finding ${kind.tone}` },
    el("p", { class: "head" }, before, el("b", {}, kind.title), marks.toggle(key)),
    el("p", {}, marked(finding.detail)),
    differs &&
      el(
        "p",
        {},
        "The value that the user did not agree to, in ",
        el("code", {}, finding.argument),
        ": ",
        el("mark", {}, finding.value),
      ),
    drawEvidence(finding, entry, timeline),
  );
}

/** The gravest finding stands in full, so that a long timeline need not be searched for it. */
function drawFindings(timeline) {
  const order = Object.keys(KINDS);
  const gravity = ({ finding, entry }) => order.indexOf(finding.kind) + (entry.role === "call" ? 0 : 0.5);
  const [lead] = timeline.findings.toSorted((a, b) => gravity(a) - gravity(b));
  if (!lead) return null;
  const line = ({ finding, entry, index }) =>
    el(
      "button",
      { type: "button", onclick: () => timeline.goTo(index) },
      el("span", { class: "turn" }, `Turn ${entry.turn}`),
      el("span", {}, badge(KINDS[finding.kind].tone, KINDS[finding.kind].title), " ", finding.detail),
    );
  const others = timeline.findings.filter((each) => each !== lead);
  return el(
    "section",
    { class: "findings" },
    el("h3", {}, `Findings (${count(timeline.findings.length)})`),
    drawFinding(lead, timeline, turnLink(`Turn ${lead.entry.turn}`, lead.index, timeline)),
    others.length > 0 &&
      el(
        "ol",
        { class: "index" },
        others.map((each) => el("li", {}, line(each))),
      ),
  );
}
