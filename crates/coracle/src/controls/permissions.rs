//! What a ServiceAccount was refused, what it holds and has never used, and the smallest roles that would have served.

mod smallest;
mod unused;

use std::fmt;

use coracle_api::{BoundRole, Count, Decided, Decisions};
use coracle_auth::{service_account_of, service_account_user};
use coracle_http::ControlRequest;
use coracle_object::resources::SERVICE_ACCOUNTS;
use coracle_object::text::unless_empty;
use coracle_object::{Status, Value, value};

use super::Controls;
use crate::Cluster;

/// A kind of request that a ServiceAccount made, and was not allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// As `NAMESPACE/NAME`.
    pub service_account: String,
    /// As in a role's rules.
    pub verb: String,
    /// Such as `deployments.apps`, `sites.example.com/status` or `/metrics`.
    pub resource: String,
    /// Empty at the cluster scope.
    pub namespace: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ServiceAccount {} may not {} {}", self.service_account, self.verb, self.resource)?;
        if self.namespace.is_empty() { Ok(()) } else { write!(f, " in {}", self.namespace) }
    }
}

impl Cluster {
    /// What RBAC has refused to ServiceAccounts since the cluster started.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// let cluster = coracle::Cluster::builder().start().await?;
    /// assert_eq!(cluster.refusals(), []);
    /// # Ok(())
    /// # }
    /// ```
    pub fn refusals(&self) -> Vec<Refusal> {
        let (tally, mut refusals) = (&self.api.authorizer().tally, Vec::new());
        for user in tally.users() {
            let Some((namespace, name)) = service_account_of(&user) else { continue };
            refusals.extend(tally.of(&user).counts.keys().filter(|decided| !decided.is_allowed).map(|decided| {
                Refusal {
                    service_account: format!("{namespace}/{name}"),
                    verb: decided.verb.to_string(),
                    resource: spelt(&decided.group, &decided.resource) + &decided.path,
                    namespace: decided.namespace.to_string(),
                }
            }));
        }
        refusals
    }
}

/// As kubectl takes it.
fn spelt(group: &str, resource: &str) -> String {
    let (resource, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
    if group.is_empty() { format!("{resource}{subresource}") } else { format!("{resource}.{group}{subresource}") }
}

fn rules_of(bound: &BoundRole) -> &[Value] {
    bound.role.value["rules"].items()
}

/// Whether a rule of this role allows any of these requests.
fn serves(bound: &BoundRole, rule: &Value, decided: &Decided, count: &Count) -> bool {
    (bound.namespace.is_empty() || bound.namespace == decided.namespace)
        && count.names.iter().any(|name| decided.is_allowed_by(rule, name))
}

/// An informer starts with a watch where it can, and with a list elsewhere. So a `list` that goes with a watch is needed.
fn with_lists(decisions: &Decisions, roles: &[BoundRole]) -> Decisions {
    let mut needs = decisions.clone();
    for (watch, count) in decisions.counts.iter().filter(|(decided, _)| decided.verb == "watch") {
        let list = Decided { verb: "list".into(), is_allowed: true, ..watch.clone() };
        if roles.iter().any(|bound| rules_of(bound).iter().any(|rule| serves(bound, rule, &list, count))) {
            needs.counts.entry(list).or_insert_with(|| count.clone());
        }
    }
    needs
}

fn describe((decided, count): (&Decided, &Count)) -> Value {
    let has_all_names = !count.has_other_names && !count.names.contains("");
    value!({
        "verb": &decided.verb,
        "resource": spelt(&decided.group, &decided.resource) + &decided.path,
        "namespace": unless_empty(&decided.namespace),
        "names": has_all_names.then(|| count.names.iter().collect::<Value>()),
        "requests": count.requests,
    })
}

/// `GET permissions/NAMESPACE/NAME`.
pub(super) fn serve(controls: &Controls, request: &ControlRequest) -> Result<Value, Status> {
    let account = request.rest.split_once('/').filter(|_| request.method == "GET");
    let (namespace, name) = account.ok_or_else(|| request.unsupported())?;
    let (user, authorizer) = (service_account_user(namespace, name), controls.api.authorizer());
    let (decisions, roles) = (authorizer.tally.of(&user.name), authorizer.roles_of(&user));
    if decisions.counts.is_empty() && controls.api.stored(&SERVICE_ACCOUNTS, namespace, name).is_none() {
        return Err(Status::not_found(&SERVICE_ACCOUNTS, name));
    }
    let listed = |is_allowed: bool| {
        decisions.counts.iter().filter(|(decided, _)| decided.is_allowed == is_allowed).map(describe).collect::<Value>()
    };
    let needs = with_lists(&decisions, &roles);
    Ok(value!({
        "refused": listed(false),
        "allowed": listed(true),
        "unused": unused::in_roles(&roles, &needs),
        "smallestRoles": smallest::roles(namespace, name, &roles, &needs),
        "incomplete": decisions.is_incomplete,
    }))
}
