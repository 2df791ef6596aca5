//! The cluster that a case is recorded from, and replayed on.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use coracle_release::{Release, Version};
use coracle_schema::{ResourceInfo, built_in_resources};

/// What a script asks of its cluster, in its `cluster` line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs {
    /// Without one, the default.
    pub version: Option<Version>,
    /// Every gate that a later release has on, and every alpha and beta version that Coracle has.
    pub all_gates: bool,
    /// As for `--feature-gates`.
    pub gates: &'static str,
    /// Recorded from 1.17, and replayed with the old workload versions served.
    pub legacy_apis: bool,
    pub scheduler: bool,
    pub dual_stack: bool,
    /// Recorded beside a real kubelet, and replayed beside a simulated node. Either is `$node`.
    pub kubelet: bool,
    /// With [`Needs::PLUGINS`] switched on, and configured by [`Needs::PLUGIN_CONFIG`].
    pub plugins: bool,
    /// It touches what other cases can see, so it is recorded while no other runs.
    pub alone: bool,
}

impl Needs {
    pub const PLUGINS: &str = "AlwaysPullImages,DenyServiceExternalIPs,EventRateLimit,ExtendedResourceToleration,\
        LimitPodHardAntiAffinityTopology,NamespaceAutoProvision,NamespaceExists,PodNodeSelector,PodTolerationRestriction";
    pub const PLUGIN_CONFIG: &str = include_str!("admission.yaml");

    /// Takes one word of a `cluster` line.
    pub fn add(&mut self, need: &str) -> Result<()> {
        match need {
            "legacy-apis" => self.legacy_apis = true,
            "scheduler" => self.scheduler = true,
            "dual-stack" => self.dual_stack = true,
            "kubelet" => self.kubelet = true,
            "plugins" => self.plugins = true,
            "alone" => self.alone = true,
            "all-gates" => self.all_gates = true,
            _ if need.contains('=') => self.gates = need.to_owned().leak(),
            _ if need.starts_with("1.") => self.version = Some(need.parse().map_err(anyhow::Error::msg)?),
            _ => bail!("unknown need `{need}`; docs/development.md lists what `cluster` takes"),
        }
        Ok(())
    }

    pub fn version(self) -> Version {
        self.version.unwrap_or(Version::DEFAULT)
    }

    pub fn feature_gates(self) -> String {
        let later = self.version().gates_on_later().filter(|_| self.all_gates).map(|name| format!("{name}=true"));
        Vec::from_iter(later.chain((!self.gates.is_empty()).then(|| self.gates.to_owned()))).join(",")
    }

    pub fn runtime_config(self) -> String {
        let off = built_in_resources().iter().filter(|info| info.is_off_by_default && self.serves(info));
        let entries: BTreeSet<_> = off.map(|info| format!("{}/{}=true", info.group, info.version)).collect();
        Vec::from_iter(entries).join(",")
    }

    pub fn release(self) -> Release {
        Release::of(self.version()).with_feature_gates([&*self.feature_gates()]).unwrap_or(Release::of(self.version()))
    }

    /// Leaves the legacy versions out.
    pub fn serves(self, info: &ResourceInfo) -> bool {
        !info.legacy && (self.all_gates || !info.is_off_by_default) && info.availability.holds_in(&self.release())
    }

    pub fn simulated_nodes(self) -> usize {
        self.kubelet.into()
    }

    pub fn service_range(self) -> &'static str {
        if self.dual_stack { "10.96.0.0/12,fd00:10:96::/112" } else { "10.96.0.0/12" }
    }

    /// Coracle's name for the controllers that upstream runs while it is recorded.
    pub fn controllers(self) -> &'static str {
        if self.scheduler { "all,-node-lifecycle" } else { "all,-scheduler,-node-lifecycle" }
    }
}
