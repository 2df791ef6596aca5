//! Choosing the plugins, and running them.

use coracle_object::Value;

use super::{AdmissionConfig, Attempt, Mutate, PLUGINS, Plugin, Reinvocation, Validate, Verdict};

/// The plugins that are switched on.
pub struct Chain {
    plugins: Vec<&'static Plugin>,
    pub(super) config: AdmissionConfig,
}

/// Upstream has these on, and they do nothing behind its default feature gates.
const GATED_OFF: [&str; 1] = ["NodeDeclaredFeatureValidator"];

const OFF_BY_DEFAULT: [&str; 11] = [
    "AlwaysDeny",
    "AlwaysPullImages",
    "DenyServiceExternalIPs",
    "EventRateLimit",
    "ExtendedResourceToleration",
    "LimitPodHardAntiAffinityTopology",
    "NamespaceAutoProvision",
    "NamespaceExists",
    "OwnerReferencesPermissionEnforcement",
    "PodNodeSelector",
    "PodTolerationRestriction",
];

/// Upstream has this off by default, and Coracle lacks it: it may be switched off, and not on.
const ABSENT: &str = "ImagePolicyWebhook";

fn known() -> impl Iterator<Item = &'static str> {
    PLUGINS.iter().map(|plugin| plugin.name).chain(GATED_OFF).chain(["AlwaysAdmit"])
}

impl Chain {
    pub(super) fn is_upstreams(name: &str) -> bool {
        name == ABSENT || known().any(|own| own == name)
    }

    /// kubeadm's plugins, with those named switched on and off. Switching `*` off leaves only those named.
    pub fn new(enabled: &[String], disabled: &[String], config: AdmissionConfig) -> Result<Chain, String> {
        let to_check = disabled.iter().filter(|name| *name != "*" && *name != ABSENT);
        if let Some(name) = enabled.iter().chain(to_check).find(|name| !known().any(|own| own == *name)) {
            return Err(format!(
                "Coracle has no plugin named {name:?}; use any of {}",
                known().collect::<Vec<_>>().join(", ")
            ));
        }
        if let Some(name) = enabled.iter().find(|name| disabled.contains(name)) {
            return Err(format!("{name} is both enabled and disabled; leave it out of one"));
        }
        if enabled.iter().any(|name| name == "EventRateLimit") && config.event_limits.is_none() {
            return Err("EventRateLimit has no limits; give them in --admission-control-config-file".into());
        }
        let is_on = |plugin: &&Plugin| {
            let is_in = |names: &[String]| names.iter().any(|name| name == plugin.name || name == "*");
            is_in(enabled) || !(is_in(disabled) || OFF_BY_DEFAULT.contains(&plugin.name))
        };
        Ok(Chain { plugins: PLUGINS.iter().copied().filter(is_on).collect(), config })
    }
}

impl Attempt<'_> {
    pub(crate) async fn mutate(&self, object: &mut Value) -> Verdict {
        let mut reinvocation = Reinvocation::default();
        self.mutate_once(object, &mut reinvocation).await?;
        // The built-in plugins get to see what a policy or a webhook added, such as a container that needs a token.
        if reinvocation.begin_second_round() {
            self.mutate_once(object, &mut reinvocation).await?;
            reinvocation.restore_managed_fields(self.request, object);
        }
        Ok(())
    }

    async fn mutate_once(&self, object: &mut Value, reinvocation: &mut Reinvocation) -> Verdict {
        for plugin in &self.api.admission.plugins {
            let verdict = match plugin.mutate {
                Mutate::Now(mutate) if (plugin.handles)(self) => mutate(self, object),
                Mutate::Later(mutate) if (plugin.handles)(self) => mutate(self, object).await,
                Mutate::Reinvoking(mutate) if (plugin.handles)(self) => mutate(self, object, reinvocation).await,
                _ => Ok(()),
            };
            verdict.inspect_err(|refusal| tracing::debug!(plugin = plugin.name, %refusal, "not admitted"))?;
        }
        Ok(())
    }

    pub(crate) async fn validate(&self, object: &Value) -> Verdict {
        for plugin in &self.api.admission.plugins {
            let verdict = match plugin.validate {
                Validate::Now(validate) if (plugin.handles)(self) => validate(self, object),
                Validate::Later(validate) if (plugin.handles)(self) => validate(self, object).await,
                _ => Ok(()),
            };
            verdict.inspect_err(|refusal| tracing::debug!(plugin = plugin.name, %refusal, "not admitted"))?;
        }
        Ok(())
    }
}
