//! Secret.

mod key_pair;

use coracle_object::text::{from_base64, to_base64};
use coracle_object::well_known::ACCOUNT_NAME;
use coracle_object::{Value, json, names};

use super::config_map::{MOST_BYTES, frozen};
use crate::check::syntax::data_key;
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Selectable};

pub(super) const DEFAULTS: &[TypeDefault] = &[("core.v1.Secret", |secret| {
    secret.set_default("type", "Opaque");
    if let Some(plain) = secret.remove("stringData").filter(|plain| !plain.is_zero()) {
        let encoded = plain.map().iter().map(|(key, text)| (key.clone(), to_base64(text.str()).into()));
        let merged = secret["data"].map().entries().iter().cloned().chain(encoded);
        secret.set("data", Value::Map(merged.collect()));
    }
})];

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "Secret",
    validate_create: |secret, _| validate(secret),
    validate_update: |secret, _| {
        secret.with(metadata::standard_update).field("type").immutable();
        frozen(secret, "data");
        validate(secret);
    },
    warn: |secret, _| {
        if secret["type"] == "kubernetes.io/tls" {
            let [certificate, key] = ["tls.crt", "tls.key"].map(|name| bytes(&secret["data"][name]));
            key_pair::fault(&certificate, &key).inspect(|fault| secret.warn_plainly(fault));
        }
    },
    selectable: &[Selectable::Path("type")],
    columns: &[
        NAME,
        Column::string("Type", "What the Secret is for.", |secret, _| secret["type"].str().into()),
        Column::string("Data", "The number of keys.", |secret, _| secret["data"].map().len().into()),
        AGE,
    ],
    ..Kind::BASE
};

fn bytes(entry: &Value) -> Vec<u8> {
    from_base64(entry.str()).unwrap_or_default()
}

fn validate(secret: At) {
    metadata::standard(secret, names::dns_subdomain);
    let data = secret.field("data");
    let size: usize =
        data.entries().map(|(key, entry)| entry.text_is(key, data_key).str().trim_end_matches('=').len() * 3 / 4).sum();
    data.when(size > MOST_BYTES).too_long(MOST_BYTES);
    // A key that was sent as null is there.
    let has = |key: &str| data.get(key).is_some();
    let needed = |key: &str| {
        data.key(key).when(!has(key)).missing("");
        data.key(key).when(has(key))
    };
    let needs = |keys: &[&str]| keys.iter().for_each(|key| _ = needed(key));
    match secret["type"].str().strip_prefix("kubernetes.io/").unwrap_or_default() {
        "service-account-token" => {
            secret.down("metadata.annotations").key(ACCOUNT_NAME).required();
        }
        "dockercfg" => registry_logins(needed(".dockercfg")),
        "dockerconfigjson" => registry_logins(needed(".dockerconfigjson")),
        "basic-auth" if !has("username") && !has("password") => needs(&["username", "password"]),
        "ssh-auth" => _ = data.key("ssh-privatekey").required(),
        "tls" => needs(&["tls.crt", "tls.key"]),
        _ => {}
    }
}

fn registry_logins(entry: At) {
    entry.with(|entry| {
        let fault = match json::from_slice(&bytes(&entry)) {
            Ok(Value::Map(_) | Value::Null) => return,
            Ok(other) => {
                format!("json: cannot unmarshal {} into Go value of type map[string]interface {{}}", other.type_name())
            }
            Err(error) => error.to_string(),
        };
        entry.invalid_as("<secret contents redacted>", fault);
    });
}
