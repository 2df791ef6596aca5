// Keeps the page in step with the cluster, and with what the reader has chosen.

import { draw, onMove, reveal } from "./canvas.js";
import { age, ask, count, element, faint } from "./dom.js";
import { arrange, home, link } from "./layout.js";
import { mention, show } from "./panel.js";

const MOST_STUCK = 50;
const byId = (id) => document.getElementById(id);
const view = { namespace: "", search: "", terminating: false, loners: false, unfolded: new Set(), fates: new Map() };
let [objects, byUid, grid] = [[], new Map(), { rows: [], cells: new Map(), columns: 1 }];
let selected;

const actions = {
  change(choices) {
    Object.assign(view, choices);
    refresh();
  },
  select(uid) {
    const isElsewhere = byUid.has(uid) && view.namespace && home(byUid.get(uid)) !== view.namespace;
    actions.change({ selected: uid, policy: undefined, namespace: isElsewhere ? "" : view.namespace });
    if (grid.cells.has(uid)) reveal(grid.cells.get(uid));
  },
  fold(uid) {
    if (!view.unfolded.delete(uid)) view.unfolded.add(uid);
    refresh();
  },
  foresee(fates) {
    view.fates = new Map(fates);
    draw(grid, view, actions);
  },
};

function showStuck() {
  const stuck = objects.filter((object) => object.terminatingSince && (!view.namespace || home(object) === view.namespace));
  stuck.sort((a, b) => a.terminatingSince.localeCompare(b.terminatingSince));
  const line = (object) =>
    element("p", {}, mention(object, actions), faint(` ${age(object.terminatingSince, view.now)} `), object.holds?.join("; "));
  byId("stuck").hidden = !stuck.length;
  byId("stuck").replaceChildren(element("h2", {}, `${count(stuck.length, "object")} terminating`), ...stuck.slice(0, MOST_STUCK).map(line));
}

function showNamespaces() {
  const names = ["", ...new Set([...objects.map(home), view.namespace].filter((name) => name).sort())];
  const menu = byId("namespace");
  // Rebuilding it would close it under the reader's hand.
  if ([...menu.options].map((option) => option.value).join() !== names.join() || !menu.length) {
    menu.replaceChildren(...names.map((name) => element("option", { value: name }, name || "All namespaces")));
  }
  menu.value = view.namespace;
}

function showGaps(gaps) {
  const lines = gaps.map(({ what, problem }) => element("div", {}, `${what}: ${problem}`));
  byId("gaps").hidden = !gaps.length;
  byId("gaps").replaceChildren(element("summary", {}, `${count(gaps.length, "kind")} cannot be listed, so the graph may be incomplete`), ...lines);
}

function refresh() {
  selected = byUid.get(view.selected) ?? (selected?.uid === view.selected ? selected : undefined);
  showNamespaces();
  showStuck();
  grid = arrange(objects, view);
  draw(grid, view, actions);
  show(selected, !byUid.has(view.selected), view, actions);
}

async function follow() {
  for (let after = ""; ; ) {
    try {
      const graph = await ask("graph", { after });
      [after, objects, byUid, view.now] = [graph.version, graph.objects, link(graph.objects), graph.now];
      const state = graph.loadingKinds ? `loading ${count(graph.loadingKinds, "more kind")}` : "live";
      Object.assign(byId("status"), { className: "", textContent: `${graph.title} · ${count(objects.length, "object")} · ${state}` });
      showGaps(graph.gaps);
      refresh();
    } catch {
      Object.assign(byId("status"), { className: "lost", textContent: "Not live: is coracle ui still running?" });
      after = "";
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

for (const id of ["namespace", "search", "terminating", "loners"]) {
  byId(id).addEventListener("input", ({ target }) => {
    byId("viewport").scrollTop = 0;
    actions.change({ [id]: target.type === "checkbox" ? target.checked : target.value });
  });
}
addEventListener("keydown", ({ key }) => key === "Escape" && actions.select(undefined));
onMove(() => draw(grid, view, actions));
follow();
