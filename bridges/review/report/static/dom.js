// What others wrote reaches the page through text nodes alone, so markup in it is never parsed.

const byId = (id) => document.getElementById(id);
const onClick = (id, action) => byId(id).addEventListener("click", action);

const SILENT = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]`;
// An emoji is built with a selector and with joiners, and those do show.
const IN_EMOJI = String.raw`(?<=\p{ExtPict})[\ufe0e\ufe0f]|(?<=[\p{ExtPict}\p{EMod}]\ufe0f?)\u200d\p{ExtPict}`;
const UNSEEN = new RegExp(String.raw`((?![\t\n]|\r\n|${IN_EMOJI})${SILENT})`, "u");
const UNSEEN_OR_ODD = new RegExp(String.raw`((?![\t\n ])(?:${SILENT}|\p{Zs}))`, "u");

/** `text` as nodes, with the characters that would hide or reorder it spelled out. */
function visible(text, unseen = UNSEEN) {
  const spelled = (character) => el("span", { class: "unseen" }, `\\u{${character.codePointAt(0).toString(16)}}`);
  return text.split(unseen).map((part, index) => (index % 2 ? spelled(part) : part));
}

/** For a value that is about to run, where even another kind of space or of line end makes a difference. */
const exactly = (text) => visible(text, UNSEEN_OR_ODD);

/** An attribute that is null is left out, and so is a child that is false, null or empty. */
function fill(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(Boolean)) {
    for (const part of typeof child === "string" ? visible(child) : [child]) node.append(part);
  }
  return node;
}

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const link = (label, onclick) => el("button", { type: "button", class: "link", onclick }, label);
const badge = (tone, label) => el("span", { class: `badge ${tone}` }, label);
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const between = (parts, gap) => parts.map((part, index) => [index > 0 && gap, part]);
