//! What controllers ask of a Pod.

use std::borrow::Cow;

pub use coracle_kinds::pod::is_sidecar;
use coracle_kubelet::device_claim_name;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Value, conditions, pods, view};

view! {
    pub struct Pod {
        node: &'a str = "spec"."nodeName",
        containers: &'a [Value] = "spec"."containers",
        init_containers: &'a [Value] = "spec"."initContainers",
        volumes: &'a [Value] = "spec"."volumes",
        phase: &'a str = "status"."phase",
    }
}

impl<'a> Pod<'a> {
    pub fn is_bound(self) -> bool {
        !self.node().is_empty()
    }

    pub fn is_finished(self) -> bool {
        pods::has_finished(self.0)
    }

    /// Neither finished nor terminating.
    pub fn is_active(self) -> bool {
        !self.is_finished() && !self.0.meta().is_terminating()
    }

    pub fn is_ready(self) -> bool {
        conditions::is_true(&self.0["status"], "Ready")
    }

    pub fn ready_since(self) -> Option<Timestamp> {
        let ready = conditions::find(&self.0["status"], "Ready");
        (ready["status"] == "True").then(|| ready["lastTransitionTime"].time())?
    }

    /// When a ready Pod has been ready for long enough.
    pub fn available_from(self, min_ready_seconds: i64) -> Option<Timestamp> {
        match min_ready_seconds {
            0 => self.is_ready().then_some(Timestamp::MIN),
            seconds => self.ready_since().map(|since| add_seconds(since, seconds)),
        }
    }

    /// The names of those of its ResourceClaims that have one.
    pub fn device_claims(self) -> impl Iterator<Item = &'a str> {
        let wanted = self.0["spec"]["resourceClaims"].items().iter();
        let extended = self.0["status"]["extendedResourceClaimStatus"]["resourceClaimName"].as_str();
        wanted
            .filter_map(move |wanted| device_claim_name(self.0, wanted))
            .chain(extended)
            .filter(|name| !name.is_empty())
    }

    /// The names of the PersistentVolumeClaims behind its volumes.
    pub fn claims(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.volumes().iter().filter_map(move |volume| match volume["persistentVolumeClaim"]["claimName"].as_str() {
            Some(name) => Some(name.into()),
            None => {
                volume.get("ephemeral").map(|_| format!("{}-{}", self.0.meta().name(), volume["name"].str()).into())
            }
        })
    }
}
