//! Nobody grants more than they hold, unless they may `escalate` or `bind`.

use coracle_auth::{Access, MASTERS, Target, rules};
use coracle_object::text::quote;
use coracle_object::{Status, Value, value};
use coracle_schema::{Shape, semantic_eq};

use super::rbac::GROUP;
use crate::{Authorizer, Request};

impl Authorizer {
    /// `old` is null on create.
    pub(crate) fn check_escalation(&self, request: &Request, object: &Value, old: &Value) -> Result<(), Status> {
        if request.resource.name.group != GROUP
            || request.user.is_in(MASTERS)
            || changes_only_ownership(&request.resource.shape, object, old)
        {
            return Ok(());
        }
        let may = |verb, target| self.would_permit(&Access { user: &request.user, verb, path: None, target });
        if object["roleRef"].is_null() {
            if may("escalate", request.target()) {
                return Ok(());
            }
            self.check_held(request, object, &object["rules"], "")?;
            if [object, old].iter().all(|role| role.at("aggregationRule.clusterRoleSelectors").is_zero()) {
                return Ok(());
            }
            // Aggregation can bring in any rule at all.
            let everything = value!([{ "verbs": ["*"], "apiGroups": ["*"], "resources": ["*"] }, { "verbs": ["*"], "nonResourceURLs": ["*"] }]);
            return self.check_held(
                request,
                object,
                &everything,
                "must have cluster-admin privileges to use the aggregationRule",
            );
        }
        let resource = if object.at("roleRef.kind") == "Role" { "roles" } else { "clusterroles" };
        if may("bind", Target { resource, name: object.at("roleRef.name").str(), ..request.target() }) {
            return Ok(());
        }
        let role = self.rbac.role_of(object).map_err(|problem| match problem.is_not_found() {
            true => Status::not_found(&request.resource.name, object.at("roleRef.name").str()),
            false => problem,
        })?;
        self.check_held(request, object, &role.value["rules"], "")
    }

    /// `instead` replaces the list of what is missing.
    fn check_held(&self, request: &Request, object: &Value, wanted: &Value, instead: &str) -> Result<(), Status> {
        let user = &request.user;
        let (held, problems) = self.rbac.rules(user, &request.namespace);
        self.tally.add_granting(user, &request.namespace, wanted.items(), &held);
        let missing = rules::uncovered(user, &held, wanted.items());
        if missing.is_empty() {
            return Ok(());
        }
        let mut why = format!(
            "user {} (groups=[{}]) is attempting to grant RBAC permissions not currently held:\n{}",
            quote(&user.name),
            user.groups.iter().map(|group| quote(group)).collect::<Vec<_>>().join(" "),
            missing.join("\n")
        );
        if !problems.is_empty() {
            why += &format!("; resolution errors: [{}]", coracle_object::text::aggregate(problems));
        }
        Err(Status::forbidden(
            &request.resource.name,
            object.meta().name(),
            if instead.is_empty() { &why } else { instead },
        ))
    }
}

/// The garbage collector must be able to orphan a role that it could not have made.
fn changes_only_ownership(shape: &Shape, object: &Value, old: &Value) -> bool {
    let mut restored = object.clone();
    for path in ["metadata.ownerReferences", "metadata.finalizers", "metadata.managedFields"] {
        restored.set_at(path, old.at(path));
    }
    semantic_eq(shape, &restored, old)
}
