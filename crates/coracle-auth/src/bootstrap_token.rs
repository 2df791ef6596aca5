//! Bootstrap tokens, which are kept as Secrets in upstream's format.

use std::collections::BTreeSet;

use coracle_object::text::from_base64;
use coracle_object::time::{self, Timestamp};
use coracle_object::{Key, User, Value, value};
use ring::digest::{SHA256, digest};

use crate::authority::random_bytes;
use crate::{AUTHENTICATED, KeyError};

pub const NAMESPACE: &str = "kube-system";
pub const SECRET_TYPE: &str = "bootstrap.kubernetes.io/token";
const GROUP: &str = "system:bootstrappers";
const ALPHABET: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
const ID_LENGTH: usize = 6;
const SECRET_LENGTH: usize = 16;

/// `ID.SECRET`, of which the first part is public.
pub struct BootstrapToken {
    pub id: String,
    secret: String,
}

fn is_part(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| ALPHABET.contains(&byte))
}

pub fn is_id(text: &str) -> bool {
    is_part(text, ID_LENGTH)
}

pub fn secret_key(id: &str) -> Key {
    Key::new(NAMESPACE, &format!("bootstrap-token-{id}"))
}

/// One entry of a Secret's data.
pub fn entry(secret: &Value, name: &str) -> String {
    String::from_utf8_lossy(&from_base64(secret["data"][name].str()).unwrap_or_default()).into_owned()
}

/// `None` for a token that lasts for ever. A time that cannot be read has passed.
pub fn expiry(secret: &Value) -> Option<Timestamp> {
    Some(entry(secret, "expiration")).filter(|text| !text.is_empty()).map(|text| text.parse().unwrap_or(Timestamp::MIN))
}

fn is_extra_group(group: &str) -> bool {
    let is_allowed = |byte: u8| ALPHABET.contains(&byte) || b":-".contains(&byte);
    group.strip_prefix("system:bootstrappers:").is_some_and(|rest| {
        rest.len() <= 256
            && rest.bytes().all(is_allowed)
            && rest.bytes().last().is_some_and(|last| ALPHABET.contains(&last))
    })
}

impl BootstrapToken {
    pub fn parse(text: &str) -> Option<BootstrapToken> {
        let (id, secret) = text.split_once('.').filter(|(id, secret)| is_id(id) && is_part(secret, SECRET_LENGTH))?;
        Some(BootstrapToken { id: id.to_owned(), secret: secret.to_owned() })
    }

    pub fn generate() -> Result<BootstrapToken, KeyError> {
        let mut text = String::new();
        while text.len() < ID_LENGTH + SECRET_LENGTH {
            // Drawing again when out of range keeps every letter equally likely.
            let drawn = random_bytes::<64>()?.into_iter().filter_map(|byte| ALPHABET.get(usize::from(byte % 64)));
            text.extend(drawn.map(|&letter| char::from(letter)));
        }
        Ok(BootstrapToken { id: text[..ID_LENGTH].to_owned(), secret: text[ID_LENGTH..][..SECRET_LENGTH].to_owned() })
    }

    pub fn reveal(&self) -> String {
        format!("{}.{}", self.id, self.secret)
    }

    pub fn to_secret(&self, group: &str, expiry: Option<Timestamp>, description: Option<&str>) -> Value {
        value!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "namespace": NAMESPACE, "name": secret_key(&self.id).name() },
            "type": SECRET_TYPE,
            "stringData": {
                "token-id": &self.id,
                "token-secret": &self.secret,
                "usage-bootstrap-authentication": "true",
                "auth-extra-groups": group,
                "expiration": expiry.map(time::format),
                "description": description,
            },
        })
    }

    /// Who holds this token, if `secret` vouches for it.
    pub fn user(&self, secret: &Value, now: Timestamp) -> Option<User> {
        // Comparing digests tells nothing by the time that it takes.
        let hash = |text: &str| digest(&SHA256, text.as_bytes());
        let extra = entry(secret, "auth-extra-groups");
        let extra = extra.split(',').filter(|_| !extra.is_empty());
        let counts = secret["type"] == SECRET_TYPE
            && !secret.meta().is_terminating()
            && hash(&entry(secret, "token-secret")).as_ref() == hash(&self.secret).as_ref()
            && entry(secret, "token-id") == self.id
            && expiry(secret).is_none_or(|end| now <= end)
            && entry(secret, "usage-bootstrap-authentication") == "true"
            && extra.clone().all(is_extra_group);
        let groups: BTreeSet<_> = extra.chain([GROUP]).collect();
        let groups: Vec<_> = groups.into_iter().chain([AUTHENTICATED]).collect();
        counts.then(|| User::new(&format!("system:bootstrap:{}", self.id), &groups))
    }
}
