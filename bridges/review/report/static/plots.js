// One line over the turns of a conversation, against its limit if it has one.

const BOX = { width: 320, height: 112, left: 40, right: 310, top: 12, bottom: 92 };
const MOST_DOTS = 60;
const SVG = byId("blank").content.firstElementChild.namespaceURI;

const shape = (tag, attributes, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);
const figure = (number) => (Math.abs(number) >= 1e6 ? number.toExponential(1) : String(Number(number.toPrecision(3))));

/** The smallest round number that is at least `value`. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= value * (1 - 1e-9));
}

function drawPlot(plot, showTurn) {
  const { points, second, limit } = plot;
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const highest = (line) => line.reduce((most, [, value]) => Math.max(most, value), 0);
  const peak = highest(points);
  const top = ceiling(Math.max(peak, highest(second ?? []), limit ? limit.value * 1.1 : 0, plot.scale));
  const x = (turn) => BOX.left + (BOX.right - BOX.left) * (last > first ? (turn - first) / (last - first) : 0.5);
  const y = (value) => BOX.bottom - ((BOX.bottom - BOX.top) * value) / top;
  const across = (value, kind) =>
    shape("line", { class: kind, x1: BOX.left, x2: BOX.right, y1: y(value), y2: y(value) });
  const label = (text, left, base, anchor, kind = "") =>
    shape("text", { x: left, y: base, "text-anchor": anchor, class: kind }, text);
  const trace = (line) => line.map(([turn, value]) => `${x(turn).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
  const dot = ([turn, value, over]) =>
    shape("circle", { cx: x(turn), cy: y(value), r: over ? 3.5 : 2.5, class: over ? "over" : "" });
  const limitKind = limit?.binding ? "limit binding" : "limit";

  const lowest = points.reduce((least, [, value]) => Math.min(least, value), Infinity);
  const headline = plot.falls ? `lowest ${figure(lowest)}` : `peak ${figure(peak)}`;
  const readout = el("span", { class: "soft" }, headline);
  const cursor = shape("line", { class: "cursor", y1: BOX.top, y2: BOX.bottom, visibility: "hidden" });
  let chosen = 0;

  function point(index) {
    chosen = clamp(index, 0, points.length - 1);
    const [turn, value] = points[chosen];
    fill(cursor, { x1: x(turn), x2: x(turn), visibility: "visible" });
    readout.textContent = `turn ${turn}: ${figure(value)}`;
  }
  function hover(event) {
    const left = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse()).x;
    const away = (index) => Math.abs(x(points[index][0]) - left);
    point(points.reduce((best, _, index) => (away(index) < away(best) ? index : best), 0));
  }
  function leave() {
    cursor.setAttribute("visibility", "hidden");
    readout.textContent = headline;
  }

  const svg = shape(
    "svg",
    {
      viewBox: `0 0 ${BOX.width} ${BOX.height}`,
      role: "img",
      tabindex: 0,
      "aria-label": `${plot.title} by turn, ${headline}`,
      onpointermove: hover,
      onpointerleave: leave,
      onblur: leave,
      onclick: (event) => {
        hover(event);
        showTurn(points[chosen][0]);
      },
      onkeydown: (event) => {
        if (event.key === "Enter") showTurn(points[chosen][0]);
        else if (event.key === "ArrowLeft") point(chosen - 1);
        else if (event.key === "ArrowRight") point(chosen + 1);
      },
    },
    [0, top / 2, top].map((value) => [across(value, "grid"), label(figure(value), BOX.left - 6, y(value) + 4, "end")]),
    label(`turn ${first}`, x(first), BOX.height - 5, last > first ? "start" : "middle"),
    last > first && label(String(last), BOX.right, BOX.height - 5, "end"),
    second && last > first && label(plot.second_name, x((first + last) / 2), BOX.height - 5, "middle"),
    shape("polygon", { class: "area", points: `${x(first)},${BOX.bottom} ${trace(points)} ${x(last)},${BOX.bottom}` }),
    second && shape("polyline", { class: "line second", points: trace(second) }),
    shape("polyline", { class: "line", points: trace(points) }),
    limit && across(limit.value, limitKind),
    limit && label(`${limit.name} ${figure(limit.value)}`, BOX.left + 2, y(limit.value) - 4, "start", limitKind),
    points.filter(([, , over]) => over || points.length <= MOST_DOTS).map(dot),
    cursor,
  );
  const caption = el("figcaption", {}, el("b", {}, plot.title), readout);
  return el("figure", {}, caption, svg, el("p", { class: "aside" }, plot.meaning));
}
