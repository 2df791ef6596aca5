// An object's answers: why it is terminating, who owns its fields, and what deleting it would take.

import { age, count, element, faint, mention } from "./dom.js";

const MOST_LISTED = 200;
export const FATES = ["deleted", "blocked", "orphaned", "kept"];

function list(items, show) {
  const key = (item) => item.uid ?? item.object?.uid ?? "";
  const rest = items.length > MOST_LISTED && element("li", {}, faint(`and ${items.length - MOST_LISTED} more`));
  return element("ul", {}, items.slice(0, MOST_LISTED).map((item) => element("li", { attributes: { "data-key": key(item) } }, show(item))), rest);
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
  const hue = (name) => 210 + 137 * names.indexOf(name);
  const manager = (name) => {
    const made = element("span", { className: "manager", title: name }, name);
    made.style.setProperty("--hue", hue(name));
    return made;
  };
  const entry = ({ manager: name, operation, subresource, time }) => [
    manager(name),
    faint(` ${operation}${subresource ? ` of ${subresource}` : ""}${time ? `, ${age(time, view.now)} ago` : ""}`),
  ];
  // A long value is cut short until it is clicked.
  const text = (line) => {
    const made = element("div", { tabIndex: -1 }, line.text);
    made.style.setProperty("--indent", line.text.search(/\S|$/));
    return element("td", {}, made);
  };
  // A narrow screen has no margin, and names the managers above each run of their lines.
  let above = "";
  const row = (line) => {
    const managers = line.managers.join();
    const className = managers && managers !== above ? "first" : "";
    above = managers || above;
    const properties = { className, title: line.path, attributes: { "data-key": line.path } };
    const made = element("tr", properties, element("th", {}, line.managers.map(manager)), text(line));
    if (managers) made.style.setProperty("--hue", hue(line.managers[0]));
    return made;
  };
  return [
    element("h3", {}, "Managers"),
    names.length ? list(answer.managers, entry) : faint("The server records none for this object."),
    answer.hidesValues && element("p", {}, faint("A Secret's values are never shown here.")),
    element("table", { className: "fields" }, answer.fields.map(row)),
  ];
}

function preview(answer, view, actions) {
  const here = answer.target.namespace ?? (answer.target.kind === "Namespace" && answer.target.name);
  const where = (it) => it.namespace && it.namespace !== here && ` in ${it.namespace}`;
  const effect = (it) => [mention(it, actions), faint(where(it), ` ${it.detail}`, it.orElse && ` (may instead be ${it.orElse.join(" or ")})`)];
  const section = (fate) => [
    element("h3", { className: fate }, `${count(answer[fate].length, "object")} would be ${fate}`),
    list(answer[fate], effect),
  ];
  return [
    answer.refusal && element("p", {}, `The server would refuse: ${answer.refusal}.`),
    answer.breaks.length > 0 && element("h3", { className: "blocked" }, "What stays, and breaks"),
    list(answer.breaks, effect),
    ...FATES.filter((fate) => answer[fate].length).flatMap(section),
    answer.consequences.length > 0 && element("h3", {}, "Then, through other controllers"),
    list(answer.consequences, effect),
    ...[...answer.notes, "This is a preview: nothing is changed."].map((note) => element("p", {}, faint(note))),
  ];
}

export const TABS = { why: ["Why", why], fields: ["Field owners", fields], preview: ["Preview a delete", preview] };
