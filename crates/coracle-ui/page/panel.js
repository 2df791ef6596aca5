// The selected object: why it is terminating, who owns its fields, and what deleting it would take.

import { age, ask, count, element, faint, toggle } from "./dom.js";

const MOST_LISTED = 200;
const FATES = ["deleted", "blocked", "orphaned", "kept"];
const POLICIES = ["Background", "Foreground", "Orphan"];
const panel = document.getElementById("panel");
// The question that is under way, and what to do once it has been answered.
let asking;

export function mention(object, actions) {
  const properties = { className: "link", onclick: () => actions.select(object.uid), attributes: { "data-uid": object.uid } };
  return element("button", properties, `${object.kind}/${object.name}`);
}

function list(items, show) {
  const rest = items.length > MOST_LISTED && element("li", {}, faint(`and ${items.length - MOST_LISTED} more`));
  return element("ul", {}, items.slice(0, MOST_LISTED).map((item) => element("li", {}, show(item))), rest);
}

function why(answer, view, actions) {
  const chain = (link) =>
    link.holds.length
      ? link.holds.flatMap((hold) => [element("div", {}, mention(link, actions), ` ${hold.message}`), list(hold.waitsFor, chain)])
      : [mention(link, actions)];
  const step = ({ text, command }) => [element("p", {}, text), command && element("pre", {}, command)];
  const cause = (root) =>
    element("div", { className: "cause" }, element("p", {}, mention(root.object, actions), ` ${root.message}`), root.nextSteps.flatMap(step));
  return [
    element("h3", {}, "What it waits for"),
    list([answer.chain], chain),
    element("h3", {}, answer.rootCauses.length > 1 ? "Root causes" : "Root cause"),
    list(answer.rootCauses, cause),
  ];
}

function fields(answer, view) {
  const names = [...new Set(answer.managers.map((entry) => entry.manager))];
  const manager = (name) => {
    const made = element("span", { className: "manager", title: name }, name);
    made.style.setProperty("--hue", 210 + 137 * names.indexOf(name));
    return made;
  };
  const entry = ({ manager: name, operation, subresource, time }) => [
    manager(name),
    faint(` ${operation}${subresource ? ` of ${subresource}` : ""}${time ? `, ${age(time, view.now)} ago` : ""}`),
  ];
  // A long value is cut short until it is clicked.
  const text = (line) => element("td", {}, element("div", { tabIndex: -1 }, line.text));
  const row = (line) => element("tr", { title: line.path }, element("th", {}, line.managers.map(manager)), text(line));
  return [
    element("h3", {}, "Managers"),
    names.length ? list(answer.managers, entry) : faint("The server records none for this object."),
    answer.hidesValues && element("p", {}, faint("A Secret's values are never shown here.")),
    element("table", { className: "fields" }, answer.fields.map(row)),
  ];
}

function preview(answer, view, actions) {
  const policy = (name) => toggle(name, name === answer.policy, () => actions.change({ policy: name }));
  const effect = (it) => [mention(it, actions), faint(` ${it.detail}`, it.orElse && ` (may instead be ${it.orElse.join(" or ")})`)];
  const section = (fate) => [
    element("h3", { className: fate }, `${count(answer[fate].length, "object")} would be ${fate}`),
    list(answer[fate], effect),
  ];
  return [
    element("div", { className: "policies" }, POLICIES.map(policy)),
    answer.refusal && element("p", {}, `The server would refuse: ${answer.refusal}.`),
    ...FATES.filter((fate) => answer[fate].length).flatMap(section),
    answer.consequences.length > 0 && element("h3", {}, "Then, through other controllers"),
    list(answer.consequences, effect),
    ...[...answer.notes, "This is a preview: nothing is changed."].map((note) => element("p", {}, faint(note))),
  ];
}

const TABS = { why: ["Why", why], fields: ["Field owners", fields], preview: ["Preview a delete", preview] };

function head(object, view, actions) {
  const owners = [object.parent, ...object.otherOwners].filter((owner) => owner);
  return element(
    "div",
    { className: "head" },
    faint(object.kind, object.namespace && ` in ${object.namespace}`),
    element("h2", {}, object.name),
    element("p", {}, object.terminatingSince ? `Terminating for ${age(object.terminatingSince, view.now)}` : object.summary),
    owners.length > 0 && element("p", {}, "Owned by", owners.flatMap((owner) => [" ", mention(owner, actions)])),
    (object.broken ?? []).map((problem) => element("p", {}, problem)),
    object.finalizers && element("p", {}, `Finalizers: ${object.finalizers.join(", ")}`),
    element("button", { className: "close", onclick: () => actions.select(undefined), ariaLabel: "Close" }, "×"),
  );
}

// `object` is as it was last seen.
export async function show(object, isGone, view, actions) {
  panel.hidden = !object;
  if (!object) {
    asking = undefined;
    return actions.foresee([]);
  }
  const offered = Object.keys(TABS).filter((tab) => tab !== "why" || object.terminatingSince);
  const tab = offered.includes(view.tab) ? view.tab : offered[0];
  const place = `${object.uid} ${tab}`;
  const isSamePlace = panel.dataset.place === place;
  const body = isSamePlace ? panel.lastChild : element("div", { className: "body" }, faint("Loading…"));
  const tabs = offered.map((name) => toggle(TABS[name][0], name === tab, () => actions.change({ tab: name })));
  const above = [head(object, view, actions), element("nav", { className: "tabs" }, tabs)];
  if (isSamePlace) above.forEach((part, index) => part.isEqualNode(panel.children[index]) || panel.children[index].replaceWith(part));
  else panel.replaceChildren(...above, body);
  panel.dataset.place = place;

  // A busy cluster may change faster than it answers.
  const question = `${place} ${view.policy}`;
  if (asking?.question === question) return (asking.again = () => show(object, isGone, view, actions));
  const turn = (asking = { question });
  let parts;
  let fates = [];
  try {
    if (isGone) throw new Error("this object is gone");
    const answer = await ask(tab, { uid: object.uid, policy: view.policy ?? "" });
    parts = TABS[tab][1](answer, view, actions);
    if (tab === "preview") fates = FATES.flatMap((fate) => answer[fate].map((effect) => [effect.uid, fate]));
  } catch (error) {
    parts = [element("p", {}, faint(`Nothing to show: ${error.message}.`))];
  }
  if (turn !== asking) return;
  asking = undefined;
  const fresh = element("div", { className: "body" }, parts);
  // Replacing what has not changed would lose the reader's selection.
  if (!fresh.isEqualNode(body)) body.replaceChildren(...fresh.childNodes);
  actions.foresee(fates);
  turn.again?.();
}
