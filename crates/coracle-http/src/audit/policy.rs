//! Which requests the audit log leaves out.

use coracle_object::{Value, yaml};

use crate::exchange::Exchange;

/// The rules of an `audit.k8s.io/v1` Policy. The first that matches a request gives its level.
pub struct AuditPolicy(Value);

/// An empty list matches anything.
fn any(list: &Value, matches: impl FnMut(&Value) -> bool) -> bool {
    list.items().is_empty() || list.items().iter().any(matches)
}

impl AuditPolicy {
    pub fn parse(text: &str) -> Result<AuditPolicy, String> {
        let document = yaml::first_document(text.as_bytes()).map_err(|error| error.to_string())?;
        if let Some(repeat) = document.first_repeat {
            return Err(format!("{repeat}; start each rule with a dash"));
        }
        let policy = document.value;
        if policy["apiVersion"] != "audit.k8s.io/v1" || policy["kind"] != "Policy" || policy["rules"].items().is_empty()
        {
            return Err("it is not an audit.k8s.io/v1 Policy with rules".to_owned());
        }
        let levels = ["None", "Metadata", "Request", "RequestResponse"];
        match policy["rules"].items().iter().position(|rule| !levels.contains(&rule["level"].str())) {
            Some(index) => Err(format!("rules[{index}].level must be one of {}", levels.join(", "))),
            None => Ok(AuditPolicy(policy)),
        }
    }

    pub fn asks_for_bodies(&self) -> bool {
        self.0["rules"].items().iter().any(|rule| rule["level"].str().starts_with("Request"))
    }

    pub(super) fn records(&self, exchange: &Exchange, stage: &str) -> bool {
        let omits = |holder: &Value| holder["omitStages"].strings().any(|omitted| omitted == stage);
        let rule = self.0["rules"].items().iter().find(|rule| matches(rule, exchange));
        rule.is_some_and(|rule| rule["level"] != "None" && !omits(rule) && !omits(&self.0))
    }
}

fn matches(rule: &Value, exchange: &Exchange) -> bool {
    let caller = exchange.caller.as_deref();
    let is_on_paths = !rule["nonResourceURLs"].items().is_empty();
    let is_on_objects = !rule["namespaces"].items().is_empty() || !rule["resources"].items().is_empty();
    let path = exchange.head.uri.path();
    any(&rule["users"], |name| caller.is_some_and(|user| user.name == name.str()))
        && any(&rule["userGroups"], |group| caller.is_some_and(|user| user.is_in(group.str())))
        && any(&rule["verbs"], |verb| *verb == exchange.verb)
        && match exchange.target {
            None if is_on_objects => false,
            None => any(&rule["nonResourceURLs"], |pattern| match pattern.str().strip_suffix('*') {
                Some(prefix) => path.starts_with(prefix),
                None => *pattern == path,
            }),
            Some(_) if is_on_paths => false,
            Some(target) => {
                let covers = |pattern: &Value| match pattern.str().split_once('/').unwrap_or((pattern.str(), "")) {
                    ("*", "") => true,
                    ("*", subresource) => subresource == target.subresource,
                    (resource, subresource) => {
                        resource == target.resource && ["*", target.subresource].contains(&subresource)
                    }
                };
                any(&rule["namespaces"], |namespace| *namespace == target.namespace)
                    && any(&rule["resources"], |listed| {
                        listed["group"].str() == target.group
                            && any(&listed["resources"], covers)
                            && any(&listed["resourceNames"], |name| *name == target.name)
                    })
            }
        }
}
