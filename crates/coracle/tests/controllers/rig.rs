//! A cluster and a client for tests of the test controls.

use std::time::Duration;

use coracle::{Builder, Cluster, Fault, Settle};
use coracle_object::{Value, value, yaml};
use coracle_parity::{Client, Reply, Request, wait_until};
use tokio::runtime::Runtime;

pub const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
pub const HOUR: Duration = Duration::from_secs(3600);

pub struct Rig {
    pub client: Client,
    pub cluster: Cluster,
    pub runtime: Runtime,
}

impl Rig {
    pub fn of(builder: Builder) -> Rig {
        let (client, cluster, runtime) = crate::shared::start(builder);
        Rig { client, cluster, runtime }
    }

    /// Without nodes, and with these controllers only.
    pub fn running(controllers: &str) -> Rig {
        Rig::of(Cluster::builder().nodes(0).controllers(controllers))
    }

    pub fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        self.client.send(&Request::new(method, path).json(&body)).unwrap()
    }

    pub fn create(&self, path: &str, object: Value) -> Value {
        self.client.expect(&Request::new("POST", path).json(&object)).unwrap()
    }

    /// Applies each document of a YAML text, in `default` unless it names a namespace.
    pub fn apply(&self, text: &str) {
        for document in yaml::documents(text.as_bytes()).unwrap() {
            let object = document.value;
            let (api_version, kind) = (object["apiVersion"].str(), object["kind"].str());
            let base = if api_version == "v1" { "/api/v1".to_owned() } else { format!("/apis/{api_version}") };
            let is_it = |resource: &&Value| resource["kind"] == kind && !resource["name"].str().contains('/');
            let listed =
                crate::wait_for(&self.client, &base, |list| list["resources"].items().iter().any(|it| is_it(&it)));
            let resource = listed["resources"].items().iter().find(is_it).unwrap();
            let namespace = object.at("metadata.namespace").as_str().unwrap_or("default");
            let place = if resource["namespaced"].bool() { format!("/namespaces/{namespace}") } else { String::new() };
            let path = format!("{base}{place}/{}/{}?fieldManager=test", resource["name"].str(), object.meta().name());
            let request = Request::new("PATCH", path).json(&object);
            self.client.expect(&request.header("Content-Type", "application/apply-patch+yaml")).unwrap();
            self.settle();
        }
    }

    pub fn delete(&self, path: &str) {
        self.client.expect(&Request::new("DELETE", format!("{path}?propagationPolicy=Background"))).unwrap();
        self.settle();
    }

    pub fn phase(&self, pod: &str) -> String {
        self.get(&format!("{}/{pod}", crate::PODS)).body.at("status.phase").str().to_owned()
    }

    /// The kind and name of each.
    pub fn assumptions(&self) -> Vec<String> {
        self.cluster.assumptions().iter().map(|it| format!("{} {}", it.kind, it.name)).collect()
    }

    /// The messages of the Events with this reason.
    pub fn events(&self, reason: &str) -> Vec<String> {
        let events = self.get(&format!("/api/v1/events?fieldSelector=reason={reason}")).body;
        events["items"].items().iter().map(|event| event["message"].str().to_owned()).collect()
    }

    pub fn create_config_map(&self, name: &str) -> Reply {
        self.send("POST", CONFIG_MAPS, value!({ "metadata": { "name": name } }))
    }

    pub fn get(&self, path: &str) -> Reply {
        self.client.get(path).unwrap()
    }

    pub fn names(&self, path: &str) -> Vec<String> {
        self.get(path).body["items"].items().iter().map(|item| item.meta().name().to_owned()).collect()
    }

    pub fn settle(&self) {
        let briefly = Settle::new().quiet_time(Duration::ZERO).timeout(Duration::from_secs(120));
        self.runtime.block_on(self.cluster.settle_with(briefly)).unwrap();
    }

    pub fn advance(&self, by: Duration) {
        self.runtime.block_on(self.cluster.advance_clock(by)).unwrap();
    }

    pub fn add(&self, fault: Fault) {
        self.cluster.add_fault(fault).unwrap();
    }

    pub fn fired(&self) -> Vec<u64> {
        self.cluster.faults().iter().map(|fault| fault.fired).collect()
    }

    pub fn wait_until_fired(&self, counts: &[u64]) {
        assert!(wait_until(Duration::from_secs(60), || Ok(self.fired() == counts)).unwrap(), "{:?}", self.fired());
    }
}

pub fn pod_template(annotations: Value, restart_policy: &str) -> Value {
    value!({
        "metadata": { "labels": { "app": "web" }, "annotations": annotations },
        "spec": { "restartPolicy": restart_policy, "containers": [{ "name": "main", "image": "web:1" }] },
    })
}
