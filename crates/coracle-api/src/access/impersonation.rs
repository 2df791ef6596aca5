//! Acting as somebody else.

use coracle_auth::{AUTHENTICATED, Access, MASTERS, Target, service_account_of, service_account_user};
use coracle_object::{Status, Str, User};
use coracle_release::Gate;

use crate::Authorizer;

const UNAUTHENTICATED: &str = "system:unauthenticated";
const AUTHENTICATION: &str = "authentication.k8s.io";
const ASSOCIATED_NODE: &str = "associated-node";
const ARBITRARY_NODE: &str = "arbitrary-node";

/// The identity that a request's headers ask for.
pub struct Impersonation(pub User);

impl Authorizer {
    /// `doing` is the caller's own request. A constrained permission allows only that; `impersonate` allows anything.
    pub fn impersonate(&self, doing: &Access, Impersonation(mut wanted): Impersonation) -> Result<User, Status> {
        let constrained =
            self.release.has(Gate::ConstrainedImpersonation).then(|| self.constrained_mode(doing, &wanted));
        match constrained.flatten() {
            Some(ASSOCIATED_NODE | ARBITRARY_NODE) => wanted.groups = vec![Str::from_static_str("system:nodes")],
            Some(_) => {}
            None => self.permit_identity(doing.user, "impersonate", "", &wanted)?,
        }
        let account = service_account_of(&wanted.name);
        if let Some((namespace, name)) = account.filter(|_| wanted.groups.is_empty()) {
            wanted.groups = service_account_user(namespace, name).groups;
        }
        let implied = if wanted.name == "system:anonymous" { UNAUTHENTICATED } else { AUTHENTICATED };
        if !wanted.is_in(implied) && !wanted.is_in(UNAUTHENTICATED) {
            wanted.groups.push(Str::from_static_str(implied));
        }
        Ok(wanted)
    }

    /// The first mode under which the caller may both become this user and do this as them.
    fn constrained_mode(&self, doing: &Access, wanted: &User) -> Option<&'static str> {
        let is_only_a_name = wanted.groups.is_empty() && wanted.uid.is_empty() && wanted.extra.is_empty();
        let node = wanted.name.strip_prefix("system:node:");
        let own_node = doing.user.extra.get("authentication.kubernetes.io/node-name").map(|names| names[0].str());
        let modes: &[&str] = match (node, service_account_of(&wanted.name)) {
            (None, None) if !wanted.is_in(MASTERS) => &["user-info"],
            _ if !is_only_a_name => &[],
            (Some(_), _) if node == own_node => &[ASSOCIATED_NODE, ARBITRARY_NODE],
            (Some(_), _) => &[ARBITRARY_NODE],
            (None, _) => &["serviceaccount"],
        };
        modes.iter().copied().find(|mode| {
            let (verb, action) = (format!("impersonate:{mode}"), format!("impersonate-on:{mode}:{}", doing.verb));
            let as_node = |name| Target { group: AUTHENTICATION, resource: "nodes", name, ..Target::default() };
            let may_become = match node.map(|name| if *mode == ASSOCIATED_NODE { "*" } else { name }) {
                Some(name) => self.permit(&Access { user: doing.user, verb: &verb, path: None, target: as_node(name) }),
                None => self.permit_identity(doing.user, &verb, AUTHENTICATION, wanted),
            };
            may_become.is_ok() && self.permit(&Access { verb: &action, ..*doing }).is_ok()
        })
    }

    /// Each part of the identity takes a permission of its own. `group` is the API group of users and groups.
    fn permit_identity(&self, caller: &User, verb: &str, group: &str, wanted: &User) -> Result<(), Status> {
        let permit = |target| self.permit(&Access { user: caller, verb, path: None, target });
        let named = |resource, name| Target { group, resource, name, ..Target::default() };
        permit(match service_account_of(&wanted.name) {
            Some((namespace, name)) => Target { namespace, ..named("serviceaccounts", name) },
            None => named("users", &wanted.name),
        })?;
        wanted.groups.iter().try_for_each(|group| permit(named("groups", group)))?;
        for (key, values) in wanted.extra.iter() {
            values.strings().try_for_each(|value| {
                permit(Target { group: AUTHENTICATION, subresource: key, ..named("userextras", value) })
            })?;
        }
        if !wanted.uid.is_empty() {
            permit(Target { group: AUTHENTICATION, ..named("uids", &wanted.uid) })?;
        }
        Ok(())
    }
}
