// What a search finds. Every word must fit: as a part of a name, kind or namespace, as a type in any of kubectl's
// spellings, or as TYPE/NAME, NAMESPACE/NAME or NAMESPACE/TYPE/NAME.

// The resources that a word such as `deploy`, `deployments.apps` or `deployments.v1.apps` names.
function resourcesNamed(word, types) {
  const [name, ...rest] = word.split(".");
  const qualifier = rest.join(".");
  const isIn = ({ apiVersion }) => {
    const [version, group = ""] = apiVersion.split("/").reverse();
    return group.startsWith(qualifier) || qualifier === `${version}.${group}`;
  };
  return new Set(types.filter((type) => type.names.includes(name) && isIn(type)).map((type) => type.resource));
}

export function matcher(search, types, namespaces) {
  const byName = (word) => (object) => object.name.toLowerCase().includes(word);
  // A word that is whole means just that: `po` is no PodTemplate, and `team-1` is not `team-17`.
  const byType = (word) => {
    const named = resourcesNamed(word, types);
    return named.size ? (object) => named.has(object.resource) : (object) => object.kind.toLowerCase().includes(word);
  };
  const byNamespace = (word) =>
    namespaces.has(word) ? (object) => object.namespace === word : (object) => object.namespace?.includes(word);
  const any = (...tests) => (object) => tests.some((test) => test(object));
  const all = (...tests) => (object) => tests.every((test) => test(object));
  const byWord = (word) => {
    const [name, ...before] = word.split("/").reverse();
    if (!before.length) return any(byName(name), byType(name), byNamespace(name));
    return all(byName(name), ...before.map((part) => any(byType(part), byNamespace(part))));
  };
  // So that the arguments of a command can be pasted.
  const words = search.toLowerCase().split(/\s+/).filter((word) => word && word !== "-n");
  return all(...words.map(byWord));
}
