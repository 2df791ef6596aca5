//! A PodSecurityConfiguration: the standards of namespaces without labels, and who is exempt.

use coracle_object::{Value, value};

use super::policy::Policies;
use crate::admission::Attempt;
use crate::admission::config::{list, only_fields};

const MODES: [&str; 6] = ["enforce", "enforce-version", "audit", "audit-version", "warn", "warn-version"];
const EXEMPTIONS: [&str; 3] = ["namespaces", "usernames", "runtimeClasses"];

#[derive(Default)]
pub(in crate::admission) struct Config {
    pub(super) defaults: Policies,
    exemptions: Value,
}

impl Config {
    pub fn parse(settings: &Value) -> Result<Config, String> {
        only_fields(settings, &["apiVersion", "kind", "defaults", "exemptions"])?;
        only_fields(&settings["defaults"], &MODES)?;
        only_fields(&settings["exemptions"], &EXEMPTIONS)?;
        EXEMPTIONS.iter().try_for_each(|field| list(&settings["exemptions"], field).map(drop))?;
        // With a label of its own, `warn` does not follow `enforce`.
        let mut labels = value!({ "pod-security.kubernetes.io/warn": "privileged" });
        for (mode, value) in settings["defaults"].map().iter().filter(|(_, value)| !value.is_zero()) {
            labels.set(format!("pod-security.kubernetes.io/{mode}").as_str(), value);
        }
        let defaults = Policies::of(&value!({ "metadata": { "labels": labels } }), &Policies::default());
        match defaults.errors.first() {
            Some(error) => Err(format!("defaults: {}", error.to_string().replace("metadata.labels", ""))),
            None => Ok(Config { defaults, exemptions: settings["exemptions"].clone() }),
        }
    }

    pub(super) fn exempts_namespace(&self, name: &str) -> bool {
        self.exempts("namespaces", name)
    }

    pub(super) fn exempts_runtime_class(&self, pod: &Value) -> bool {
        self.exempts("runtimeClasses", pod.at("spec.runtimeClassName").str())
    }

    /// What exempts a Pod or a template, in the words of the audit log.
    pub(super) fn exemption(&self, attempt: &Attempt, pod: &Value) -> Option<&'static str> {
        if self.exempts_namespace(&attempt.request.namespace) {
            Some("namespace")
        } else if self.exempts("usernames", &attempt.request.user.name) {
            Some("user")
        } else {
            self.exempts_runtime_class(pod).then_some("runtimeClass")
        }
    }

    fn exempts(&self, list: &str, name: &str) -> bool {
        !name.is_empty() && self.exemptions[list].strings().any(|exempt| exempt == name)
    }
}
