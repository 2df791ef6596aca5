// Puts the graph on a grid: owners on the left, a row for each leaf, and a section for each namespace.

import { matcher } from "./search.js";

const FEW = 5;
const LONERS_PER_ROW = 3;

// Gives each object its `parent`, which is its controller or else its first owner, and its `children`.
export function link(objects) {
  const byUid = new Map(objects.map((object) => [object.uid, Object.assign(object, { children: [] })]));
  // Each object's root so far, with the paths shortened on the way. It keeps a cycle of owners from closing.
  const above = new Map();
  const rootOf = (start) => {
    const path = [];
    let object = start;
    for (; above.has(object); object = above.get(object)) path.push(object);
    path.forEach((step) => above.set(step, object));
    return object;
  };
  for (const object of objects) {
    const owners = (object.owners ?? []).map((uid) => byUid.get(uid));
    owners.forEach((owner) => (owner.isOwner = true));
    object.parent = owners.find((owner) => rootOf(owner) !== object);
    object.otherOwners = owners.filter((owner) => owner !== object.parent);
    if (object.parent) {
      object.parent.children.push(object);
      above.set(object, rootOf(object.parent));
    }
  }
  return byUid;
}

export function home(object) {
  return object.namespace ?? (object.kind === "Namespace" ? object.name : "");
}

function withOwners(objects) {
  const all = new Set(objects);
  all.forEach((object) => object.parent && all.add(object.parent));
  return all;
}

function withDependents(objects) {
  const all = new Set(objects);
  all.forEach((object) => object.children.forEach((child) => all.add(child)));
  return all;
}

const isLoner = (object) => !object.owners && !object.isOwner;
const isTroubled = (object) => object.terminatingSince || object.broken;

function chosen(objects, { namespace, search, terminating, loners, selected, inUse, types }) {
  const isSearch = search.trim() !== "";
  const isFound = matcher(search, types, new Set(objects.map(home)));
  const isWanted = (object) =>
    terminating ? object.terminatingSince : loners || isSearch || !isLoner(object) || isTroubled(object) || object.uid === selected;
  const found = objects.filter((object) => (!namespace || home(object) === namespace) && isFound(object) && isWanted(object));
  const isNarrowed = isSearch || terminating;
  const notable = objects.filter((object) => object.uid === selected);
  const inHand = objects.filter((object) => inUse.includes(object.uid));
  return {
    shown: withOwners(isNarrowed ? withDependents(found) : found),
    pinned: withOwners(isNarrowed && found.length < 200 ? notable.concat(found) : notable),
    inHand: withOwners(inHand),
    troubled: withOwners(found.filter(isTroubled)),
  };
}

// Returns the `rows` of cells, the `cells` by key, and the number of `columns`. An object's key is its UID.
// On a narrow screen, every cell has a row of its own.
export function arrange(objects, view) {
  const { shown, pinned, inHand, troubled } = chosen(objects, view);
  const grid = { rows: [], cells: new Map(), columns: 1 };
  const lonersPerRow = view.isNarrow ? 1 : LONERS_PER_ROW;
  const put = (cell, isNewRow) => {
    if (isNewRow || view.isNarrow) grid.rows.push([]);
    grid.rows.at(-1).push(Object.assign(cell, { row: grid.rows.length - 1 }));
    cell.key = cell.object?.uid ?? (cell.fold ? `fold ${cell.fold}` : `heading ${cell.heading}`);
    grid.cells.set(cell.key, cell);
    grid.columns = Math.max(grid.columns, cell.column + 1);
  };
  const urgency = (object) => (pinned.has(object) ? 4 : inHand.has(object) ? 3 : troubled.has(object) ? 2 : Number(object.ready === false));

  // With a stack of its own, since a chain of owners may be of any length.
  const putTree = (root) => {
    for (const stack = [{ object: root, column: 0, isNewRow: true }]; stack.length; ) {
      const cell = stack.pop();
      put(cell, cell.isNewRow);
      const all = cell.object?.children.filter((child) => shown.has(child)) ?? [];
      const isLong = all.length > FEW + 1;
      const isFolded = isLong && !view.unfolded.includes(cell.object.uid);
      const kept = Math.max(FEW, all.filter((child) => pinned.has(child)).length);
      const few = new Set(isFolded ? all.toSorted((a, b) => urgency(b) - urgency(a)).slice(0, kept) : all);
      const below = all.filter((child) => few.has(child)).map((object) => ({ object }));
      if (isLong && (!isFolded || all.length > few.size)) below.push({ fold: cell.object.uid, hidden: all.length - few.size });
      below.forEach((child, index) => Object.assign(child, { from: cell, column: cell.column + 1, isNewRow: index > 0 }));
      below.reverse().forEach((child) => stack.push(child));
    }
  };

  const sections = Map.groupBy(objects.filter((object) => shown.has(object) && !object.parent), home);
  const totals = Map.groupBy(objects, home);
  for (const name of [...sections.keys()].sort((a, b) => !a - !b || a.localeCompare(b))) {
    put({ heading: name || "Cluster-scoped", total: totals.get(name).length, column: 0 }, true);
    const { true: alone = [], false: roots = [] } = Object.groupBy(sections.get(name), isLoner);
    roots.sort((a, b) => troubled.has(b) - troubled.has(a)).forEach(putTree);
    alone.forEach((object, index) => put({ object, column: index % lonersPerRow }, index % lonersPerRow === 0));
  }
  return grid;
}
