// Findings that the reviewer calls false alarms.
//
// The browser keeps each as an item of its own, so that no tab writes over another's. An item is only the finding's key,
// so no conversation's text is left there. Every report shares the items, and touches only those of its own findings.

const MARK = "turnkeel false alarm ";

class Marks {
  keys = new Set();
  /** What "Unmark all" removed, until the next mark. */
  removed = [];
  lasting = true;

  /** `onChange` is told whenever the marks change, in this tab or in another. */
  constructor(rows, onChange) {
    Object.assign(this, { rows, onChange });
    for (const event of ["storage", "pageshow"]) addEventListener(event, () => this.load());
    onClick("export", () => download(rows.filter((row) => this.of(row).length)));
    onClick("unmark", () => {
      const all = this.all();
      this.set(all, false, all);
      byId("undo").focus();
    });
    onClick("undo", () => {
      this.set(this.removed, true);
      byId("unmark").focus();
    });
    onClick("dismiss", () => this.set([], false));
  }

  has = (key) => this.keys.has(key);
  of = (row) => row.keys.filter(this.has);
  all = () => [...new Set(this.rows.flatMap(this.of))];

  /** A browser may refuse its storage, or have filled it. */
  stored(action) {
    try {
      if (this.lasting) action(localStorage);
    } catch {
      this.lasting = false;
    }
    this.draw();
    this.onChange();
  }

  load() {
    const own = (name) => (name.startsWith(MARK) ? [name.slice(MARK.length)] : []);
    this.stored((items) => (this.keys = new Set(Object.keys(items).flatMap(own))));
  }

  set(keys, marked, removed = []) {
    this.removed = removed;
    for (const key of keys) this.keys[marked ? "add" : "delete"](key);
    this.stored((items) =>
      keys.forEach((key) => (marked ? items.setItem(MARK + key, "") : items.removeItem(MARK + key))),
    );
  }

  toggle(key) {
    const button = link("", () => this.set([key], !this.has(key)));
    return this.label(fill(button, { class: "link verdict", "data-mark": key }));
  }

  badge(key) {
    return this.label(fill(badge("low", "marked"), { "data-mark": key }));
  }

  label(node) {
    const marked = this.has(node.dataset.mark);
    if (!node.matches("button")) return Object.assign(node, { hidden: !marked });
    node.ariaPressed = marked;
    return refill(node, marked ? "Marked as a false alarm" : "Mark as a false alarm");
  }

  draw() {
    for (const node of document.querySelectorAll("[data-mark]")) this.label(node);
    const [marked, removed] = [this.all().length, this.removed.length];
    byId("marks").hidden = !marked && !removed;
    byId("some-marked").hidden = !marked;
    byId("some-removed").hidden = !removed;
    refill(byId("marked"), `${counted(marked, "false alarm")} marked`, !this.lasting && ", until this page is closed");
    refill(byId("removed"), `${counted(removed, "mark")} removed`);
  }
}
