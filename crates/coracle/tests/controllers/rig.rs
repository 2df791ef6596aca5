//! A cluster and a client for tests of the test controls.

use std::time::Duration;

use coracle::{Builder, Cluster, Fault, Settle};
use coracle_object::{Value, value};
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
