//! ConfigMap.

use coracle_object::names::{self, Problems};
use coracle_object::text::from_base64;

use crate::check::{At, metadata};
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Selectable};

pub(crate) const MOST_BYTES: usize = 1024 * 1024;

pub(crate) static KIND: Kind = Kind {
    api_version: "v1",
    name: "ConfigMap",
    validate_create: |config_map, _| validate(config_map),
    validate_update: |config_map, _| {
        metadata::update(config_map);
        frozen(config_map, &["data", "binaryData"]);
        validate(config_map);
    },
    selectable: &[Selectable::Path("metadata.name")],
    columns: &[
        NAME,
        Column::string("Data", "The number of keys.", |config_map, _| {
            (config_map["data"].map().len() + config_map["binaryData"].map().len()).into()
        }),
        AGE,
    ],
    ..Kind::BASE
};

/// A key that can be a file's name.
pub(crate) fn data_key(key: &str) -> Problems {
    const SHAPE: &str = "a valid config key must consist of alphanumeric characters, '-', '_' or '.' (e.g. 'key.name',  or 'KEY_NAME',  or 'key-name', regex used for validation is '[-._a-zA-Z0-9]+')";
    let well_formed = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let mut problems = names::limited(key, 253, well_formed, SHAPE);
    match key {
        "." | ".." => problems.push(format!("must not be '{key}'")),
        _ if key.starts_with("..") => problems.push("must not start with '..'".to_owned()),
        _ => {}
    }
    problems
}

/// Once `immutable` is set, it and `fields` stay as they are.
pub(crate) fn frozen(object: At, fields: &[&'static str]) {
    let object = object.when(object.old()["immutable"].bool());
    for name in ["immutable"].iter().chain(fields) {
        object.field(name).if_changed().forbidden("field is immutable when `immutable` is set");
    }
}

fn validate(config_map: At) {
    metadata::standard(config_map, names::dns_subdomain);
    let mut bytes = 0;
    for (key, entry) in config_map.field("data").entries() {
        data_key(key).iter().for_each(|problem| entry.invalid_as(key, problem));
        entry.when(config_map["binaryData"][key].is_set()).invalid_as(key, "duplicate of key present in binaryData");
        bytes += entry.str().len();
    }
    for (key, entry) in config_map.field("binaryData").entries() {
        data_key(key).iter().for_each(|problem| entry.invalid_as(key, problem));
        bytes += from_base64(entry.str()).map_or(0, |decoded| decoded.len());
    }
    config_map.under("").when(bytes > MOST_BYTES).too_long(MOST_BYTES);
}
