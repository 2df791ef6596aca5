// Small helpers. Whatever comes from a cluster enters the page through `element`, as text.

export function element(tag, properties = {}, ...children) {
  const { attributes = {}, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  children.flat().filter((child) => child).forEach((child) => made.append(child));
  return made;
}

export function toggle(label, isOn, onclick) {
  return element("button", { onclick, attributes: { "aria-pressed": isOn } }, label);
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

export async function ask(route, parameters) {
  const response = await fetch(`${route}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(await response.text());
  const answer = await response.json();
  if (answer.problem) throw new Error(answer.problem);
  return answer;
}
