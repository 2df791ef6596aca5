//! The Node authorizer: a kubelet may reach its own objects, and those that its Pods use.

mod references;
mod uses;

use coracle_auth::{Access, Target};
use coracle_object::GroupResource;
use coracle_object::resources::{PVCS, PVS, SECRETS};
use coracle_object::text::quote;
use coracle_object::well_known::LEASE_NAMESPACE;
use coracle_release::{Gate, Release};
use coracle_store::Store;

pub(crate) use self::references::{claim_of, configmaps_in, secrets_in};
pub(crate) use self::uses::Uses;
use super::default_policy;

/// A refusal only means that RBAC has the next word.
type Opinion = Result<(), String>;

fn require(holds: bool, otherwise: &str) -> Opinion {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

pub(super) struct NodeAccess<'a> {
    pub release: &'a Release,
    pub store: &'a Store,
    pub uses: &'a Uses,
    pub node: &'a str,
    pub access: &'a Access<'a>,
    /// The `spec.nodeName` that the request's field selector asks for.
    pub selected_node: Option<&'a str>,
}

impl NodeAccess<'_> {
    pub fn judge(&self) -> Opinion {
        let (Access { verb, target, user, .. }, node) = (*self.access, self.node);
        if node.is_empty() {
            return Err(format!("unknown node for user {}", quote(&user.name)));
        }
        match (target.group, target.resource) {
            ("", "secrets" | "configmaps") => {
                require(self.is_read(), "can only read resources of this type")?;
                require(target.subresource.is_empty(), "cannot read subresource")?;
                require(!target.namespace.is_empty(), "can only read namespaced object of this type")?;
                self.related()
            }
            ("", "persistentvolumeclaims") if target.subresource == "status" => {
                require(matches!(verb, "update" | "patch"), "can only get/update/patch this type")?;
                self.related()
            }
            ("", "serviceaccounts") if verb != "get" || !target.subresource.is_empty() => {
                let is_one = verb == "create" && !target.name.is_empty();
                require(is_one, "can only create tokens for individual service accounts")?;
                require(target.subresource == "token", "can only create token subresource of serviceaccount")?;
                self.related()
            }
            ("", "persistentvolumeclaims" | "persistentvolumes" | "serviceaccounts")
            | ("resource.k8s.io", "resourceclaims")
            | ("storage.k8s.io", "volumeattachments") => self.get_related(),
            ("coordination.k8s.io", "leases") => {
                require(self.is_on_one(), "can only get, create, update, patch, or delete a node lease")?;
                let elsewhere = format!("can only access leases in the {LEASE_NAMESPACE:?} system namespace");
                require(target.namespace == LEASE_NAMESPACE, &elsewhere)?;
                self.named_after_the_node("node lease")
            }
            ("storage.k8s.io", "csinodes") => {
                require(self.is_on_one(), "can only get, create, update, patch, or delete a CSINode")?;
                require(target.subresource.is_empty(), "cannot authorize CSINode subresources")?;
                self.named_after_the_node("CSINode")
            }
            ("resource.k8s.io", "resourceslices") => self.on_slices(),
            ("certificates.k8s.io", "podcertificaterequests") if self.release.has(Gate::PodCertificateRequest) => {
                self.on_pod_certificate_requests()
            }
            ("", "nodes") => self.on_nodes(),
            ("", "pods") => self.on_pods(),
            _ => require(default_policy::allows_nodes(self.release, self.access), ""),
        }
    }

    fn is_read(&self) -> bool {
        matches!(self.access.verb, "get" | "list" | "watch")
    }

    fn is_on_one(&self) -> bool {
        matches!(self.access.verb, "get" | "create" | "update" | "patch" | "delete")
    }

    /// A create has no name yet, and is left to NodeRestriction.
    fn named_after_the_node(&self, noun: &str) -> Opinion {
        let is_own = self.access.verb == "create" || self.access.target.name == self.node;
        require(is_own, &format!("can only access {noun} with the same name as the requesting node"))
    }

    fn on_nodes(&self) -> Opinion {
        let (Target { subresource, name, .. }, node) = (self.access.target, self.node);
        match (subresource, self.access.verb) {
            ("", "create") | ("" | "status", "update" | "patch") => Ok(()),
            ("", _) if self.is_read() && name.is_empty() => {
                Err(format!("node '{node}' cannot read all nodes, only its own Node object"))
            }
            ("", _) if self.is_read() => {
                require(name == node, &format!("node '{node}' cannot read '{name}', only its own Node object"))
            }
            _ => Err(String::new()),
        }
    }

    fn on_pods(&self) -> Opinion {
        match (self.access.target.subresource, self.access.verb) {
            ("", "get") => self.get_related(),
            ("", "list" | "watch") if self.selected_node == Some(self.node) => Ok(()),
            ("", "list" | "watch") if !self.access.target.name.is_empty() => self.related(),
            ("", "list" | "watch") => Err("can only list/watch pods with spec.nodeName field selector".to_owned()),
            ("", "create" | "delete") | ("status", "update" | "patch") | ("eviction", "create") => Ok(()),
            _ => Err(String::new()),
        }
    }

    fn on_slices(&self) -> Opinion {
        require(self.access.target.subresource.is_empty(), "cannot authorize ResourceSlice subresources")?;
        match self.access.verb {
            "create" => Ok(()),
            _ if self.is_on_one() => self.related(),
            "list" | "watch" | "deletecollection" => require(
                self.selected_node == Some(self.node),
                "can only list/watch/deletecollection resourceslices with nodeName field selector",
            ),
            _ => Err("only the following verbs are allowed for a ResourceSlice: get, watch, list, create, update, \
                      patch, delete, deletecollection"
                .to_owned()),
        }
    }

    /// A create is left to NodeRestriction.
    fn on_pod_certificate_requests(&self) -> Opinion {
        let Target { subresource, name, .. } = self.access.target;
        require(subresource.is_empty(), "nodes may not access the status subresource of PodCertificateRequests")?;
        match self.access.verb {
            "create" => Ok(()),
            "get" => self.related(),
            "list" | "watch" if self.selected_node == Some(self.node) => Ok(()),
            "list" | "watch" if !name.is_empty() => self.related(),
            "list" | "watch" => {
                Err("can only list/watch podcertificaterequests with nodeName field selector".to_owned())
            }
            verb => Err(format!("nodes may not {verb} podcertificaterequests")),
        }
    }

    fn get_related(&self) -> Opinion {
        require(self.access.verb == "get", "can only get individual resources of this type")?;
        require(self.access.target.subresource.is_empty(), "cannot get subresource")?;
        self.related()
    }

    fn related(&self) -> Opinion {
        let (Target { group, resource, namespace, name, .. }, node) = (self.access.target, self.node);
        require(!name.is_empty(), "No Object name found")?;
        let (resource, uses) = (GroupResource::new(group, resource), self.uses);
        let stored = || self.store.get(&resource, namespace, name);
        let is_related = match resource.resource.as_str() {
            "pods" | "volumeattachments" | "resourceslices" | "podcertificaterequests" => {
                stored().is_some_and(|found| found.value.at("spec.nodeName") == node)
            }
            "persistentvolumes" => stored().is_some_and(|volume| {
                let claim = volume.value.at("spec.claimRef");
                uses.has(node, &PVCS, claim["namespace"].str(), claim["name"].str())
            }),
            _ => uses.has(node, &resource, namespace, name) || (resource == SECRETS && self.mounts_with_secret()),
        };
        require(is_related, &format!("no relationship found between node '{node}' and this object"))
    }

    fn mounts_with_secret(&self) -> bool {
        let Target { namespace, name, .. } = self.access.target;
        self.uses.claims(self.node).iter().any(|key| {
            let claim = self.store.get(&PVCS, key.namespace(), key.name());
            let volume = claim.and_then(|claim| self.store.get(&PVS, "", claim.value.at("spec.volumeName").str()));
            volume.is_some_and(|volume| {
                let (spec, holder) = (&volume.value["spec"], volume.value.at("spec.claimRef"));
                holder["namespace"] == key.namespace()
                    && holder["name"] == key.name()
                    && references::secrets_to_mount(spec).any(|secret| secret == (namespace, name))
            })
        })
    }
}
