//! The files in a Secret, ConfigMap, downward API or projected volume.

use std::collections::BTreeMap;

use coracle_object::Value;
use coracle_object::resources::{CONFIG_MAPS, SECRETS};
use coracle_object::text::from_base64;

use crate::references::sources;
use crate::{Objects, downward};

const KINDS: [&str; 4] = ["secret", "configMap", "downwardAPI", "projected"];
const USUAL_MODE: i64 = 0o644;

/// By their paths in the volume.
pub type Files = BTreeMap<String, File>;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub content: Vec<u8>,
    pub mode: u32,
}

/// Whether it is of a kind that has [`files`].
pub fn holds_files(volume: &Value) -> bool {
    KINDS.iter().any(|kind| volume[*kind].is_set())
}

/// The `serviceAccountToken` sources of a volume.
pub fn token_projections(volume: &Value) -> impl Iterator<Item = &Value> {
    sources(volume).iter().filter_map(|source| source.get("serviceAccountToken"))
}

/// `None` for a volume of any other kind. What is missing is left out, so ask [`files_refusal`](crate::files_refusal)
/// first. `token` gives the token for one of the [`token_projections`].
pub fn files(pod: &Value, volume: &Value, objects: &dyn Objects, token: &dyn Fn(&Value) -> String) -> Option<Files> {
    let default_mode = KINDS.iter().find_map(|kind| volume.get(kind))?["defaultMode"].as_int().unwrap_or(USUAL_MODE);
    let mut files = Files::new();
    let mut add = |path: &str, item: &Value, content: Vec<u8>| {
        let mode = (item.get("mode").map_or(default_mode, Value::int) & 0o777) as u32;
        files.insert(path.to_owned(), File { content, mode });
    };
    for source in sources(volume) {
        if let Some(selector) = source.get("secret").or(source.get("configMap")) {
            let data = data_of(pod, source, objects);
            if selector["items"].is_zero() {
                data.iter().for_each(|(key, content)| add(key, Value::null(), content.clone()));
            }
            for item in selector["items"].items() {
                if let Some(content) = data.get(item["key"].str()) {
                    add(item["path"].str(), item, content.clone());
                }
            }
        }
        for item in source["downwardAPI"]["items"].items() {
            add(item["path"].str(), item, downward::text(pod, Value::null(), item, objects).into_bytes());
        }
        if let Some(projection) = source.get("serviceAccountToken") {
            add(projection["path"].str(), Value::null(), token(projection).into_bytes());
        }
    }
    Some(files)
}

fn data_of<'a>(pod: &Value, source: &Value, objects: &'a dyn Objects) -> BTreeMap<&'a str, Vec<u8>> {
    let (resource, name) = match source.get("secret") {
        Some(secret) => (&SECRETS, secret.get("secretName").unwrap_or(&secret["name"])),
        None => (&CONFIG_MAPS, &source["configMap"]["name"]),
    };
    let object = objects.get(resource, pod.meta().namespace(), name.str()).unwrap_or(Value::null());
    let (plain, encoded) = match *resource == SECRETS {
        true => (Value::null(), &object["data"]),
        false => (&object["data"], &object["binaryData"]),
    };
    let plain = plain.map().iter().map(|(key, text)| (key.as_str(), text.str().into()));
    let decoded = encoded.map().iter().map(|(key, text)| (key.as_str(), from_base64(text.str()).unwrap_or_default()));
    plain.chain(decoded).collect()
}
