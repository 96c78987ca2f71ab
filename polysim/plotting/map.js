"use strict";
// Users' text reaches the page only through textContent and fillText.
const byId = (id) => document.getElementById(id);
const { x, y, texts, labels, ids, series, seriesOf } = JSON.parse(byId("data").textContent);
const canvas = byId("canvas"), pen = canvas.getContext("2d"), tip = byId("tip");
const size = texts.length, everything = Array.from(texts.keys());
const fold = (text) => text.normalize("NFKC").toLowerCase();
const extent = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0.01);
const [extentX, extentY] = [extent(x), extent(y)];
const CELL = 10, LABEL_WIDTH = 190, MOST_RESULTS = 100, LONGEST_TIP = 600;
const areWords = texts.every((text) => text.length <= 24);

const view = { x: 0, y: 0, zoom: 1 };
const hiddenSeries = new Set(), captions = new Map();
let width = 0, height = 0, scale = 1, matches = null, folded = null, hovered = -1, visible = [], isQueued = false;

// Drawn in a fixed shuffled order, so that no group lies wholly on top of another.
const drawingOrder = [...everything].sort((a, b) => (Math.imul(a, 2654435761) >>> 0) - (Math.imul(b, 2654435761) >>> 0));
const left = (point) => width / 2 + (x[point] - view.x) * scale * view.zoom;
const above = (point) => height / 2 - (y[point] - view.y) * scale * view.zoom;

function redraw() {
  if (!isQueued) requestAnimationFrame(draw);
  isQueued = true;
}

