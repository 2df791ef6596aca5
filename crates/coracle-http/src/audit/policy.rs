//! Which requests the audit log records, and how much of each.

use coracle_object::{Str, Value, yaml};

use crate::exchange::Exchange;

/// The rules of an `audit.k8s.io/v1` Policy. The first that matches a request gives its level.
pub struct AuditPolicy(Value);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Level {
    None,
    Metadata,
    Request,
    RequestResponse,
}

/// What a policy says of one request.
pub(super) struct Rule {
    pub level: Level,
    pub omitted_stages: Vec<Str>,
    pub omits_managed_fields: bool,
}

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
        check_options(&policy)?;
        for (index, rule) in policy["rules"].items().iter().enumerate() {
            if level(rule).is_none() {
                return Err(format!("rules[{index}].level must be one of None, Metadata, Request, RequestResponse"));
            }
            check_options(rule).map_err(|problem| format!("rules[{index}].{problem}"))?;
        }
        Ok(AuditPolicy(policy))
    }

    /// `None` if the request is left out.
    pub(super) fn rule_for(&self, exchange: &Exchange) -> Option<Rule> {
        let (policy, rule) = (&self.0, self.0["rules"].items().iter().find(|rule| matches(rule, exchange))?);
        Some(Rule {
            level: level(rule).filter(|level| *level != Level::None)?,
            omitted_stages: [policy, rule].iter().flat_map(|it| it["omitStages"].strings()).map(Str::from).collect(),
            omits_managed_fields: rule["omitManagedFields"].as_bool().unwrap_or(policy["omitManagedFields"].bool()),
        })
    }
}

fn level(rule: &Value) -> Option<Level> {
    match rule["level"].str() {
        "None" => Some(Level::None),
        "Metadata" => Some(Level::Metadata),
        "Request" => Some(Level::Request),
        "RequestResponse" => Some(Level::RequestResponse),
        _ => None,
    }
}

/// Of the policy, or of one rule.
fn check_options(holder: &Value) -> Result<(), String> {
    const STAGES: [&str; 4] = ["RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"];
    let (stages, omits) = (&holder["omitStages"], &holder["omitManagedFields"]);
    if (stages.is_set() && stages.as_list().is_none()) || stages.strings().any(|stage| !STAGES.contains(&stage)) {
        return Err(format!("omitStages must be a list of {}", STAGES.join(", ")));
    }
    if omits.is_set() && omits.as_bool().is_none() {
        return Err("omitManagedFields must be true or false".into());
    }
    Ok(())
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
