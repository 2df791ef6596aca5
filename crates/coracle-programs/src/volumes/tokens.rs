//! The ServiceAccount tokens in a Pod's volumes.

use std::io;

use coracle_api::Api;
use coracle_kubelet::{mounted_volumes, token_projections};
use coracle_object::resources::SERVICE_ACCOUNTS;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Status, Value, value};
use rustc_hash::FxHashMap;

const RETRY_SECONDS: i64 = 60;
const DAY_SECONDS: i64 = 24 * 3600;

/// By the text of the projection.
#[derive(Default)]
pub struct Tokens(FxHashMap<String, Token>);

struct Token {
    text: String,
    renewal: Timestamp,
}

impl Tokens {
    pub fn get(&self, projection: &Value) -> String {
        self.0.get(&projection.to_string()).map(|token| token.text.clone()).unwrap_or_default()
    }

    pub fn next_renewal(&self) -> Option<Timestamp> {
        self.0.values().map(|token| token.renewal).min()
    }

    /// Fails only for a token that there has never been.
    pub async fn renew(&mut self, api: &Api, pod: &Value) -> io::Result<()> {
        let projections: Vec<_> = mounted_volumes(&pod["spec"]).flat_map(token_projections).collect();
        for projection in projections {
            let key = projection.to_string();
            if self.0.get(&key).is_some_and(|token| token.renewal > api.now()) {
                continue;
            }
            match (request(api, pod, projection).await, self.0.get_mut(&key)) {
                (Ok(token), _) => drop(self.0.insert(key, token)),
                (Err(_), Some(old)) => old.renewal = add_seconds(api.now(), RETRY_SECONDS),
                (Err(refusal), None) => return Err(io::Error::other(format!("failed to fetch token: {refusal}"))),
            }
        }
        Ok(())
    }
}

/// As a kubelet's, it is bound to the Pod, and renewed after four fifths of its life or a day.
async fn request(api: &Api, pod: &Value, projection: &Value) -> Result<Token, Status> {
    let (meta, seconds) = (pod.meta(), projection["expirationSeconds"].int());
    let request = api.own_request(&SERVICE_ACCOUNTS, meta.namespace(), pod["spec"]["serviceAccountName"].str())?;
    let body = value!({
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "spec": {
            "audiences": projection.get("audience").map(|audience| value!([audience])),
            "expirationSeconds": seconds,
            "boundObjectRef": { "apiVersion": "v1", "kind": "Pod", "name": meta.name(), "uid": meta.uid() },
        },
    });
    let reply = api.create(&request.through("token"), body).await?;
    let renewal = add_seconds(api.now(), (seconds / 5 * 4).min(DAY_SECONDS));
    Ok(Token { text: reply.object.value["status"]["token"].str().to_owned(), renewal })
}
