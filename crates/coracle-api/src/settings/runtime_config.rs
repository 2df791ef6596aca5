//! Switching built-in APIs on and off, as `--runtime-config` does.

use std::collections::BTreeMap;

use coracle_release::Release;
use coracle_schema::{ResourceInfo, built_in_resources};

const WIDE: [&str; 4] = ["api/all", "api/ga", "api/beta", "api/alpha"];

/// By `GROUP/VERSION`, `GROUP/VERSION/RESOURCE`, or one of [`WIDE`].
#[derive(Clone, Debug, Default)]
pub struct RuntimeConfig(BTreeMap<String, bool>);

/// The keys that name a resource, the narrowest first.
fn keys(info: &ResourceInfo) -> [String; 2] {
    let version = format!("{}/{}", info.group, info.version);
    [format!("{version}/{}", info.plural), version]
}

impl RuntimeConfig {
    /// Each entry is `KEY=true`, `KEY=false`, or a key alone for true.
    pub fn parse(entries: &[String]) -> Result<RuntimeConfig, String> {
        let mut config = BTreeMap::new();
        for entry in entries.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty()) {
            let (key, value) = entry.split_once('=').unwrap_or((entry, "true"));
            let key = match key.strip_prefix("api/").unwrap_or(key) {
                core if core == "v1" || core.starts_with("v1/") => format!("/{core}"),
                _ => key.to_owned(),
            };
            match value.to_ascii_lowercase().parse() {
                Ok(enabled) if key.contains('/') => config.insert(key, enabled),
                _ => return Err(format!("{entry:?} is not GROUP/VERSION=true or false, such as batch/v1=false")),
            };
        }
        Ok(RuntimeConfig(config))
    }

    /// The narrowest entry decides. Only one that names it brings a removed version back.
    pub(crate) fn serves(&self, info: &ResourceInfo, legacy_apis: bool) -> bool {
        let usually = !info.is_off_by_default && (legacy_apis || !info.legacy);
        if self.0.is_empty() {
            return usually;
        }
        let named = keys(info).iter().find_map(|key| self.0.get(key).copied());
        let maturity = ["alpha", "beta"].into_iter().find(|stage| info.version.contains(stage)).unwrap_or("ga");
        let wide = self.0.get(&format!("api/{maturity}")).or(self.0.get("api/all")).copied();
        named.or(wide.filter(|is_on| !(*is_on && info.legacy))).unwrap_or(usually)
    }

    /// The keys that switch on something that Coracle does not have.
    pub fn unmet(&self, release: Release) -> impl Iterator<Item = &str> {
        let is_met = move |key: &String| {
            let mut own = built_in_resources().iter().filter(|info| info.is_in(release.version()));
            WIDE.contains(&key.as_str()) || own.any(|info| keys(info).contains(key))
        };
        self.0.iter().filter(move |(key, enabled)| **enabled && !is_met(key)).map(|(key, _)| key.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<RuntimeConfig, String> {
        RuntimeConfig::parse(&text.split(',').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn the_narrowest_entry_decides() {
        let config =
            parse("api/all=false,batch/v1,batch/v1/cronjobs=false,v1/pods=true,apps/v1beta1/deployments").unwrap();
        let served = built_in_resources().iter().filter(|info| config.serves(info, false));
        let mut served: Vec<_> = served.map(|info| keys(info)[0].clone()).collect();
        served.sort();
        assert_eq!(served, ["/v1/pods", "apps/v1beta1/deployments", "batch/v1/jobs"]);
    }

    #[test]
    fn what_cannot_be_switched_on_is_named_and_nonsense_is_refused() {
        let config =
            parse("api/all=true,api/v1=true,coordination.k8s.io/v1beta1=true,storage.k8s.io/v1alpha1=false").unwrap();
        assert_eq!(Vec::from_iter(config.unmet(Release::default())), ["coordination.k8s.io/v1beta1"]);
        assert!(parse("batch=false").is_err() && parse("batch/v1=maybe").is_err());
    }
}
