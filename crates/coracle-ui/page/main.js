// Keeps the page in step with the cluster, and with what the reader has chosen.

import { recall, remember } from "./address.js";
import { draw, focusCard, inUse, narrow, onMove, reveal, rewind } from "./canvas.js";
import { age, ask, count, element, faint, mention, pause, update } from "./dom.js";
import { arrange, home, link } from "./layout.js";
import { enterPanel, show } from "./panel.js";

const MOST_STUCK = 50;
const FILTERS = ["namespace", "search", "terminating", "loners"];
// In milliseconds. `coracle ui` answers within two seconds, even with nothing to tell.
const [LONGEST_SILENCE, RETRY, LONGEST_PRESS] = [7000, 1000, 1500];
const byId = (id) => document.getElementById(id);
const view = { ...recall(), types: [], gaps: [], fates: new Map(), version: "" };
let [objects, byUid, grid] = [[], new Map(), undefined];
let selected;
// Whether the selected object is yet to be scrolled to, which may have to wait for its kind to load.
let isSought = true;
// While a button of the mouse or a finger is down, nothing may move under it.
let press;

const actions = {
  change(choices) {
    Object.assign(view, choices);
    refresh();
    remember(view);
  },
  filter(choices) {
    rewind();
    actions.change(choices);
  },
  select(uid, click) {
    const object = byUid.get(uid);
    if (!object) return;
    const isElsewhere = !grid.cells.has(uid) && view.namespace && home(object) !== view.namespace;
    isSought = true;
    actions.change({ selected: uid, policy: "", namespace: isElsewhere ? home(object) : view.namespace });
    // A key's click has no count. A link in the panel is gone by now, and on a narrow screen so is the graph.
    if (click.detail === 0 || !click.target.isConnected || view.isNarrow) enterPanel();
  },
  close() {
    const uid = view.selected;
    actions.change({ selected: "", policy: "" });
    focusCard(uid);
  },
  fold(uid) {
    const others = view.unfolded.filter((other) => other !== uid);
    actions.change({ unfolded: view.unfolded.includes(uid) ? others : [...others, uid] });
  },
  redraw() {
    if (press) press.isOwed = true;
    else refresh();
  },
};

function showStatus() {
  const loading = view.version ? view.loadingKinds && `loading ${count(view.loadingKinds, "more kind")}` : "loading";
  const state = view.cutOff ? "cut off" : loading || "live";
  document.body.classList.toggle("cut-off", Boolean(view.cutOff));
  document.title = view.cutOff ? "Cut off · Coracle" : "Coracle";
  byId("state").className = state === "live" ? "live" : "";
  update(byId("state"), state);
  update(byId("cluster"), view.title && `${view.title} · ${count(objects.length, "object")}`);
  byId("cut-off").hidden = !view.cutOff;
  const since = view.lastLive ? `This is the cluster as it was at about ${view.lastLive.toLocaleTimeString()}. ` : "";
  update(byId("cut-off"), view.cutOff && [element("b", {}, `Cut off: ${view.cutOff}.`), ` ${since}The page keeps trying.`]);
}

function showStuck() {
  const stuck = objects.filter((object) => object.terminatingSince && (!view.namespace || home(object) === view.namespace));
  stuck.sort((a, b) => a.terminatingSince.localeCompare(b.terminatingSince));
  const line = (object) =>
    element(
      "p",
      { attributes: { "data-key": object.uid } },
      mention(object, actions),
      faint(object.namespace && ` in ${object.namespace}`, `, ${age(object.terminatingSince, view.now)} `),
      object.holds?.join("; "),
    );
  const rest = stuck.length > MOST_STUCK && element("p", {}, faint(`and ${stuck.length - MOST_STUCK} more`));
  byId("stuck").hidden = !stuck.length;
  update(byId("stuck"), element("h2", {}, `${count(stuck.length, "object")} terminating`), stuck.slice(0, MOST_STUCK).map(line), rest);
}

function showFilters() {
  const names = ["", ...new Set([...objects.map(home), view.namespace].filter((name) => name).sort())];
  const option = (name) => element("option", { value: name, attributes: { "data-key": name } }, name || "All namespaces");
  update(byId("namespace"), names.map(option));
  for (const id of FILTERS) {
    const property = byId(id).type === "checkbox" ? "checked" : "value";
    if (byId(id)[property] !== view[id]) byId(id)[property] = view[id];
  }
}

function showGaps() {
  const lines = view.gaps.map(({ what, problem }) => element("div", {}, `${what}: ${problem}`));
  byId("gaps").hidden = !lines.length || Boolean(view.cutOff);
  update(byId("gaps"), element("summary", {}, `${count(lines.length, "kind")} cannot be listed, so the graph may be incomplete`), lines);
}

function refresh() {
  selected = byUid.get(view.selected) ?? (selected?.uid === view.selected ? selected : undefined);
  Object.assign(view, { isNarrow: narrow.matches, inUse: inUse() });
  showStatus();
  showFilters();
  showGaps();
  showStuck();
  view.fates = show(selected, !byUid.has(view.selected), view, actions);
  const basis = JSON.stringify([view.version, view.selected, view.unfolded, view.isNarrow, ...FILTERS.map((id) => view[id])]);
  if (basis !== grid?.basis) grid = { ...arrange(objects, view), basis };
  draw(grid, view, actions);
  const sought = isSought && grid.cells.get(view.selected);
  if (sought) reveal(sought);
  isSought &&= !sought && (!view.version || view.loadingKinds > 0);
}

function loseContact(cutOff) {
  // The next answer has to be a whole one, which says how things stand.
  Object.assign(view, { cutOff, version: "" });
  actions.redraw();
}

async function follow() {
  for (;;) {
    // The request goes on: a large graph may only be slow.
    const alarm = setTimeout(() => loseContact("coracle ui does not answer"), LONGEST_SILENCE);
    const answer = await ask("graph", { after: view.version }).catch((error) => error);
    clearTimeout(alarm);
    if (answer instanceof Error) {
      loseContact(answer.message);
      await pause(RETRY);
    } else if (answer.objects) {
      const { objects: fresh, ...rest } = answer;
      [objects, byUid] = [fresh, link(fresh)];
      Object.assign(view, { cutOff: undefined }, rest);
    } else {
      view.now = answer.now;
    }
    if (!view.cutOff) view.lastLive = new Date();
    actions.redraw();
  }
}

function release() {
  const ended = press;
  // After the click that follows.
  setTimeout(() => {
    if (!ended || press !== ended) return;
    clearTimeout(ended.timer);
    press = undefined;
    if (ended.isOwed) refresh();
  });
}

for (const id of FILTERS) {
  byId(id).addEventListener("input", ({ target }) => actions.filter({ [id]: target.type === "checkbox" ? target.checked : target.value }));
}
addEventListener("pointerdown", () => {
  clearTimeout(press?.timer);
  // A menu that opens keeps the release to itself.
  press = { timer: setTimeout(release, LONGEST_PRESS) };
});
addEventListener("pointerup", release);
addEventListener("pointercancel", release);
addEventListener("keydown", ({ key, target }) => {
  const isClearingSearch = target === byId("search") && target.value;
  if (key === "Escape" && view.selected && !isClearingSearch) actions.close();
});
addEventListener("popstate", () => {
  Object.assign(view, recall());
  isSought = true;
  refresh();
});
narrow.addEventListener("change", refresh);
onMove(() => draw(grid, view, actions));
refresh();
follow();
