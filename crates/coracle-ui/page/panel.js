// The selected object, and the answer of its open tab, which is asked for again for as long as it is in sight.

import { age, ask, button, count, element, faint, mention, pause, toggle, update } from "./dom.js";
import { FATES, TABS } from "./tabs.js";

// The first is the default of kubectl and of `coracle delete`, for every kind.
const POLICIES = ["Background", "Foreground", "Orphan"];
// In milliseconds. The graph does not show all that an answer rests on, such as fields and Events.
const [SOONEST, LATEST] = [1000, 5000];
const panel = document.getElementById("panel");
// What is being asked, with its last `answer` or `problem`.
let question;

function head(object, isGone, view, actions) {
  const owners = [object.parent, ...object.otherOwners].filter((owner) => owner);
  const state = object.terminatingSince ? `Terminating for ${age(object.terminatingSince, view.now)}` : object.summary;
  return element(
    "div",
    { className: "head" },
    faint(object.kind, object.namespace && ` in ${object.namespace}`),
    element("h2", { tabIndex: -1 }, object.name),
    element("p", {}, isGone ? "Gone" : state),
    owners.length > 0 && element("p", { attributes: { "data-key": "owners" } }, "Owned by", owners.flatMap((owner) => [" ", mention(owner, actions)])),
    (object.broken ?? []).map((problem) => element("p", {}, problem)),
    !isGone && object.finalizers && element("p", {}, `Finalizers: ${object.finalizers.join(", ")}`),
    element("button", { className: "close", onclick: actions.close, ariaLabel: "Close" }, "×"),
  );
}

function body({ tab, answer, problem, isGone }, view, actions) {
  if (isGone || problem) return [element("p", {}, faint(`Nothing to show: ${isGone ? "this object is gone" : problem}.`))];
  if (!answer) return [element("p", {}, faint(view.cutOff ? `Nothing to show: ${view.cutOff}.` : "Loading…"))];
  const unread = "unlisted" in answer ? answer.unlisted + (answer.tookScan ? 0 : view.loadingKinds) : 0;
  const again = () => {
    question = undefined;
    actions.redraw();
  };
  return [
    unread > 0 && element("p", { className: "doubt" }, `${count(unread, "kind")} could not be read, so this may be incomplete.`),
    answer.tookScan && element("p", {}, faint("This took a scan of all namespaces, and is not kept up. "), button("Scan again", "again", again)),
    ...TABS[tab][1](answer, view, actions),
  ];
}

async function keepAsking(asked, view, actions) {
  while (asked === question) {
    const [began, version] = [performance.now(), view.version];
    const since = () => performance.now() - began;
    if (!view.cutOff && !asked.isGone && !document.hidden) {
      try {
        Object.assign(asked, { answer: await ask(asked.tab, { uid: asked.uid, policy: asked.policy }), problem: "" });
      } catch (error) {
        asked.problem = error.message;
      }
      actions.redraw();
      if (asked.answer?.tookScan && !asked.problem) return;
    }
    // Fields take one small read. The others may take many, and dry runs.
    const isCheap = asked.tab === "fields";
    await pause(isCheap ? SOONEST : Math.min(Math.max(SOONEST, 2 * since()), LATEST));
    while (!isCheap && asked.answer && version === view.version && since() < LATEST) await pause(SOONEST / 4);
  }
}

// `object` is as it was last seen. Returns the fates that its preview foresees, by UID.
export function show(object, isGone, view, actions) {
  panel.hidden = !object;
  if (!object) {
    question = undefined;
    return new Map();
  }
  const offered = Object.keys(TABS).filter((tab) => tab !== "why" || object.terminatingSince);
  const tab = offered.includes(view.tab) ? view.tab : offered[0];
  const policy = POLICIES.includes(view.policy) ? view.policy : POLICIES[0];
  const key = `${object.uid} ${tab} ${policy}`;
  if (question?.key !== key) keepAsking((question = { key, uid: object.uid, tab, policy, isGone }), view, actions);
  question.isGone = isGone;

  const tabs = offered.map((name) => toggle(TABS[name][0], name === tab, () => actions.change({ tab: name })));
  const policies = POLICIES.map((name) => toggle(name, name === policy, () => actions.change({ policy: name })));
  update(
    panel,
    head(object, isGone, view, actions),
    element("nav", { className: "tabs" }, tabs),
    tab === "preview" && element("div", { className: "policies", attributes: { "data-key": "policies" } }, policies),
    element("div", { className: "body", attributes: { "data-key": key } }, body(question, view, actions)),
  );
  const foreseen = tab === "preview" && !isGone && !question.problem && question.answer;
  return new Map(foreseen ? FATES.flatMap((fate) => foreseen[fate].map((effect) => [effect.uid, fate])) : []);
}

export function enterPanel() {
  panel.querySelector("h2")?.focus();
}
