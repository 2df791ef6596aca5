// Draws the rows of a grid that are in sight, and no others.

import { button, count, element, faint, update } from "./dom.js";

const [WIDTH, HEIGHT, COLUMN, ROW, MARGIN] = [256, 48, 288, 56, 20];
// On a narrow screen, a dependent stands below its owner, this much further in.
const INDENT = 18;
// About how many letters fit on a card's line, in the large type and in the small.
const [SHORT_NAME, LINE] = [25, 32];
const SPARE_ROWS = 6;
const SVG = "http://www.w3.org/2000/svg";

export const narrow = matchMedia("(width < 720px)");
const viewport = document.getElementById("viewport");
const canvas = document.getElementById("canvas");
// The grid that is on the screen, and the blank space above it that keeps a card in place when rows before it go.
let [drawn, slack] = [undefined, 0];

const left = (cell) => (narrow.matches ? 12 + cell.column * INDENT : MARGIN + cell.column * COLUMN);
const width = (cell) => (narrow.matches ? Math.max(WIDTH, viewport.clientWidth - left(cell) - 12) : WIDTH);
const top = (cell) => slack + cell.row * ROW;
const middle = (cell) => top(cell) + HEIGHT / 2;

// A long name takes two lines, and loses only its middle.
function nameLines(name) {
  const line = (text, className) => element("span", { className: `name ${className}` }, element("bdi", {}, text));
  if (name.length <= LINE) return [line(name, name.length <= SHORT_NAME ? "end" : "long end")];
  const earliest = Math.max(name.length - LINE, Math.floor(name.length / 2) - 6);
  const joint = name.slice(earliest - 1, Math.max(earliest, LINE)).search(/[-.:]/);
  const cut = joint < 0 ? earliest : earliest + joint;
  return [line(name.slice(0, cut), "long"), line(name.slice(cut), "long end")];
}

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
      onclick: (click) => actions.select(object.uid, click),
      attributes: { "aria-pressed": object.uid === selected },
    },
    element("span", { className: "kind" }, object.kind + finalizers),
    element("span", { className: "state" }, fate ? `would be ${fate}` : said),
    nameLines(object.name),
  );
}

function box(cell, view, actions) {
  let made;
  if (cell.heading) {
    made = element("h2", {}, cell.heading, faint(count(cell.total, "object")));
  } else if (cell.fold) {
    made = button(cell.hidden ? `${cell.hidden.toLocaleString("en")} more` : "Show fewer", cell.key, () => actions.fold(cell.fold), "more");
  } else {
    made = card(cell.object, view, actions);
  }
  made.dataset.key = cell.key;
  Object.assign(made.style, { left: `${left(cell)}px`, top: `${top(cell)}px`, width: `${width(cell)}px`, height: `${HEIGHT}px` });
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
  const [highest, lowest] = [top({ row: first - 1 }), top({ row: last + 1 })];
  const trunks = new Set();
  for (const cell of grid.rows.slice(first).flat().filter((cell) => cell.from && cell.from.row < last)) {
    if (cell.row >= last && trunks.has(cell.from)) continue;
    if (cell.row >= last) trunks.add(cell.from);
    const [from, to] = [Math.max(highest, middle(cell.from)), Math.min(lowest, middle(cell))];
    const trunk = left(cell) - (narrow.matches ? INDENT / 2 : (COLUMN - WIDTH) / 2);
    own.push(from === to ? `M${left(cell.from) + WIDTH} ${to}H${left(cell)}` : `M${trunk} ${from}V${to - 8}q0 8 8 8H${left(cell)}`);
  }
  for (const cell of grid.rows.slice(first, last).flat()) {
    for (const owner of (cell.object?.otherOwners ?? []).map((owner) => grid.cells.get(owner.uid)).filter((owner) => owner)) {
      const [x, end] = [left(owner) + width(owner), left(cell) + (narrow.matches ? width(cell) : 0)];
      const [out, back] = narrow.matches ? [14, 14] : [60, -60];
      further.push(`M${x} ${middle(owner)}C${x + out} ${middle(owner)} ${end + back} ${middle(cell)} ${end} ${middle(cell)}`);
    }
  }
  const drawing = document.createElementNS(SVG, "svg");
  drawing.append(path(own), path(further, "further"));
  return drawing;
}

