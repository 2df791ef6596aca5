// Small helpers. Whatever comes from a cluster enters the page through `element`, as text.

export function element(tag, properties = {}, ...children) {
  const { attributes = {}, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  children.flat().filter((child) => child).forEach((child) => made.append(child));
  return made;
}

// Makes a parent's children look like these new ones, and keeps every node that it can. One that was replaced would
// take the focus, the selected text and a half-made click with it. `data-key` says which node stands for what.
export function update(parent, ...children) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const spare = Map.groupBy([...parent.childNodes], identity);
  const wanted = children.flat().filter((child) => child).map((child) => {
    const fresh = child instanceof Node ? child : new Text(child);
    const old = spare.get(identity(fresh))?.shift();
    return old ? imitate(old, fresh) : fresh;
  });
  spare.forEach((nodes) => nodes.forEach((node) => node.remove()));
  let next = parent.firstChild;
  for (const node of wanted) {
    // Moving a node drops its focus too, so the others move around that one.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function imitate(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The page's security policy forbids setting this one as an attribute.
    else if (name === "style") old.style.cssText = fresh.style.cssText;
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  update(old, [...fresh.childNodes]);
  return old;
}

export function button(label, key, onclick, className = "link") {
  return element("button", { className, onclick, attributes: { "data-key": key } }, label);
}

export function mention(object, actions, label = `${object.kind}/${object.name}`) {
  return button(label, object.uid, (click) => actions.select(object.uid, click));
}

export function toggle(label, isOn, onclick) {
  return element("button", { onclick, attributes: { "aria-pressed": isOn, "data-key": label } }, label);
}

export function faint(...children) {
  return element("span", { className: "faint" }, ...children);
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function age(since, now) {
  const seconds = Math.max(0, (Date.parse(now) - Date.parse(since)) / 1000);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "m"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return Math.floor(seconds / size) + unit;
}

export function pause(milliseconds) {
  return new Promise((resume) => setTimeout(resume, milliseconds));
}

export async function ask(route, parameters) {
  const response = await fetch(`${route}?${new URLSearchParams(parameters)}`).catch(() => {
    throw new Error("coracle ui does not answer; if it has stopped, run it again and open its new link");
  });
  if (response.status === 403) throw new Error("coracle ui has been started again; open its new link");
  if (!response.ok) throw new Error(await response.text());
  const answer = await response.json();
  if (answer.problem) throw new Error(answer.problem);
  return answer;
}
