//! The Pod of each ordinal.

use coracle_object::resources::PODS;
use coracle_object::well_known::REVISION_LABEL;
use coracle_object::{Value, value};

use super::Set;
use crate::cluster::Item;
use crate::engine::Action;
use crate::events::Event;
use crate::workloads::template::pod_from;

/// The verb of an Event, and its reasons for success and failure.
pub type Wording = (&'static str, &'static str, &'static str);

pub const CREATE: Wording = ("create", "SuccessfulCreate", "FailedCreate");
const UPDATE: Wording = ("update", "SuccessfulUpdate", "FailedUpdate");
const DELETE: Wording = ("delete", "SuccessfulDelete", "FailedDelete");

impl Set<'_> {
    pub(super) fn member_name(&self, ordinal: i64) -> String {
        format!("{}-{ordinal}", self.item.name())
    }

    pub(super) fn create_member(&self, ordinal: i64) -> Action {
        let (spec, name) = (&self.item["spec"], self.member_name(ordinal));
        let held_back = match spec["updateStrategy"].get("rollingUpdate") {
            Some(rolling) => rolling["partition"].int(),
            None if self.rolls() => self.item["status"]["currentReplicas"].int(),
            None => 0,
        };
        let revision = if ordinal < self.wanted.start + held_back { self.current } else { &self.history.latest };
        let mut pod = pod_from(self.history.template(revision).unwrap_or(&spec["template"]), self.item);
        pod["metadata"].set("name", &name);
        pod["metadata"]["labels"].set(REVISION_LABEL, revision);
        self.label_identity(&mut pod, ordinal);
        pod["spec"].set("hostname", &name);
        pod["spec"].set("subdomain", &spec["serviceName"]);
        self.mount_claims(&mut pod, ordinal);
        self.described(Action::create(&PODS, pod), CREATE)
    }

    /// An adopted Pod may lack a claim of its ordinal. A Pod's volumes are immutable, so this update is refused, and
    /// holds the set up until someone deletes the Pod, as it does upstream.
    pub(super) fn mend_storage(&self, ordinal: i64, pod: &Item) -> Option<Action> {
        let mounted = |(template, claim): (&Value, String)| {
            let mut volumes = pod["spec"]["volumes"].items().iter();
            volumes.any(|volume| {
                volume["name"] == template.meta().name()
                    && volume["persistentVolumeClaim"]["claimName"] == claim.as_str()
            })
        };
        (!self.claims(ordinal).all(mounted)).then(|| {
            let mut mended = pod.value.clone();
            self.mount_claims(&mut mended, ordinal);
            self.described(Action::update(pod, mended), UPDATE)
        })
    }

    fn mount_claims(&self, pod: &mut Value, ordinal: i64) {
        let claims: Vec<_> = self.claims(ordinal).map(|(template, claim)| (template.meta().name(), claim)).collect();
        let claimed = claims
            .iter()
            .map(|(volume, claim)| value!({ "name": *volume, "persistentVolumeClaim": { "claimName": claim } }));
        let others =
            pod["spec"]["volumes"].items().iter().filter(|own| claims.iter().all(|(volume, _)| own["name"] != *volume));
        let volumes: Value = claimed.chain(others.cloned()).collect();
        pod["spec"].set("volumes", (!volumes.is_zero()).then_some(volumes));
    }

    pub(super) fn delete_member(&self, pod: &Item) -> Action {
        self.described(Action::delete(pod), DELETE)
    }

    /// Gives an adopted or relabelled Pod the labels of its ordinal.
    pub(super) fn mend_identity(&self, ordinal: i64, pod: &Item) -> Option<Action> {
        let mut mended = pod.value.clone();
        self.label_identity(&mut mended, ordinal);
        (mended != pod.value && !pod.is_terminating()).then(|| self.described(Action::update(pod, mended), UPDATE))
    }

    fn label_identity(&self, pod: &mut Value, ordinal: i64) {
        let mut labels = pod["metadata"]["labels"].clone();
        labels.set("statefulset.kubernetes.io/pod-name", &pod["metadata"]["name"]);
        labels.set("apps.kubernetes.io/pod-index", ordinal.to_string());
        pod.set_at("metadata.labels", labels);
    }

    fn described(&self, action: Action, wording: Wording) -> Action {
        let (set, pod) = (self.item.clone(), action.key.clone());
        action.noting(move |outcome| match outcome {
            Err(refusal) if refusal.is_already_exists() => None,
            _ => Some(member_event(&set, pod.name(), wording, outcome.err().map(|refusal| refusal.message.as_str()))),
        })
    }
}

pub fn member_event(set: &Item, pod: &str, (verb, succeeded, failed): Wording, problem: Option<&str>) -> Event {
    let attempt = format!("{verb} Pod {pod} in StatefulSet {}", set.name());
    match problem {
        None => Event::normal(set, succeeded, format!("{attempt} successful")),
        Some(problem) => Event::warning(set, failed, format!("{attempt} failed error: {problem}")),
    }
}