function draw() {
  isQueued = false;
  visible = drawingOrder.filter((point) => {
    const px = left(point), py = above(point);
    return px > -9 && px < width + 9 && py > -9 && py < height + 9 && !hiddenSeries.has(seriesOf[point]);
  });
  const found = matches ? visible.filter((point) => matches.has(point)) : visible;
  const radius = Math.min(5, Math.max(1.3, 0.16 * Math.sqrt((width * height) / (visible.length + 1))));
  pen.clearRect(0, 0, width, height);
  if (matches) drawPoints(visible, radius, 0.1);
  drawPoints(found, matches ? Math.max(radius, 3) : radius, 0.8);
  drawCaptions(found, radius);
  if (hovered >= 0) {
    pen.beginPath();
    pen.arc(left(hovered), above(hovered), radius + 3, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#1f2933", lineWidth: 1.5 }).stroke();
  }
}

function drawPoints(points, radius, opacity) {
  pen.globalAlpha = opacity;
  for (let start = 0; start < points.length; start += 1000) {
    const groups = series.map(() => []);
    for (const point of points.slice(start, start + 1000)) groups[seriesOf[point]].push(point);
    groups.forEach((group, number) => {
      pen.fillStyle = series[number].colour;
      for (const point of group) {
        if (radius < 2) {  // too small to tell from a disc, and much faster
          pen.fillRect(left(point) - radius, above(point) - radius, 2 * radius, 2 * radius);
        } else {
          pen.beginPath();
          pen.arc(left(point), above(point), radius, 0, 2 * Math.PI);
          pen.fill();
        }
      }
    });
  }
  pen.globalAlpha = 1;
}

function captionOf(point) {
  if (!captions.has(point)) {
    const whole = Array.from(texts[point].slice(0, 200).replace(/\s+/g, " ").trim()), letters = whole.slice(0, 50);
    while (pen.measureText(letters.join("")).width > LABEL_WIDTH) letters.length -= Math.min(2, letters.length);
    const text = letters.join("") + (letters.length < whole.length ? "…" : "");
    captions.set(point, { text, width: pen.measureText(text).width });
  }
  return captions.get(point);
}

// As many as fit without touching. Sentences keep further apart, so that the points still show.
function drawCaptions(points, radius) {
  const columns = Math.ceil(width / CELL) + 1, taken = new Set();
  const gap = areWords || points.length <= 80 ? 0 : points.length <= 300 ? 1 : 4;
  const order = areWords ? [...points].sort((a, b) => a - b) : points;  // frequent words first
  Object.assign(pen, { font: `12px ${getComputedStyle(document.body).fontFamily}`, textBaseline: "middle" });
  for (const point of order.slice(0, gap > 1 ? 60 : points.length > 3000 ? 200 : 600)) {
    const caption = captionOf(point), py = above(point);
    let px = left(point) + radius + 3;
    if (px + caption.width > width) px -= caption.width + 2 * radius + 6;
    const cells = (margin) => {
      const covered = [];
      for (let row = Math.floor((py - 6) / CELL) - margin; row <= (py + 6) / CELL + margin; row++)
        for (let column = Math.floor(px / CELL) - margin; column <= (px + caption.width) / CELL + margin; column++)
          covered.push(row * columns + column);
      return covered;
    };
    if (cells(0).some((cell) => taken.has(cell))) continue;
    for (const cell of cells(gap)) taken.add(cell);
    Object.assign(pen, { fillStyle: "#ffffffcc" }).fillRect(px - 1, py - 7, caption.width + 2, 14);
    Object.assign(pen, { fillStyle: "#1f2933" }).fillText(caption.text, px, py);
  }
}

function hover(point) {
  if (point === hovered) return;
  hovered = point;
  tip.hidden = point < 0;
  redraw();
  if (point < 0) return;
  const text = texts[point];
  byId("tip-about").textContent = [labels[point], ids[point] && `#${ids[point]}`].filter(Boolean).join("  ·  ");
  byId("tip-text").textContent = text.length > LONGEST_TIP ? text.slice(0, LONGEST_TIP) + "…" : text;
  const place = (at, length, room) => Math.max(4, at + 14 + length > room ? at - 14 - length : at + 14) + "px";
  tip.style.left = place(left(point), tip.offsetWidth, width);
  tip.style.top = place(above(point), tip.offsetHeight, height);
}

function nearest(px, py) {
  let best = -1, least = 14 ** 2;
  for (const point of visible) {
    const distance = (left(point) - px) ** 2 + (above(point) - py) ** 2;
    if (distance <= least && (!matches || matches.has(point))) [best, least] = [point, distance];
  }
  return best;
}

function move(changes) {
  Object.assign(view, changes);
  hover(-1);
  redraw();
}

function zoomAt(px, py, factor) {
  const zoom = Math.min(5000, Math.max(0.5, view.zoom * factor)), shift = (1 / view.zoom - 1 / zoom) / scale;
  move({ x: view.x + (px - width / 2) * shift, y: view.y - (py - height / 2) * shift, zoom });
}

function addRow(list, colour, name, note, onClick) {
  const button = list.appendChild(document.createElement("li")).appendChild(document.createElement("button"));
  button.appendChild(document.createElement("i")).style.background = colour;
  button.appendChild(document.createElement("span")).textContent = button.title = name;
  button.appendChild(document.createElement("small")).textContent = note;
  button.addEventListener("click", () => onClick(button));
}

function search(query) {
  const words = fold(query).split(/\s+/).filter(Boolean);
  folded ??= texts.map((text, point) => fold(`${text}\n${labels[point]}\n${ids[point] ?? ""}`));
  const found = words.length ? everything.filter((point) => words.every((word) => folded[point].includes(word))) : [];
  matches = words.length ? new Set(found) : null;
  const listed = found.length > MOST_RESULTS ? `; the first ${MOST_RESULTS} are listed` : "";
  byId("count").textContent = matches ? `${found.length.toLocaleString()} of ${size.toLocaleString()} match${listed}` : "";
  byId("results").replaceChildren();
  for (const point of found.slice(0, MOST_RESULTS)) {
    addRow(byId("results"), series[seriesOf[point]].colour, texts[point].slice(0, LONGEST_TIP), "", () => {
      move({ x: x[point], y: y[point], zoom: Math.max(view.zoom, Math.sqrt(size / 60)) });
      hover(point);
    });
  }
  move({});
}

series.forEach(({ name, colour, size: count }, number) =>
  addRow(byId("legend"), colour, name, count.toLocaleString(), (button) => {
    if (!hiddenSeries.delete(number)) hiddenSeries.add(number);
    button.setAttribute("aria-pressed", !hiddenSeries.has(number));
    move({});
  }));

let grip = null;
canvas.addEventListener("pointerdown", (event) => {
  grip = { px: event.offsetX, py: event.offsetY, x: view.x, y: view.y };
  canvas.setPointerCapture(event.pointerId);
  hover(nearest(event.offsetX, event.offsetY));
});
canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
  const pixels = scale * view.zoom;
  if (grip) move({ x: grip.x - (offsetX - grip.px) / pixels, y: grip.y + (offsetY - grip.py) / pixels });
  else hover(nearest(offsetX, offsetY));
});
canvas.addEventListener("lostpointercapture", () => (grip = null));
canvas.addEventListener("mouseleave", () => hover(-1));
canvas.addEventListener("dblclick", (event) => zoomAt(event.offsetX, event.offsetY, 2));
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomAt(event.offsetX, event.offsetY, Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)));
}, { passive: false });
byId("in").addEventListener("click", () => zoomAt(width / 2, height / 2, 1.6));
byId("out").addEventListener("click", () => zoomAt(width / 2, height / 2, 1 / 1.6));
byId("reset").addEventListener("click", () => move({ x: 0, y: 0, zoom: 1 }));
byId("search").addEventListener("input", (event) => search(event.target.value));

new ResizeObserver(() => {
  ({ clientWidth: width, clientHeight: height } = byId("stage"));
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  scale = Math.min((0.44 * width) / extentX, (0.45 * height) / extentY);
  draw();
}).observe(byId("stage"));
