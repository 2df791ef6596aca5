// The reader's choices, kept in the page's address so that they outlast a reload, Back and Forward.

const DEFAULTS = { namespace: "", search: "", terminating: false, loners: false, unfolded: [], selected: "", tab: "", policy: "" };

export function recall() {
  const given = new URLSearchParams(location.hash.slice(1));
  const read = (name, usual) => {
    if (Array.isArray(usual)) return given.getAll(name);
    return usual === false ? given.has(name) : (given.get(name) ?? usual);
  };
  return Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, read(name, usual)]));
}

// Another namespace or object is a step that Back undoes. The rest only amends the present step.
export function remember(view) {
  const pairs = Object.keys(DEFAULTS).flatMap((name) => [view[name]].flat().filter((value) => value).map((value) => [name, value]));
  const address = pairs.length ? `#${new URLSearchParams(pairs)}` : location.pathname;
  const before = recall();
  if (before.namespace !== view.namespace || before.selected !== view.selected) history.pushState(null, "", address);
  else history.replaceState(null, "", address);
}
