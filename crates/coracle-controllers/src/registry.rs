//! Every controller, and the choice among them.

mod upstream_names;

use std::collections::BTreeSet;
use std::str::FromStr;

use coracle_object::text::quote;

use crate::engine::{Spec, Tier};

static REGISTRY: &[&Spec] = &[
    &crate::crd::naming::SPEC,
    &crate::crd::finalizer::SPEC,
    &crate::aggregation::authentication::SPEC,
    &crate::aggregation::availability::SPEC,
    &crate::aggregation::registration::SPEC,
    &crate::garbagecollector::SPEC,
    &crate::namespace_deletion::SPEC,
    &crate::volumes::protection::CLAIMS_SPEC,
    &crate::volumes::protection::VOLUMES_SPEC,
    &crate::volumes::protection::ATTRIBUTES_SPEC,
    &crate::pod_gc::SPEC,
    &crate::namespace_defaults::SERVICE_ACCOUNTS_SPEC,
    &crate::namespace_defaults::ROOT_CA_SPEC,
    &crate::workloads::deployment::SPEC,
    &crate::workloads::replica_set::SPEC,
    &crate::workloads::replica_set::REPLICATION_SPEC,
    &crate::workloads::stateful_set::SPEC,
    &crate::workloads::daemon_set::SPEC,
    &crate::workloads::job::SPEC,
    &crate::workloads::job::tracking::SPEC,
    &crate::workloads::job::ttl::SPEC,
    &crate::workloads::cron_job::SPEC,
    &crate::hpa::SPEC,
    &crate::service_cidrs::SPEC,
    &crate::services::endpoints::SPEC,
    &crate::services::endpoint_slices::SPEC,
    &crate::services::mirroring::SPEC,
    &crate::services::load_balancers::SPEC,
    &crate::pdb::SPEC,
    &crate::pdb::stale_targets::SPEC,
    &crate::volumes::SPEC,
    &crate::volumes::ephemeral::SPEC,
    &crate::volumes::provisioner::SPEC,
    &crate::volumes::attach_detach::SPEC,
    &crate::volumes::expand::SPEC,
    &crate::devices::claims::SPEC,
    &crate::devices::templates::SPEC,
    &crate::devices::eviction::SPEC,
    &crate::quota::SPEC,
    &crate::access::aggregation::SPEC,
    &crate::access::token_secrets::SPEC,
    &crate::access::token_cleaner::SPEC,
    &crate::certificates::approval::SPEC,
    &crate::certificates::approval::SERVING_SPEC,
    &crate::certificates::signing::SPEC,
    &crate::certificates::cleaner::SPEC,
    &crate::certificates::cleaner::POD_SPEC,
    &crate::certificates::trust_bundle::SPEC,
    &crate::storage_migration::SPEC,
    &crate::scheduler::SPEC,
    &crate::nodes::heartbeats::SPEC,
    &crate::nodes::lifecycle::SPEC,
    &crate::nodes::unready_pods::SPEC,
    &crate::nodes::pod_ranges::SPEC,
    &crate::nodes::eviction::SPEC,
    &crate::nodes::simulated::SPEC,
    &crate::nodes::resource_slices::SPEC,
    &crate::nodes::leases::SPEC,
    &crate::nodes::kubelet::SPEC,
    &crate::nodes::failure::SPEC,
    &crate::cloud::SPEC,
    &crate::policy_status::SPEC,
    &crate::events::expiry::SPEC,
    &crate::flow_schemas::SPEC,
];

/// The controllers to run: `all`, `ownership`, `none`, or a list such as `all,-scheduler,-node-lifecycle`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Controllers(BTreeSet<&'static str>);

impl Controllers {
    pub fn all() -> Controllers {
        Controllers(names_up_to(Tier::All).collect())
    }

    /// The garbage collector, namespace deletion and volume protection.
    pub fn ownership() -> Controllers {
        Controllers(names_up_to(Tier::Ownership).collect())
    }

    pub fn none() -> Controllers {
        Controllers(BTreeSet::new())
    }

    pub fn runs(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    pub(crate) fn specs(&self) -> impl Iterator<Item = &'static Spec> {
        REGISTRY.iter().copied().filter(|spec| spec.tier == Tier::Always || self.runs(spec.name))
    }
}

impl Default for Controllers {
    fn default() -> Controllers {
        Controllers::all()
    }
}

fn names_up_to(tier: Tier) -> impl Iterator<Item = &'static str> {
    REGISTRY.iter().filter(move |spec| spec.tier != Tier::Always && spec.tier <= tier).map(|spec| spec.name)
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "unknown controller {}: use all, ownership, none, or any of {}, with a leading - to leave one out",
    quote(.0),
    Vec::from_iter(Controllers::all().0).join(", ")
)]
pub struct UnknownController(String);

/// Reads from left to right. A list that begins by leaving something out starts from `all`.
impl FromStr for Controllers {
    type Err = UnknownController;

    fn from_str(list: &str) -> Result<Controllers, UnknownController> {
        let mut chosen = if list.trim_start().starts_with('-') { Controllers::all() } else { Controllers::none() };
        for word in list.split(',').map(str::trim) {
            let Controllers(named) = match word.strip_prefix('-').unwrap_or(word) {
                "all" | "*" => Controllers::all(),
                "ownership" => Controllers::ownership(),
                "none" => Controllers::none(),
                name if word.starts_with('-') && upstream_names::is_missing(name) => Controllers::none(),
                name => match names_up_to(Tier::All).find(|&known| known == upstream_names::ours(name)) {
                    Some(known) => Controllers([known].into()),
                    None => return Err(UnknownController(name.into())),
                },
            };
            chosen.0 = if word.starts_with('-') { &chosen.0 - &named } else { &chosen.0 | &named };
        }
        Ok(chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_adds_and_removes_from_left_to_right() {
        let parse = |list: &str| list.parse::<Controllers>().unwrap();
        let most = parse("all,-scheduler,-node-lifecycle");
        assert!(most.runs("deployments") && !most.runs("scheduler") && !most.runs("node-lifecycle"));
        assert_eq!(parse("-scheduler, -node-lifecycle"), most);
        assert_eq!(parse("ownership"), parse("collector,namespaces,volume-protection"));
        assert_eq!(parse("none"), Controllers::none());
    }

    #[test]
    fn upstreams_names_stand_for_ours() {
        let parse = |list: &str| list.parse::<Controllers>();
        assert_eq!(parse("*,-nodelifecycle,-garbage-collector-controller"), parse("-node-lifecycle,-collector"));
        assert_eq!(parse("*,-bootstrapsigner"), parse("all"));
        assert_eq!(parse("*,bootstrapsigner"), Err(UnknownController("bootstrapsigner".into())));
        for (_, names) in upstream_names::NAMES {
            assert!(parse(&names.replace(' ', ",")).is_ok(), "{names}");
        }
    }

    #[test]
    fn an_unknown_name_is_answered_with_the_known_ones() {
        let message = "all,-schedular".parse::<Controllers>().unwrap_err().to_string();
        assert!(
            message.starts_with("unknown controller \"schedular\"") && message.contains(" scheduler,"),
            "{message}"
        );
    }
}
