//! The Pods behind a Service, as both its Endpoints and its EndpointSlices describe them.

use std::net::IpAddr;

use coracle_object::time::Timestamp;
use coracle_object::{Key, Map, Value, conditions, value};
use rustc_hash::FxHashMap;

use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Plan, Queue};
use crate::pod::{Pod, is_sidecar};
use coracle_object::resources::{PODS, SERVICES};

pub const TRIGGER_TIME: &str = "endpoints.kubernetes.io/last-change-trigger-time";
const HEADLESS: &str = "service.kubernetes.io/headless";
/// To publish a Pod costs far more than to read it, and a change to one has the server write them all. So a Service
/// with about a hundred Pods already rests between its plans, and publishes the changes of that time together.
const READS_PER_BACKEND: u64 = 10;
/// Keeps the rest well under the second that `settle` looks ahead.
const MOST_READS: u64 = 100_000;

/// For each Service, when the earliest change that is not yet published was made.
#[derive(Default)]
pub struct Triggers(FxHashMap<Key, Timestamp>);

impl Triggers {
    /// Names the Services that a change to a Service or a Pod concerns.
    pub fn observe(&mut self, change: &Change, cluster: &Cluster, queue: &mut Queue) {
        const PUBLISHED: &[&str] =
            &["metadata.labels", "metadata.deletionTimestamp", "spec.nodeName", "status.podIPs", "status.phase"];
        if change.is(&SERVICES) {
            self.wake(change.item, change.old.is_none().then(|| change.item.meta().created()), queue);
        } else if change.is(&PODS) && change.states().any(|pod| pod.at("status.podIPs").is_set()) {
            let flipped =
                change.old.zip(change.new).is_none_or(|(old, new)| Pod(old).is_ready() != Pod(new).is_ready());
            if flipped || change.touches(PUBLISHED) {
                let ready = change.new.filter(|_| flipped).map(|pod| conditions::find(&pod["status"], "Ready"));
                let since = ready.and_then(|ready| ready["lastTransitionTime"].time());
                let services = change.states().flat_map(|pod| cluster.selecting(&SERVICES, pod));
                services.for_each(|service| self.wake(service, since, queue));
            }
        }
    }

    fn wake(&mut self, service: &Item, since: Option<Timestamp>, queue: &mut Queue) {
        queue.add(&service.key);
        if let Some(since) = since {
            self.0.entry(service.key.clone()).or_insert(since);
        }
    }

    pub fn take(&mut self, service: &Key) -> Option<Timestamp> {
        self.0.remove(service)
    }
}

/// The Pods that have an address and have not finished, or `None` if the Service's endpoints are not ours to keep.
pub fn of<'a>(service: &'a Item, cluster: &'a Cluster, plan: &mut Plan) -> Option<Vec<Backend<'a>>> {
    let selector = service.selector().filter(|_| service["spec"]["type"] != "ExternalName")?;
    let pods = cluster.select(&PODS, service.namespace(), selector);
    let pods = pods.filter(|pod| !Pod(pod).is_finished() && pod.at("status.podIPs").is_set());
    let backends: Vec<_> = pods.map(|pod| Backend { pod, service }).collect();
    plan.weigh((READS_PER_BACKEND * backends.len() as u64).min(MOST_READS));
    Some(backends)
}

/// The Service's labels, with the one that marks it as headless.
pub fn labels(service: &Item) -> Map {
    let mut labels = service["metadata"]["labels"].clone();
    labels.set(HEADLESS, matches!(service["spec"]["clusterIP"].str(), "" | "None").then_some(""));
    labels.map().clone()
}

pub fn publishes_all(service: &Item) -> bool {
    service["spec"]["publishNotReadyAddresses"].bool()
}

/// `IPv4` or `IPv6`, and the canonical spelling.
pub fn classify(address: &str) -> Option<(&'static str, String)> {
    let address = address.parse::<IpAddr>().ok()?.to_canonical();
    Some((if address.is_ipv4() { "IPv4" } else { "IPv6" }, address.to_string()))
}

#[derive(Clone, Copy)]
pub struct Backend<'a> {
    pub pod: &'a Item,
    service: &'a Item,
}

impl<'a> Backend<'a> {
    pub fn address(self, family: &str) -> Option<String> {
        let mut addresses = self.pod.at("status.podIPs").items().iter().filter_map(|it| classify(it["ip"].str()));
        addresses.find(|(own, _)| *own == family).map(|(_, address)| address)
    }

    pub fn hostname(self) -> Option<&'a str> {
        let spec = &self.pod["spec"];
        spec["hostname"].as_str().filter(|_| spec["subdomain"] == self.service.name())
    }

    pub fn reference(self) -> Value {
        value!({ "kind": "Pod", "namespace": self.pod.namespace(), "name": self.pod.name(), "uid": &self.pod.uid })
    }

    /// For each port of the Service, the Pod's number for it, if the Pod has a port of the name.
    pub fn port_numbers(self) -> Vec<Option<i64>> {
        let pod = Pod(self.pod);
        let number = |port: &Value| {
            port["targetPort"].as_int().or_else(|| {
                let containers =
                    pod.containers().iter().chain(pod.init_containers().iter().filter(|it| is_sidecar(it)));
                let mut own = containers.flat_map(|container| container["ports"].items());
                let own = own.find(|own| own["name"] == port["targetPort"] && own["protocol"] == port["protocol"])?;
                own["containerPort"].as_int()
            })
        };
        self.service["spec"]["ports"].items().iter().map(number).collect()
    }
}

/// The `EndpointPort`s for [`Backend::port_numbers`].
pub fn ports(service: &Item, numbers: &[Option<i64>]) -> Vec<Value> {
    let port = |(port, number): (&Value, &Option<i64>)| {
        let (name, protocol, application) = (&port["name"], &port["protocol"], &port["appProtocol"]);
        number.map(|number| value!({ "name": name, "port": number, "protocol": protocol, "appProtocol": application }))
    };
    service["spec"]["ports"].items().iter().zip(numbers).filter_map(port).collect()
}
