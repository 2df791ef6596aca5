//! Acting as somebody else.

use coracle_auth::{AUTHENTICATED, Access, Target, service_account_of, service_account_user};
use coracle_object::{Status, Str, User};

use crate::Authorizer;

const UNAUTHENTICATED: &str = "system:unauthenticated";
const AUTHENTICATION: &str = "authentication.k8s.io";

/// The identity that a request's headers ask for.
pub struct Impersonation(pub User);

impl Authorizer {
    /// Each part of the identity takes a permission of its own.
    pub fn impersonate(&self, caller: &User, Impersonation(mut wanted): Impersonation) -> Result<User, Status> {
        let permit = |target| self.permit(&Access { user: caller, verb: "impersonate", path: None, target });
        let named = |resource, name| Target { resource, name, ..Target::default() };
        let account = service_account_of(&wanted.name);
        permit(match account {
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

        if let Some((namespace, name)) = account.filter(|_| wanted.groups.is_empty()) {
            wanted.groups = service_account_user(namespace, name).groups;
        }
        let implied = if wanted.name == "system:anonymous" { UNAUTHENTICATED } else { AUTHENTICATED };
        if !wanted.is_in(implied) && !wanted.is_in(UNAUTHENTICATED) {
            wanted.groups.push(Str::from_static_str(implied));
        }
        Ok(wanted)
    }
}
