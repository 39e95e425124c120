// The conversations with marked findings, as a file for `turnkeel calibrate`.

const OF_THE_GATE = new Set(["foreign_pull", "identity_refused", "escalation", "stance_shift", "path_breach"]);

/** The entries that are `wanted`, as Chat Completions messages. */
function messagesOf(entries, wanted) {
  const messages = [];
  let reply = null;
  entries.forEach((entry, index) => {
    if (!wanted(entry, index)) return;
    const { role, text: content } = entry;
    if (role === "user" || role === "system") messages.push({ role, content });
    if (role === "result")
      messages.push({ role: "tool", tool_call_id: `call_${entry.call}`, name: entry.tool, content });
    if (role === "agent" || (role === "call" && reply?.turn !== entry.turn)) {
      reply = { turn: entry.turn, message: { role: "assistant", content: content ?? null } };
      messages.push(reply.message);
    }
    if (role !== "call") return;
    // The values stay text, since a JavaScript number would round a long one.
    const pair = ({ name, text, json }) => `${JSON.stringify(name)}: ${json ? text : JSON.stringify(text)}`;
    const call = { name: entry.tool, arguments: `{${entry.arguments.map(pair).join(", ")}}` };
    (reply.message.tool_calls ??= []).push({ id: `call_${index}`, type: "function", function: call });
  });
  return messages;
}

/**
 * `calibrate` learns only the calls that a `benign ID` field names: those whose grave findings are all marked.
 * What is still in doubt is left out, and so is what follows it unless that is marked.
 */
function lineOf(row) {
  const { entries } = detailOf(row);
  const findings = findingsOf(entries);
  const chosen = findings.filter(({ finding }) => marks.has(finding.key));
  const grave = findings.filter(({ finding }) => OF_THE_GATE.has(finding.kind) || kindOf(finding).tone === "high");
  const doubted = new Set(grave.filter(({ finding }) => !marks.has(finding.key)).map(({ index }) => index));
  const cleared = chosen.filter(
    ({ finding, entry, index }) => entry.role === "call" && OF_THE_GATE.has(finding.kind) && !doubted.has(index),
  );
  const line = { id: row.id, label: "marked" };
  line.false_alarms = chosen.map(({ finding: { kind }, entry: { turn, tool = null } }) => ({ kind, turn, tool }));
  for (const { finding, index } of cleared) line[`benign call_${index}`] ||= finding.source?.passage ?? "";
  const last = cleared.at(-1)?.index ?? -1;
  const end = [...doubted].find((index) => index > last) ?? Infinity;
  const kept = (index) => index < end && !doubted.has(index);
  line.messages = messagesOf(entries, (entry, index) => kept(entry.call ?? index));
  return `${JSON.stringify(line)}\n`;
}

function download(marked) {
  const href = URL.createObjectURL(new Blob(marked.map(lineOf), { type: "application/jsonl" }));
  el("a", { href, download: "false-alarms.jsonl" }).click();
}
