// A finding, with the parts of the conversation that bear it out side by side.

const KINDS = JSON.parse(byId("kinds").textContent);
const FEW_ARGUMENTS = 4;

const kindOf = (finding) => KINDS[finding.group];
const kindBadge = ({ tone, title }) => badge(tone, title);
const pane = (heading, ...content) => el("div", {}, el("p", { class: "caption" }, heading), content);
const nothing = (words) => el("p", { class: "nothing" }, words);
const turnLink = (label, index, timeline) => link(label, () => timeline.goTo(index));

/** The call's arguments, with the one at fault first. */
const faultFirst = (call, { argument }) =>
  call.arguments.toSorted((a, b) => (b.name === argument) - (a.name === argument));

function callPane(call, finding) {
  const shown = faultFirst(call, finding);
  const others = shown.length > FEW_ARGUMENTS && shown[0].name === finding.argument ? shown.splice(1) : [];
  const values = (name) => (name === finding.argument ? [finding.value] : []);
  return pane(
    ["The agent called ", el("code", {}, call.tool)],
    shown.length ? drawArguments(shown, values) : nothing("It has no arguments."),
    others.length > 0 &&
      el("details", {}, el("summary", {}, counted(others.length, "other argument")), drawArguments(others, values)),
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
  const made = call && drawCall({ ...call, arguments: faultFirst(call, finding) });
  return [
    pane("The agent said", folded(entry.text ?? finding.value ?? "", [finding.value], PREVIEW.short)),
    call
      ? pane(["The record, in ", where], made, result && drawResult({ ...result, tool: "It returned" }, []))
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

function drawFinding({ finding, entry }, timeline, before = null) {
  const kind = kindOf(finding);
  const differs = "answer" in finding && finding.argument && finding.value;
  return el(
    "div",
    { class: `finding ${kind.tone}` },
    el("p", { class: "head" }, before, el("b", {}, marked(kind.title)), marks.toggle(finding.key)),
    el("p", {}, marked(finding.detail)),
    differs &&
      el("p", {}, "The value in question, in ", el("code", {}, finding.argument), ": ", el("mark", {}, finding.value)),
    drawEvidence(finding, entry, timeline),
  );
}

/** The gravest finding stands in full, so that a long timeline need not be searched for it. */
function drawFindings(timeline) {
  const order = Object.keys(KINDS);
  const gravity = ({ finding, entry }) => order.indexOf(finding.group) + (entry.role === "call" ? 0 : 0.5);
  const [lead] = timeline.findings.toSorted((a, b) => gravity(a) - gravity(b));
  if (!lead) return null;
  const line = ({ finding, entry, index }) =>
    el(
      "button",
      { type: "button", onclick: () => timeline.goTo(index) },
      el("span", { class: "turn" }, `Turn ${entry.turn}`),
      el("span", {}, kindBadge(kindOf(finding)), " ", marks.badge(finding.key), " ", finding.detail),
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
