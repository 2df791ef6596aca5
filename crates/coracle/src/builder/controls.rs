//! The choices about the controls that tests have over a cluster.

use std::path::PathBuf;
use std::time::Duration;

use coracle_controllers::ImageRule;
use coracle_object::yaml;

use super::Builder;
use crate::bad_option::{invalid, read};
use crate::{Error, PodRule};

#[derive(Clone, Debug, Default)]
pub(crate) struct Controls {
    /// `None` leaves it to where the cluster keeps its objects.
    enabled: Option<bool>,
    pub assume_nothing: bool,
    pub latency: Duration,
    pub pod_removal_pause: Duration,
    pod_rules: Vec<PodRule>,
    pod_rule_files: Vec<PathBuf>,
}

impl Builder {
    /// Whether the clock can be advanced and faults can be added. Unless told otherwise, they can in a cluster
    /// that keeps nothing: one with no data folder and no etcd.
    ///
    /// ```
    /// let shared_with_others = coracle::Cluster::builder().test_controls(false);
    /// ```
    pub fn test_controls(mut self, enabled: bool) -> Builder {
        self.controls.enabled = Some(enabled);
        self
    }

    /// Makes whatever only a running image could tell fail, where it would be [assumed](crate::Cluster::assumptions)
    /// to go well.
    ///
    /// ```
    /// let strict = coracle::Cluster::builder().assume_nothing(true);
    /// ```
    pub fn assume_nothing(mut self, strict: bool) -> Builder {
        self.controls.assume_nothing = strict;
        self
    }

    /// Makes each request on a resource wait this long, in real time, for a test that counts on a slower server.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().latency(std::time::Duration::from_millis(2));
    /// ```
    pub fn latency(mut self, each: Duration) -> Builder {
        self.controls.latency = each;
        self
    }

    /// Keeps a Pod that is deleted with no grace period terminating for this long. Upstream's two writes are a few
    /// milliseconds apart, in which a controller can read the Pod from its cache.
    pub fn pod_removal_pause(mut self, pause: Duration) -> Builder {
        self.controls.pod_removal_pause = pause;
        self
    }

    /// Adds a rule on an image before anything is applied. May be called again.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().pod_rule(coracle::PodRule::image("db").never_ready());
    /// ```
    pub fn pod_rule(mut self, rule: PodRule) -> Builder {
        self.controls.pod_rules.push(rule);
        self
    }

    /// Adds the rules in a YAML or JSON file: a list of maps, each with an `image` and its settings. May be called
    /// again. The rules of [`Builder::pod_rule`] come after these.
    pub fn pod_rules_file(mut self, file: impl Into<PathBuf>) -> Builder {
        self.controls.pod_rule_files.push(file.into());
        self
    }

    /// Why the cluster is to have no clock to move and no faults, if it is to have none.
    pub(crate) fn obstacle_to_test_controls(&self) -> Option<&'static str> {
        match self.controls.enabled {
            Some(enabled) => (!enabled).then_some("this one was started with test_controls(false)"),
            #[cfg(feature = "etcd")]
            None if self.etcd.is_chosen() => Some("this one keeps its objects in etcd"),
            None => self.data_dir.is_some().then_some("this one keeps its objects in a data folder"),
        }
    }
}

impl Controls {
    pub fn pod_rules(&self) -> Result<Vec<ImageRule>, Error> {
        let mut rules = Vec::new();
        for file in &self.pod_rule_files {
            rules.extend(read("--pod-rules-file", file, parse_rules)?);
        }
        for PodRule(rule) in &self.pod_rules {
            rules.push(ImageRule::parse(rule).map_err(invalid("Pod rule"))?);
        }
        Ok(rules)
    }
}

/// Each document is a list of rules, or one rule.
fn parse_rules(text: &str) -> Result<Vec<ImageRule>, String> {
    let documents = yaml::documents(text.as_bytes()).map_err(|error| error.to_string())?;
    if let Some(repeat) = documents.iter().find_map(|document| document.first_repeat.as_ref()) {
        return Err(format!("{repeat}; start each rule with a dash"));
    }
    let rules = documents.iter().map(|document| &document.value).filter(|value| value.is_set());
    let rules =
        rules.flat_map(|value| if value.as_list().is_some() { value.items() } else { std::slice::from_ref(value) });
    rules.map(ImageRule::parse).collect()
}
