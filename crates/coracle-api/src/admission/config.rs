//! `--admission-control-config-file`: an AdmissionConfiguration.

use std::path::Path;

use coracle_object::text::quote;
use coracle_object::{Value, yaml};

use super::event_rate_limit::Limits;
use super::{Chain, pod_node_selector, pod_security, pod_tolerations, resource_quota};

/// The settings of the plugins that take any.
#[derive(Default)]
pub struct AdmissionConfig {
    pub(super) event_limits: Option<Limits>,
    pub(super) node_selectors: pod_node_selector::Config,
    pub(super) pod_security: pod_security::Config,
    pub(super) quota: resource_quota::Config,
    pub(super) tolerations: pod_tolerations::Config,
}

impl AdmissionConfig {
    /// A plugin's `path` starts from `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<AdmissionConfig, String> {
        let file = document(text)?;
        let versions = ["apiserver.config.k8s.io/v1", "apiserver.k8s.io/v1alpha1"];
        if file["kind"] != "AdmissionConfiguration" || !versions.contains(&file["apiVersion"].str()) {
            return Err(format!("it is not an AdmissionConfiguration of {}", versions[0]));
        }
        only_fields(&file, &["apiVersion", "kind", "plugins"])?;
        let mut config = AdmissionConfig::default();
        // Of two entries for a plugin, the first counts.
        for plugin in list(&file, "plugins")?.iter().rev() {
            let name = plugin["name"].str();
            let taken = settings(plugin, folder).and_then(|settings| config.take(name, &settings));
            taken.map_err(|problem| format!("plugin {}: {problem}", quote(name)))?;
        }
        Ok(config)
    }

    fn take(&mut self, plugin: &str, settings: &Value) -> Result<(), String> {
        match plugin {
            _ if !Chain::is_upstreams(plugin) => return Err("there is no such plugin".into()),
            _ if settings.is_null() => {}
            "EventRateLimit" => self.event_limits = Some(Limits::parse(settings)?),
            "PodNodeSelector" => self.node_selectors = pod_node_selector::Config::parse(settings)?,
            "PodSecurity" => self.pod_security = pod_security::Config::parse(settings)?,
            "PodTolerationRestriction" => self.tolerations = pod_tolerations::Config::parse(settings)?,
            "ResourceQuota" => self.quota = resource_quota::Config::parse(settings)?,
            _ if !settings["staticManifestsDir"].is_zero() => {
                return Err("Coracle does not read staticManifestsDir; create those objects with --apply".into());
            }
            _ if !settings["kubeConfigFile"].is_zero() => {
                return Err("Coracle sends webhooks no credentials; leave kubeConfigFile out".into());
            }
            _ => {}
        }
        Ok(())
    }
}

fn settings(plugin: &Value, folder: &Path) -> Result<Value, String> {
    only_fields(plugin, &["name", "path", "configuration"])?;
    if plugin["configuration"].is_set() || plugin["path"].is_zero() {
        return Ok(plugin["configuration"].clone());
    }
    let path = folder.join(plugin["path"].str());
    let text = std::fs::read_to_string(&path).map_err(|error| error.to_string());
    text.and_then(|text| document(&text)).map_err(|problem| format!("{}: {problem}", path.display()))
}

fn document(text: &str) -> Result<Value, String> {
    let document = yaml::first_document(text.as_bytes()).map_err(|error| error.to_string())?;
    document.first_repeat.map_or(Ok(document.value), |repeat| Err(repeat.to_string()))
}

/// A misspelt field would switch a check off in silence.
pub(super) fn only_fields(settings: &Value, known: &[&str]) -> Result<(), String> {
    if settings.is_set() && settings.as_map().is_none() {
        return Err(format!("{settings} is not a map of {}", known.join(", ")));
    }
    match settings.map().keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(format!("unknown field {}; use any of {}", quote(key), known.join(", "))),
        None => Ok(()),
    }
}

/// It may be missing.
pub(super) fn list<'a>(settings: &'a Value, field: &str) -> Result<&'a [Value], String> {
    let found = &settings[field];
    if found.is_set() && found.as_list().is_none() { Err(format!("{field} must be a list")) } else { Ok(found.items()) }
}
