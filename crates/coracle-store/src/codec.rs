//! An object's stored bytes: its JSON without the resourceVersion, encrypted if its resource is to be.

mod cipher;
mod configuration;
mod resources;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use coracle_object::{GroupResource, Key, Value, json};
use ring::digest::{Context, SHA256};

pub(crate) use self::cipher::Nonce;
use self::cipher::{ENCRYPTED, Provider};

/// The default encrypts nothing. Cheap to clone.
#[derive(Clone, Default)]
pub struct Codec {
    /// The first that covers a resource is its rule.
    rules: Arc<[Rule]>,
}

struct Rule {
    /// Either part may be `*`.
    resources: GroupResource,
    /// The first writes, and all read.
    providers: Vec<Provider>,
}

/// Prints as one line that names the object.
#[derive(Debug, thiserror::Error)]
#[error("{path:?} {problem}")]
pub struct CodecError {
    path: String,
    problem: String,
}

/// An object's name among all resources, to which encryption binds its bytes.
pub(crate) fn path(resource: &GroupResource, key: &Key) -> String {
    let dot = if resource.group.is_empty() { "" } else { "." };
    [&resource.resource, dot, &resource.group, "/", key.as_str()].concat()
}

pub(crate) fn parse_path(path: &str) -> Option<(GroupResource, Key)> {
    path.split_once('/').map(|(resource, key)| (GroupResource::parse(resource), Key::parse(key)))
}

pub(crate) fn is_encrypted(bytes: &[u8]) -> bool {
    bytes.starts_with(ENCRYPTED.as_bytes())
}

impl Codec {
    /// Reads an EncryptionConfiguration. The error never quotes a key.
    pub fn from_configuration(text: &[u8]) -> Result<Codec, String> {
        Ok(Codec { rules: configuration::read(text)?.into() })
    }

    fn providers(&self, resource: &GroupResource) -> &[Provider] {
        let rule = self.rules.iter().find(|rule| resources::covers(&rule.resources, resource));
        rule.map_or(&[Provider::Identity], |rule| &rule.providers)
    }

    /// Whether any resource is written encrypted.
    pub fn encrypts_any(&self) -> bool {
        self.rules.iter().any(|rule| !matches!(rule.providers[0], Provider::Identity))
    }

    pub(crate) fn encrypts(&self, resource: &GroupResource) -> bool {
        !matches!(self.providers(resource)[0], Provider::Identity)
    }

    pub fn encode(&self, resource: &GroupResource, key: &Key, value: &Value) -> Result<Vec<u8>, CodecError> {
        self.encode_with(resource, key, value, self.nonce_for(resource, key)?.as_ref())
    }

    /// `None` if the resource is not encrypted.
    pub(crate) fn nonce_for(&self, resource: &GroupResource, key: &Key) -> Result<Option<Nonce>, CodecError> {
        let problem = "cannot be encrypted: the system gave no random bytes";
        let failure = || CodecError { path: path(resource, key), problem: problem.into() };
        self.encrypts(resource).then(|| Nonce::random().ok_or_else(failure)).transpose()
    }

    /// Gives the same bytes for the same nonce, which is from [`Codec::nonce_for`].
    pub(crate) fn encode_with(
        &self,
        resource: &GroupResource,
        key: &Key,
        value: &Value,
        nonce: Option<&Nonce>,
    ) -> Result<Vec<u8>, CodecError> {
        let mut value = value.clone();
        value.set_at("metadata.resourceVersion", Value::Null);
        let mut text = Vec::with_capacity(value.extent().text_bytes);
        json::write(&mut text, &value);
        let Provider::Key(secret) = &self.providers(resource)[0] else { return Ok(text) };
        let path = path(resource, key);
        let sealed = nonce.and_then(|nonce| secret.seal(&text, &path, nonce));
        sealed.ok_or_else(|| CodecError { path, problem: "cannot be encrypted".into() })
    }

    /// The value has no resourceVersion yet.
    pub fn decode(&self, resource: &GroupResource, key: &Key, bytes: &[u8]) -> Result<Value, CodecError> {
        let refuse = |problem: String| CodecError { path: path(resource, key), problem };
        let mut fitting =
            self.providers(resource).iter().filter(|provider| provider.may_have_written(bytes)).peekable();
        match (fitting.peek(), is_encrypted(bytes)) {
            (Some(_), false) => json::from_slice(bytes).map_err(|error| refuse(format!("is damaged: {error}"))),
            (None, false) => Err(refuse(format!(
                "is not encrypted yet, so --encryption-provider-config must list `identity: {{}}` last for {resource}"
            ))),
            (None, true) => Err(refuse(format!(
                "is encrypted with {}, which --encryption-provider-config must list for {resource}",
                cipher::key_named_in(bytes)
            ))),
            (Some(_), true) => {
                // Keys may share a name, and only the JSON tells whether a CBC key was the right one.
                let path = path(resource, key);
                let read = |provider: &Provider| json::from_slice(&provider.open(bytes, &path)?).ok();
                fitting.find_map(read).ok_or_else(|| {
                    let name = cipher::key_named_in(bytes);
                    refuse(format!(
                        "was encrypted with another secret than --encryption-provider-config has for {name}"
                    ))
                })
            }
        }
    }

    /// Whether the bytes are under another key than [`Codec::encode`] would use. A backend rewrites those at start.
    pub fn is_outdated(&self, resource: &GroupResource, bytes: &[u8]) -> bool {
        !self.providers(resource)[0].may_have_written(bytes)
    }

    /// Changes whenever what is written under which key does. 0 without a configuration.
    pub(crate) fn fingerprint(&self) -> u64 {
        if self.rules.is_empty() {
            return 0;
        }
        let mut hash = Context::new(&SHA256);
        for Rule { resources, providers } in &*self.rules {
            hash.update(format!("{resources}\n").as_bytes());
            if let Provider::Key(secret) = &providers[0] {
                hash.update(secret.digest.as_ref());
            }
        }
        hash.finish().as_ref().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
    }
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Codec").finish_non_exhaustive()
    }
}
