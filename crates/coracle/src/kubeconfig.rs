//! The administrator's kubeconfig.

mod file;

use coracle_auth::Credentials;
use coracle_object::text::to_base64;
use coracle_object::{Value, json, value};

pub(crate) use self::file::KubeconfigFile;

const CLUSTER: &str = "coracle";
const USER: &str = "coracle-admin";

/// It names a namespace, or a client in a Pod would use that Pod's.
pub(crate) fn new(url: &str, authority_pem: &str, administrator: &Credentials) -> Value {
    value!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": CLUSTER,
        "contexts": [{ "name": CLUSTER, "context": { "cluster": CLUSTER, "user": USER, "namespace": "default" } }],
        "clusters": [{ "name": CLUSTER, "cluster": { "server": url, "certificate-authority-data": to_base64(authority_pem) } }],
        "users": [{ "name": USER, "user": {
            "client-certificate-data": to_base64(&administrator.certificate),
            "client-key-data": to_base64(&administrator.key),
        } }],
    })
}

pub(crate) fn text(config: &Value) -> String {
    format!("{}\n", String::from_utf8_lossy(&json::to_pretty_vec(config)))
}
