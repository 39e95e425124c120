// Search: every word, and every "quoted phrase", in any letter case and however JSON spelled it.

const BACKSLASHES = String.raw`\\{1,8}`;
const TERM = /["“”](.*?)(?:["“”](?=\s|$)|$)|\S+/gs;

/** One character, as itself or as an escape. JSON inside a JSON string doubles the backslashes. */
function spellings(character) {
  const code = (unit) => `${BACKSLASHES}u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  if (character === " ") return String.raw`(?:\s|${BACKSLASHES}[nrt])+`;
  if (character === "\\") return BACKSLASHES;
  if (/\w/.test(character)) return character;
  const escapes = [character.toLowerCase(), character.toUpperCase()].map((each) => each.split("").map(code).join(""));
  return `(?:${/["'/]/.test(character) ? "\\\\{0,7}" : ""}${literal(character)}|${escapes.join("|")})`;
}

/** The source of a pattern for each term of `query`, longest first. */
function termsOf(query) {
  const terms = [...query.matchAll(TERM)].map(([word, phrase]) => phrase ?? word);
  return terms
    .map((term) => term.trim().replace(/\s+/g, " "))
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .map((term) => [...term].map(spellings).join(""));
}

/** All that a search can find in an entry. No phrase runs from one part into the next. */
function textOf(entry) {
  const parts = [
    entry.text,
    entry.tool,
    entry.badges?.map(([, label]) => label),
    entry.arguments?.map(({ name, text, source }) => [name, text, source?.words]),
    entry.effects && [entry.effects.kinds.map(effectName), entry.effects.detail],
    entry.changes?.files,
    entry.rules,
    entry.why,
    entry.findings?.map((finding) => [finding.kind, kindOf(finding).title, finding.detail]),
  ];
  return parts.flat(Infinity).filter(Boolean).join("\0");
}
