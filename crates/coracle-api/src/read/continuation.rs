//! The token that leads to a list's next page. It holds no state of this server, so any server can follow it.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coracle_object::{Key, Status, json, value};

const FORMAT: &str = "meta.k8s.io/v1";

pub(super) struct Continuation {
    /// `None` goes on at the latest, after the first page's revision has expired.
    pub revision: Option<u64>,
    pub after: Key,
}

impl Continuation {
    pub fn to_token(&self) -> String {
        let revision = self.revision.map_or(-1, |revision| revision as i64);
        URL_SAFE_NO_PAD.encode(json::to_vec(&value!({ "v": FORMAT, "rv": revision, "start": self.after.as_str() })))
    }

    pub fn parse(token: &str) -> Result<Continuation, Status> {
        let refuse =
            |why: String| Status::bad_request(format!("invalid continue token: continue key is not valid: {why}"));
        let bytes = URL_SAFE_NO_PAD.decode(token).map_err(|error| {
            let offset = if let base64::DecodeError::InvalidByte(offset, _) = error {
                offset
            } else {
                token.len().saturating_sub(1)
            };
            refuse(format!("illegal base64 data at input byte {offset}"))
        })?;
        let content = json::from_slice(&bytes).map_err(|error| refuse(error.problem))?;
        match (content["v"].str(), content["rv"].int(), content["start"].str()) {
            (FORMAT, 0, _) => Err(refuse(format!("incorrect encoded start resourceVersion (version {FORMAT})"))),
            (FORMAT, _, "") => Err(refuse(format!("encoded start key is empty (version {FORMAT})"))),
            (FORMAT, revision, after) => {
                Ok(Continuation { revision: revision.try_into().ok(), after: Key::parse(after) })
            }
            (other, ..) => Err(refuse(format!("server does not recognize this encoded version {other}"))),
        }
    }
}
