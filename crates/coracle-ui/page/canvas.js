// Draws the rows of a grid that are in sight, and no others.

import { count, element, faint } from "./dom.js";

const [WIDTH, HEIGHT, COLUMN, ROW, MARGIN] = [244, 42, 280, 50, 20];
const SPARE_ROWS = 6;
const SVG = "http://www.w3.org/2000/svg";

const viewport = document.getElementById("viewport");
const canvas = document.getElementById("canvas");
const left = (cell) => MARGIN + cell.column * COLUMN;
const middle = (cell) => cell.row * ROW + HEIGHT / 2;

function card(object, { selected, fates }, actions) {
  const fate = fates.get(object.uid);
  const state = object.terminatingSince ? "terminating" : object.broken || object.ready === false ? "unready" : object.ready ? "ready" : "";
  const said = object.terminatingSince ? "Terminating" : object.broken ? "Broken owner" : object.summary;
  const finalizers = object.finalizers ? ` · ${count(object.finalizers.length, "finalizer")}` : "";
  return element(
    "button",
    {
      className: `card ${state} ${fate ?? ""}`,
      title: [`${object.kind}/${object.name}`, object.summary, object.holds, object.broken].flat().filter((line) => line).join("\n"),
      onclick: () => actions.select(object.uid),
      attributes: { "aria-pressed": object.uid === selected, "data-key": object.uid },
    },
    element("span", { className: "kind" }, object.kind + finalizers),
    element("span", { className: "state" }, fate ? `would be ${fate}` : said),
    element("span", { className: "name" }, object.name),
  );
}

function box(cell, view, actions) {
  let made;
  if (cell.heading) {
    made = element("h2", {}, cell.heading, faint(count(cell.total, "object")));
  } else if (cell.fold) {
    const properties = { className: "more", onclick: () => actions.fold(cell.fold), attributes: { "data-key": `fold ${cell.fold}` } };
    made = element("button", properties, cell.hidden ? `${cell.hidden.toLocaleString("en")} more` : "Show fewer");
  } else {
    made = card(cell.object, view, actions);
  }
  Object.assign(made.style, { left: `${left(cell)}px`, top: `${cell.row * ROW}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });
  return made;
}

function path(steps, className = "") {
  const made = document.createElementNS(SVG, "path");
  made.setAttribute("d", steps.join(""));
  made.setAttribute("class", className);
  return made;
}

// An owner's line may cross the rows in sight with both its ends outside them.
function edges(grid, first, last) {
  const [own, further] = [[], []];
  const top = (first - 1) * ROW;
  const trunks = new Set();
  for (const cell of grid.rows.slice(first).flat().filter((cell) => cell.from && cell.from.row < last)) {
    if (cell.row >= last && trunks.has(cell.from)) continue;
    if (cell.row >= last) trunks.add(cell.from);
    const [x, from, to] = [left(cell.from) + WIDTH, Math.max(top, middle(cell.from)), Math.min(last * ROW + ROW, middle(cell))];
    own.push(from === to ? `M${x} ${to}H${left(cell)}` : `M${x + 18} ${from}V${to - 8}q0 8 8 8H${left(cell)}`);
  }
  for (const cell of grid.rows.slice(first, last).flat()) {
    for (const owner of (cell.object?.otherOwners ?? []).map((owner) => grid.cells.get(owner.uid)).filter((owner) => owner)) {
      const [x, end] = [left(owner) + WIDTH, left(cell)];
      further.push(`M${x} ${middle(owner)}C${x + 60} ${middle(owner)} ${end - 60} ${middle(cell)} ${end} ${middle(cell)}`);
    }
  }
  const drawing = document.createElementNS(SVG, "svg");
  drawing.append(path(own), path(further, "further"));
  return drawing;
}

export function draw(grid, view, actions) {
  Object.assign(canvas.style, { width: `${MARGIN + grid.columns * COLUMN - 16}px`, height: `${grid.rows.length * ROW + MARGIN}px` });
  const first = Math.max(0, Math.floor(viewport.scrollTop / ROW) - SPARE_ROWS);
  const last = Math.ceil((viewport.scrollTop + viewport.clientHeight) / ROW) + SPARE_ROWS;
  const cells = grid.rows.length ? grid.rows.slice(first, last).flat() : [];
  const boxes = cells.map((cell) => box(cell, view, actions));
  const focused = document.activeElement?.dataset.key;
  canvas.replaceChildren(edges(grid, first, last), ...boxes);
  if (focused) boxes.find((made) => made.dataset.key === focused)?.focus({ preventScroll: true });
  if (!grid.rows.length) {
    const nothing = faint(view.search || view.terminating ? "Nothing matches." : "Nothing here has an owner or a dependent.");
    canvas.append(Object.assign(nothing, { style: `margin: ${MARGIN}px` }));
  }
}

export function reveal(cell) {
  const offset = middle(cell) - viewport.scrollTop;
  if (offset < 0 || offset > viewport.clientHeight) viewport.scrollTop = middle(cell) - viewport.clientHeight / 2;
  viewport.scrollLeft = Math.min(Math.max(viewport.scrollLeft, left(cell) + WIDTH + MARGIN - viewport.clientWidth), left(cell) - MARGIN);
}

export function onMove(redraw) {
  viewport.addEventListener("scroll", redraw, { passive: true });
  new ResizeObserver(redraw).observe(viewport);
}
