//! Custom objects that ask their operator for a Secret or a ConfigMap.

use coracle_api::Api;
use coracle_kubelet::Reference;
use coracle_object::Value;
use coracle_object::resources::{DEPLOYMENTS, PVCS, STATEFUL_SETS};
use rustc_hash::FxHashSet;

use super::maker::Maker;

/// How far into a spec the name of an output lies, as in `spec.target.name`. Deeper ones configure inputs.
const DEEPEST: usize = 3;
/// A field with one of these in its name is read, not written.
const INPUTS: [&str; 6] = ["ref", "existing", "pull", "from", "source", "store"];

/// The kind and name of an object in the namespace, or in none, for which the maker would make what is missing.
pub fn asking_for(api: &Api, maker: &Maker, namespace: &str, missing: &Reference) -> Option<String> {
    let runs_workloads = [&DEPLOYMENTS, &STATEFUL_SETS, &PVCS].iter().any(|it| maker.is_granted("create", it));
    let (catalog, mut seen) = (api.catalog(), FxHashSet::default());
    let watched = catalog.resources().iter().filter(|resource| {
        resource.is_custom && maker.is_granted("watch", &resource.name) && seen.insert(resource.name.clone())
    });
    let mut objects = watched.flat_map(|resource| {
        let place = if resource.info.namespaced { namespace } else { "" };
        api.store().collection(resource.stored_name()).all(place)
    });
    let found = objects.find(|object| asks_for(&object.value, missing, runs_workloads))?;
    Some(format!("{} {}", found.value["kind"].str(), found.meta().name()))
}

fn asks_for(object: &Value, missing: &Reference, runs_workloads: bool) -> bool {
    let (kind, own_name) = (missing.kind().to_lowercase(), object.meta().name());
    let mut outputs = Outputs { kind: &kind, names: Vec::new(), has_target: false };
    outputs.find(&object["spec"], false, DEEPEST);
    // A database's operator names the credentials after the database.
    let is_derived = missing.name.strip_prefix(own_name).is_some_and(|rest| rest.starts_with('-'));
    let is_of_the_kind = object["kind"].str().to_lowercase().contains(&kind) || outputs.has_target;
    outputs.names.contains(&missing.name.as_str())
        || (outputs.names.is_empty() && is_of_the_kind && own_name == missing.name)
        || (runs_workloads && is_derived)
}

struct Outputs<'a> {
    /// `secret` or `configmap`.
    kind: &'a str,
    names: Vec<&'a str>,
    /// Whether it has a `target` of this kind, which without a name is named after it.
    has_target: bool,
}

impl<'a> Outputs<'a> {
    /// `is_output` holds inside a field such as `secretTemplate` or `target`, where `name` is enough.
    fn find(&mut self, fields: &'a Value, is_output: bool, depth: usize) {
        for (field, value) in fields.map().iter().filter(|_| depth > 0) {
            let field = field.to_lowercase();
            if INPUTS.iter().any(|word| field.contains(word)) && !field.starts_with("write") {
                continue;
            }
            let is_about_it = field.contains(self.kind) || field == "target";
            self.has_target |= is_output && field == self.kind;
            match value.as_str() {
                Some(name) if is_about_it && (field.ends_with("name") || field.ends_with(self.kind)) => {
                    self.names.push(name)
                }
                Some(name) if is_output && field == "name" => self.names.push(name),
                Some(_) => {}
                None => {
                    let inner = value.as_list().map_or(std::slice::from_ref(value), |_| value.items());
                    inner.iter().for_each(|item| self.find(item, is_about_it, depth - 1));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::resources::{CONFIG_MAPS, SECRETS};
    use coracle_object::value;

    use super::*;

    #[test]
    fn an_object_asks_for_its_outputs_and_not_for_its_inputs() {
        let cases = [
            (
                "Certificate",
                value!({ "secretName": "tls", "keystore": { "passwordSecretRef": { "name": "in" } } }),
                "tls",
            ),
            ("RemoteSecret", value!({ "secretStoreRef": { "name": "in" }, "target": { "name": "out" } }), "out"),
            ("RemoteSecret", value!({ "secretStoreRef": { "name": "in" }, "data": [{ "secretKey": "in" }] }), "own"),
            ("Bucket", value!({ "writeConnectionSecretToRef": { "name": "out" }, "existingSecret": "in" }), "out"),
            ("Provider", value!({ "secretObjects": [{ "secretName": "out" }] }), "out"),
            ("Issuer", value!({ "selfSigned": {} }), ""),
        ];
        for (kind, spec, expected) in cases {
            let object = value!({ "kind": kind, "metadata": { "name": "own" }, "spec": spec });
            let candidates = ["tls", "in", "out", "own", "own-app"].into_iter();
            let asked: String =
                candidates.filter(|name| asks_for(&object, &Reference::to(&SECRETS, name), false)).collect();
            assert_eq!(asked, expected, "{object}");
        }
    }

    #[test]
    fn only_an_operator_that_runs_workloads_derives_names() {
        let database = value!({ "kind": "Database", "metadata": { "name": "db" }, "spec": { "instances": 1 } });
        let asks = |name, runs_workloads| asks_for(&database, &Reference::to(&SECRETS, name), runs_workloads);
        assert_eq!([asks("db-app", true), asks("db-app", false), asks("dbx-app", true)], [true, false, false]);
    }

    #[test]
    fn a_target_without_a_name_is_named_after_its_object() {
        let spec =
            value!({ "sources": [{ "secret": { "name": "in" } }], "target": { "configMap": { "key": "ca.pem" } } });
        let bundle = value!({ "kind": "Bundle", "metadata": { "name": "roots" }, "spec": spec });
        let asks = |resource| asks_for(&bundle, &Reference::to(resource, "roots"), false);
        assert_eq!([asks(&CONFIG_MAPS), asks(&SECRETS)], [true, false]);
    }
}
