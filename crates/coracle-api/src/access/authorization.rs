//! The authorizers in their order: masters, nodes, and then RBAC.

use std::sync::Arc;

use coracle_auth::{Access, Decision, MASTERS, node_of};
use coracle_object::Status;
use coracle_object::text::aggregate;
use coracle_release::Release;
use coracle_store::Store;

use super::node::{NodeAccess, Uses};
use super::rbac::{Grant, Rbac};
use super::tally::Tally;
use crate::AuthorizationMode;

pub struct Authorizer {
    /// A request is allowed if any of these allows it.
    modes: Vec<AuthorizationMode>,
    pub(super) release: Release,
    store: Arc<Store>,
    pub(super) rbac: Rbac,
    node_uses: Uses,
    pub tally: Tally,
}

impl Authorizer {
    pub(crate) fn new(modes: Vec<AuthorizationMode>, release: Release, store: Arc<Store>) -> Authorizer {
        Authorizer {
            modes,
            release,
            rbac: Rbac::new(&store),
            node_uses: Uses::new(&store),
            tally: Tally::default(),
            store,
        }
    }

    pub(super) fn has_mode(&self, mode: AuthorizationMode) -> bool {
        self.modes.contains(&mode)
    }

    /// The grant that allows the access, which a master or a node needs none of; or why not.
    fn decide(&self, access: &Access, selected_node: Option<&str>) -> Result<Option<Grant>, String> {
        if access.user.is_in(MASTERS) || self.has_mode(AuthorizationMode::AlwaysAllow) {
            return Ok(None);
        }
        let mut reasons = Vec::new();
        if let Some(node) = node_of(access.user).filter(|_| self.has_mode(AuthorizationMode::Node)) {
            let Err(reason) = (NodeAccess {
                release: &self.release,
                store: &self.store,
                uses: &self.node_uses,
                node,
                access,
                selected_node,
            })
            .judge() else {
                return Ok(None);
            };
            reasons.extend((!reason.is_empty()).then_some(reason));
        }
        if !self.has_mode(AuthorizationMode::Rbac) {
            let denies = self.has_mode(AuthorizationMode::AlwaysDeny);
            reasons.extend(denies.then(|| "Everything is forbidden.".to_owned()));
            return Err(reasons.join("\n"));
        }
        let mut problems = Vec::new();
        for grant in self.rbac.grants(access.user, access.target.namespace) {
            if grant.allows(access) {
                return Ok(Some(grant));
            }
            problems.extend(grant.role.err());
        }
        reasons.extend((!problems.is_empty()).then(|| format!("RBAC: {}", aggregate(problems))));
        Err(reasons.join("\n"))
    }

    /// As [`Authorizer::authorize_selecting`], for a caller that needs no reason for a yes.
    pub fn permit(&self, access: &Access) -> Result<(), Status> {
        self.permit_selecting(access, None)
    }

    /// `node` is the `spec.nodeName` that the request's field selector asks for, which is the only part of a
    /// selector that any authorizer looks at.
    pub fn permit_selecting(&self, access: &Access, node: Option<&str>) -> Result<(), Status> {
        let outcome = self.check(access, node);
        self.tally.add(access, outcome.is_ok());
        outcome
    }

    /// For one of several ways to be allowed something, so that a no is not counted as a refusal.
    pub fn would_permit(&self, access: &Access) -> bool {
        self.check(access, None).inspect(|()| self.tally.add(access, true)).is_ok()
    }

    fn check(&self, access: &Access, node: Option<&str>) -> Result<(), Status> {
        if access.user.is_in(MASTERS) || (self.has_mode(AuthorizationMode::Rbac) && self.rbac.allows(access)) {
            return Ok(());
        }
        self.decide(access, node).map(drop).map_err(|reason| access.refusal(&reason))
    }

    pub fn authorize_selecting(&self, access: &Access, node: Option<&str>) -> Decision {
        match self.decide(access, node) {
            Ok(grant) => Decision { allowed: true, reason: grant.as_ref().map(Grant::describe).unwrap_or_default() },
            Err(reason) => Decision { allowed: false, reason },
        }
    }
}
