//! Behaviours for every container of an image. They are stored in a ConfigMap, so that they last as objects do.

use coracle_kubelet::image_matches;
use coracle_object::text::quote;
use coracle_object::{Key, Map, Str, Value, json, value};
use coracle_store::Collection;

use super::Behaviour;

const FIELD: &str = "rules.json";
const VERSION: i64 = 1;

#[derive(Clone, Debug)]
pub struct ImageRule {
    image: Str,
    /// Strings, each checked.
    settings: Map,
}

impl ImageRule {
    pub const NAMESPACE: &str = "kube-system";
    pub const CONFIG_MAP: &str = "coracle-pod-rules";

    /// Reads `{image: PATTERN, SETTING: VALUE, …}`.
    pub fn parse(given: &Value) -> Result<ImageRule, String> {
        let image = given["image"].as_str().filter(|image| !image.is_empty());
        let image = image.ok_or("a rule needs an image, as in {\"image\": \"web:*\", \"crash-loop\": true}")?;
        let mut settings = Map::new();
        for (setting, value) in given.map().iter().filter(|(setting, _)| *setting != "image") {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let checked = Behaviour::default().set(setting, &text);
            checked.map_err(|problem| format!("{} in the rule for {}: {problem}", quote(setting), quote(image)))?;
            settings.insert(setting.clone(), text);
        }
        if settings.is_empty() {
            return Err(format!("the rule for {} does nothing; add a setting such as crash-loop", quote(image)));
        }
        Ok(ImageRule { image: image.into(), settings })
    }

    pub fn image(&self) -> &str {
        &self.image
    }

    pub fn to_value(&self) -> Value {
        let mut rule = Value::from(&self.settings);
        rule.set("image", &self.image);
        rule
    }

    pub(super) fn apply(&self, image: &str, behaviour: &mut Behaviour) {
        if image_matches(&self.image, image) {
            self.settings.iter().for_each(|(setting, text)| drop(behaviour.set(setting, text.str())));
        }
    }

    pub(crate) fn are_stored_at(key: &Key) -> bool {
        (key.namespace(), key.name()) == (ImageRule::NAMESPACE, ImageRule::CONFIG_MAP)
    }

    /// The rules in the ConfigMap, which may be null.
    pub fn load(config_map: &Value) -> Result<Vec<ImageRule>, String> {
        let Some(text) = config_map["data"][FIELD].as_str() else { return Ok(Vec::new()) };
        let rules =
            json::from_slice(text.as_bytes()).map_err(|error| error.to_string()).and_then(|stored| {
                match stored["version"].int() {
                    VERSION => stored["rules"].items().iter().map(ImageRule::parse).collect(),
                    other => Err(format!("it has version {other}, and this Coracle reads {VERSION}")),
                }
            });
        let key = config_map.meta().key();
        rules.map_err(|problem| format!("cannot read the Pod rules in the ConfigMap {key}: {problem}; delete it"))
    }

    /// None if they cannot be read, which the simulated nodes report.
    pub(super) fn stored_in(config_maps: &Collection) -> Vec<ImageRule> {
        let stored = config_maps.get(&Key::new(ImageRule::NAMESPACE, ImageRule::CONFIG_MAP));
        stored.and_then(|stored| ImageRule::load(&stored.value).ok()).unwrap_or_default()
    }

    /// The ConfigMap that holds these rules.
    pub fn store(rules: &[ImageRule]) -> Value {
        let stored = value!({ "version": VERSION, "rules": rules.iter().map(ImageRule::to_value).collect::<Value>() });
        value!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "namespace": ImageRule::NAMESPACE, "name": ImageRule::CONFIG_MAP },
            "data": { (FIELD): stored.to_string() },
        })
    }
}
