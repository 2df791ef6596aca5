//! ConfigMap.

use coracle_object::names;
use coracle_object::text::from_base64;

use crate::Kind;
use crate::check::syntax::data_key;
use crate::check::{At, metadata};
use crate::table::{AGE, Column, NAME};

pub(super) const MOST_BYTES: usize = 1024 * 1024;

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "ConfigMap",
    validate_create: |config_map, _| validate(config_map),
    validate_update: |config_map, _| {
        metadata::standard_update(config_map);
        frozen(config_map, "binaryData");
        validate(config_map);
    },
    columns: &[
        NAME,
        Column::string("Data", "The number of keys.", |config_map, _| {
            (config_map["data"].map().len() + config_map["binaryData"].map().len()).into()
        }),
        AGE,
    ],
    ..Kind::BASE
};

/// Once `immutable` is set, it and the data stay as they are. Where the `binary` data were none, they cannot even be empty.
pub(super) fn frozen(object: At, binary: &'static str) {
    let object = object.when(object.old()["immutable"].bool());
    let text = object.field("data").when(binary != "data");
    for field in [object.field("immutable").if_changed(), text.if_changed(), object.field(binary).if_not_identical()] {
        field.forbidden("field is immutable when `immutable` is set");
    }
}

fn validate(config_map: At) {
    metadata::standard(config_map, names::dns_subdomain);
    let mut bytes = 0;
    for (key, entry) in config_map.field("data").entries() {
        entry.text_is(key, data_key);
        entry
            .when(config_map["binaryData"].get(key).is_some())
            .invalid_as(key, "duplicate of key present in binaryData");
        bytes += entry.str().len();
    }
    for (key, entry) in config_map.field("binaryData").entries() {
        entry.text_is(key, data_key);
        bytes += from_base64(entry.str()).map_or(0, |decoded| decoded.len());
    }
    config_map.under("").when(bytes > MOST_BYTES).too_long(MOST_BYTES);
}