function nothing(view, actions) {
  const isFiltered = view.search || view.terminating;
  const said = isFiltered ? `Nothing matches${view.namespace && ` in ${view.namespace}`}. ` : "Nothing here has an owner or a dependent. ";
  const wider = isFiltered
    ? view.namespace && button("Look in all namespaces", "wider", () => actions.filter({ namespace: "" }))
    : !view.loners && button("Show unrelated objects", "wider", () => actions.filter({ loners: true }));
  const isLoading = !view.title || view.loadingKinds > 0;
  return element("p", { className: "nothing" }, isLoading ? faint("Loading…") : [faint(said), wider]);
}

// The keys of the cells that the reader is pointing at, or has the keyboard's focus on.
export function inUse() {
  return [":scope > button:hover", ":scope > :focus"].flatMap((state) => canvas.querySelector(state)?.dataset.key ?? []);
}

// Where to scroll to, so that what the reader is looking at stays where it is as rows come and go before it.
function steadyScroll(grid, view) {
  const { scrollTop, clientHeight } = viewport;
  const isInSight = (cell) => top(cell) + HEIGHT > scrollTop && top(cell) < scrollTop + clientHeight;
  const firstRow = Math.max(0, Math.floor((scrollTop - slack) / ROW));
  const visible = scrollTop > 0 ? drawn.rows.slice(firstRow, firstRow + Math.ceil(clientHeight / ROW)).flat() : [];
  const held = [...inUse(), view.selected].map((key) => drawn.cells.get(key)).filter((cell) => cell && isInSight(cell));
  const anchor = [...held, ...visible].find((cell) => !cell.fold && grid.cells.has(cell.key));
  const wanted = anchor ? scrollTop - top(anchor) + grid.cells.get(anchor.key).row * ROW : 0;
  slack = canvas.querySelector(":scope > button:hover") ? Math.max(0, -wanted) : 0;
  return Math.max(0, wanted);
}

export function draw(grid, view, actions) {
  const scrollTop = drawn && grid !== drawn ? steadyScroll(grid, view) : viewport.scrollTop;
  drawn = grid;
  // Tall enough to be scrolled that far, however few rows follow.
  const height = Math.max(top({ row: grid.rows.length }) + MARGIN, scrollTop && scrollTop + viewport.clientHeight);
  const outermost = { column: grid.columns - 1 };
  canvas.style.width = grid.rows.length ? `${left(outermost) + width(outermost) + 12}px` : "";
  canvas.style.height = `${height}px`;
  if (scrollTop !== viewport.scrollTop) viewport.scrollTop = scrollTop;
  const first = Math.max(0, Math.floor((scrollTop - slack) / ROW) - SPARE_ROWS);
  const last = Math.ceil((scrollTop + viewport.clientHeight) / ROW) + SPARE_ROWS;
  const cells = grid.rows.slice(first, last).flat();
  // The focus stays on a card that is scrolled out of sight.
  const focused = grid.cells.get(canvas.querySelector(":scope > :focus")?.dataset.key);
  if (focused?.row < first) cells.unshift(focused);
  if (focused?.row >= last) cells.push(focused);
  const hadFocus = canvas.contains(document.activeElement);
  update(canvas, edges(grid, first, last), cells.map((cell) => box(cell, view, actions)), !grid.rows.length && nothing(view, actions));
  if (hadFocus && !canvas.contains(document.activeElement)) viewport.focus({ preventScroll: true });
}

// The next grid has nothing to do with this one, and starts at its top.
export function rewind() {
  [drawn, slack] = [undefined, 0];
  viewport.scrollTo(0, 0);
}

export function reveal(cell) {
  const offset = middle(cell) - viewport.scrollTop;
  if (offset < 0 || offset > viewport.clientHeight) viewport.scrollTop = middle(cell) - viewport.clientHeight / 2;
  const leastLeft = left(cell) + width(cell) + 12 - viewport.clientWidth;
  viewport.scrollLeft = Math.min(Math.max(viewport.scrollLeft, leastLeft), left(cell) - 12);
}

export function focusCard(uid) {
  ([...canvas.children].find((made) => made.dataset.key === uid) ?? viewport).focus();
}

export function onMove(redraw) {
  viewport.addEventListener("scroll", redraw, { passive: true });
  new ResizeObserver(redraw).observe(viewport);
}
