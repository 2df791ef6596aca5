//! Reads the record that Helm 3 and 4 keep of each revision: JSON, gzipped, in base64.
//!
//! A record holds the chart's values and its Secrets, so no error repeats any of it.

use std::io::Read as _;

use coracle_object::resources::SECRETS;
use coracle_object::text::from_base64;
use coracle_object::{Str, Value, json, yaml};
use flate2::read::GzDecoder;

use super::{Part, Release, Role};
use crate::Object;

/// A record is at most 1 MiB, and could unpack to a thousand times that.
const MOST_BYTES: u64 = 256 << 20;

impl Release {
    /// `stored` is the whole of `record`, which is the latest of `records`.
    pub(crate) fn read(record: Object, records: Vec<Object>, stored: &Value) -> Result<Release, &'static str> {
        let release = unpack(&record, stored)?;
        let namespace = record.namespace();
        let mut parts = Vec::new();
        for object in objects(release["manifest"].str().as_bytes())? {
            let policy = object["metadata"]["annotations"].get("helm.sh/resource-policy");
            parts.push(part(&object, namespace, policy.map_or(Role::Template, |it| Role::Kept(it.to_str()))));
        }
        for hook in release["hooks"].items() {
            let role = Role::Hook {
                events: hook["events"].strings().map(Str::from).collect(),
                is_deleted_on_success: hook["delete_policies"].strings().any(|it| it == "hook-succeeded"),
            };
            let made = objects(hook["manifest"].str().as_bytes())?;
            parts.extend(made.iter().map(|object| part(object, namespace, role.clone())));
        }
        for file in release["chart"]["files"].items().iter().filter(|file| is_crd_file(file["name"].str())) {
            // With --skip-crds, Helm never read it, so it need not be valid.
            let defined = from_base64(file["data"].str()).and_then(|text| objects(&text).ok());
            parts.extend(defined.iter().flatten().map(|object| part(object, namespace, Role::Crd)));
        }
        let chart = &release["chart"]["metadata"];
        Ok(Release {
            name: release["name"].to_str(),
            revision: release["version"].int(),
            status: release["info"]["status"].to_str(),
            chart: format!("{}-{}", chart["name"].str(), chart["version"].str()),
            installed: release["info"]["first_deployed"].time(),
            has_subcharts: !chart["dependencies"].is_zero(),
            parts,
            record,
            records,
        })
    }
}

fn unpack(record: &Object, stored: &Value) -> Result<Value, &'static str> {
    let mut text = stored["data"]["release"].str().to_owned();
    if record.is(&SECRETS) {
        text = from_base64(&text).and_then(|bytes| String::from_utf8(bytes).ok()).ok_or("it is not in base64")?;
    }
    let packed = from_base64(&text).ok_or("it is not in base64")?;
    let mut bytes = Vec::new();
    GzDecoder::new(packed.as_slice()).take(MOST_BYTES).read_to_end(&mut bytes).map_err(|_| "it is not gzipped")?;
    json::from_slice(&bytes).ok().filter(|it| it["name"].is_set()).ok_or("it does not hold a release in JSON")
}

fn objects(manifest: &[u8]) -> Result<Vec<Value>, &'static str> {
    let documents = yaml::documents(manifest).map_err(|_| "it has a manifest that is not YAML")?;
    let each = documents.into_iter().flat_map(|document| match document.value["kind"].str().ends_with("List") {
        true if document.value["items"].is_set() => document.value["items"].items().to_vec(),
        _ => vec![document.value],
    });
    Ok(each.filter(|object| !object.meta().name().is_empty()).collect())
}

fn is_crd_file(name: &str) -> bool {
    name.starts_with("crds/") && [".yaml", ".yml", ".json"].iter().any(|ending| name.to_lowercase().ends_with(ending))
}

fn part(object: &Value, namespace: &str, role: Role) -> Part {
    let own = object.meta().namespace();
    Part {
        api_version: object["apiVersion"].to_str(),
        kind: object["kind"].to_str(),
        namespace: if own.is_empty() { namespace.into() } else { own.into() },
        name: object.meta().name().into(),
        role,
    }
}
