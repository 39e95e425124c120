// Talking to the desk. The token goes in a header, never a cookie, so no other site can make a browser send it.

const ROUTES = `${location.pathname.replace(/\/(_turnkeel\/desk\/?)?$/, "")}/_turnkeel/`;
const TOKEN = "turnkeel token";
const PATIENCE_MS = 30_000;

/** How far the desk's clock is ahead of this device's, in seconds. */
let skew = 0;
const now = () => Date.now() / 1000 + skew;

class Refusal extends Error {
  constructor(status, message) {
    super(message.replace(/^turnkeel: /, ""));
    this.status = status;
  }
}

/** The desk's reply, with its `tag`; or null if it still has the `tag` that was given. A `body` is JSON text. */
async function ask(route, { body = null, tag = null } = {}) {
  // A header holds bytes, so a token beyond ASCII goes as its UTF-8.
  const token = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(TOKEN) ?? ""));
  const headers = { authorization: `Bearer ${token}`, ...(tag && { "if-none-match": tag }) };
  const options = { method: body === null ? "GET" : "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) };
  const reply = await fetch(ROUTES + route, options).catch(() => {
    throw new Refusal(0, "the desk cannot be reached");
  });
  if (reply.status === 304) return null;
  const data = await reply.json().catch(() => null);
  if (!reply.ok || !data) throw new Refusal(reply.status, data?.error?.message ?? `the desk answered ${reply.status}`);
  return { ...data, tag: reply.headers.get("etag") };
}

function clockTime(seconds) {
  const date = new Date(Math.min(seconds, 253402214400) * 1000);
  const today = date.toDateString() === new Date(now() * 1000).toDateString();
  return date.toLocaleString([], { timeStyle: "short", dateStyle: today ? undefined : "medium" });
}

function span(seconds) {
  if (seconds < 60) return "under a minute";
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} hours` : counted(Math.floor(seconds / 86_400), "day");
}
