//! Webhooks, served in process on loopback since the recorded suite has no way to serve one, and what a
//! CustomResourceDefinition does here that upstream cannot show.

mod auditing;
mod calling;
mod conversion;
mod definitions;
mod deleting;
mod mutating;
mod outliving;
mod retrying;
mod server;
#[path = "../shared/mod.rs"]
mod shared;
mod status_text;
mod validating;

use coracle::{Builder, Cluster};
use coracle_object::text::to_base64;
use coracle_object::{Value, value};
use coracle_parity::{Client, Reply, Request};
use tokio::runtime::Runtime;

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// A cluster without controllers, so that a webhook hears only what the test sends.
struct Lab {
    client: Client,
    _cluster: Cluster,
    _runtime: Runtime,
}

impl Lab {
    fn new() -> Lab {
        Lab::of(Cluster::builder())
    }

    fn of(builder: Builder) -> Lab {
        let (client, _cluster, _runtime) = shared::start(builder.nodes(0).controllers("none"));
        Lab { client, _cluster, _runtime }
    }

    fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        self.client.send(&Request::new(method, path).json(&body)).unwrap()
    }

    /// Replaces the webhooks of one phase, `mutating` or `validating`.
    fn configure(&self, phase: &str, webhooks: impl IntoIterator<Item = Value>) {
        let path = format!("/apis/admissionregistration.k8s.io/v1/{phase}webhookconfigurations");
        self.send("DELETE", &format!("{path}/test"), value!({}));
        let configuration =
            value!({ "metadata": { "name": "test" }, "webhooks": webhooks.into_iter().collect::<Value>() });
        self.client.expect(&Request::new("POST", path).json(&configuration)).unwrap();
    }

    /// Creates a ConfigMap with these labels.
    fn create(&self, labels: Value) -> Reply {
        self.send("POST", CONFIG_MAPS, value!({ "metadata": { "generateName": "c-", "labels": labels } }))
    }

    fn refusal(&self) -> String {
        self.create(value!({})).body["message"].str().into()
    }
}

/// A webhook for every write of a ConfigMap, unless `overrides` says otherwise.
fn hook(name: &str, client_config: Value, overrides: Value) -> Value {
    let mut webhook = value!({
        "name": format!("{name}.example.com"),
        "clientConfig": client_config,
        "rules": [rule("", "v1", "configmaps")],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    overrides.map().iter().for_each(|(key, value)| webhook.set(key, value));
    webhook
}

fn rule(group: &str, version: &str, resource: &str) -> Value {
    value!({ "apiGroups": [group], "apiVersions": [version], "operations": ["*"], "resources": [resource] })
}

fn allow() -> Value {
    value!({ "allowed": true })
}

fn patching(operations: Value) -> Value {
    value!({ "allowed": true, "patchType": "JSONPatch", "patch": to_base64(operations.to_string()) })
}
