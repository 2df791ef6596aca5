//! Emptying a namespace in the aggregated APIs.

use coracle_object::{Status, User, Value, value};
use rustc_hash::FxHashSet;

use super::{Aggregator, Extension};

fn allows(resource: &Value, verb: &str) -> bool {
    resource["verbs"].strings().any(|allowed| allowed == verb)
}

impl Aggregator {
    /// Deletes what can be, and tells the group versions that are `stale`, the `failures`, and what is `remaining`.
    pub async fn sweep_namespace(&self, user: &User, namespace: &str) -> Value {
        let (mut stale, mut failures, mut remaining) = (Vec::new(), Vec::new(), Vec::new());
        let (extensions, mut swept) = (self.extensions(), FxHashSet::default());
        for extension in extensions.iter() {
            let listed = self.resource_list(extension).await;
            // This very deletion may have taken its Service a moment ago, which discovery has yet to show.
            let is_dead = !self.stands_in_for(extension) && self.reach(extension).is_err();
            if !listed.is_current || is_dead {
                stale.push(extension.api_version());
                continue;
            }
            for resource in listed.document["resources"].items() {
                let (group, name) = (extension.group(), resource["name"].str());
                let is_content = resource["namespaced"].bool() && allows(resource, "delete") && !name.contains('/');
                if !is_content || !swept.insert((group, name.to_owned())) {
                    continue;
                }
                let left = |item: &Value| value!({ "group": group, "resource": name, "finalizers": item.at("metadata.finalizers") });
                match self.sweep_resource(extension, user, namespace, resource).await {
                    Ok(items) => remaining.extend(items.items().iter().map(left)),
                    Err(refusal) if matches!(refusal.code, 404 | 405) => {}
                    Err(refusal) => failures.push(refusal.to_string()),
                }
            }
        }
        value!({ "stale": stale, "failures": failures, "remaining": remaining })
    }

    /// The objects that are left.
    async fn sweep_resource(
        &self,
        extension: &Extension,
        user: &User,
        namespace: &str,
        resource: &Value,
    ) -> Result<Value, Status> {
        let (plural, background) = (
            resource["name"].str(),
            value!({ "kind": "DeleteOptions", "apiVersion": "v1", "propagationPolicy": "Background" }),
        );
        let all = extension.url(&["namespaces", namespace, plural], &[]);
        let list = || self.call(extension, user, "GET", &all, Value::null());
        let targets = match allows(resource, "deletecollection") {
            true => vec![all.clone()],
            false => {
                let url = |item: &Value| extension.url(&["namespaces", namespace, plural, item.meta().name()], &[]);
                list().await?["items"].items().iter().map(url).collect()
            }
        };
        for target in targets {
            match self.call(extension, user, "DELETE", &target, &background).await {
                Err(refusal) if refusal.code != 404 => return Err(refusal),
                _ => {}
            }
        }
        Ok(list().await?["items"].clone())
    }
}
