//! Services and disruption budgets that fall short of ready Pods at any moment, found by playing the writes again.

use coracle_explain::words::count;
use coracle_object::resources::{PDBS, PODS, SERVICES};
use coracle_object::selector::Selector;
use coracle_object::{GroupResource, Value, conditions};
use rustc_hash::FxHashMap;

use crate::record::{Record, subject};
use crate::{Danger, Risk};

/// The ready Pods of one namespace by UID, and how many of them each Service and budget selects.
#[derive(Default)]
struct Namespace<'a> {
    ready: FxHashMap<&'a str, &'a Value>,
    gauges: Vec<Gauge<'a>>,
}

struct Gauge<'a> {
    resource: &'static GroupResource,
    before: &'a Value,
    /// `None` while the object is not there.
    selector: Option<Selector>,
    /// A Service has a gauge for each of its ports.
    port: &'a Value,
    first: usize,
    now: usize,
    least: usize,
}

fn is_serving(pod: &Value) -> bool {
    conditions::is_true(&pod["status"], "Ready") && !pod.meta().is_terminating()
}

fn selector_of(resource: &GroupResource, object: &Value) -> Option<Selector> {
    let selector = object["spec"].get("selector")?;
    if *resource == SERVICES {
        Some(Selector::from_map(selector.map()))
    } else {
        Selector::from_label_selector(selector).ok()
    }
}

impl Gauge<'_> {
    fn selects(&self, pod: &Value) -> bool {
        let has_port = |name: &str| {
            let containers = ["containers", "initContainers"].into_iter().flat_map(|list| pod["spec"][list].items());
            let mut ports = containers.flat_map(|container| container["ports"].items());
            ports.any(|own| own["name"] == name && own["protocol"] == self.port["protocol"])
        };
        self.selector.as_ref().is_some_and(|selector| selector.matches(pod.meta().labels()))
            && self.port["targetPort"].as_str().is_none_or(has_port)
    }

    fn set(&mut self, now: usize) {
        (self.now, self.least) = (now, self.least.min(now));
    }
}

pub(super) fn dangers(record: &Record) -> Vec<Danger> {
    let writes = record.writes.iter().filter(|write| [&PODS, &SERVICES, &PDBS].contains(&&write.change.resource));
    let mut namespaces: FxHashMap<_, _> =
        writes.clone().map(|it| (it.change.key.namespace(), Namespace::default())).collect();
    for pod in record.before.all(&PODS).filter(|pod| is_serving(pod)) {
        if let Some(namespace) = namespaces.get_mut(pod.meta().namespace()) {
            namespace.ready.insert(pod.meta().uid(), pod);
        }
    }
    for resource in [&SERVICES, &PDBS] {
        for before in record.before.all(resource) {
            let Some(Namespace { ready, gauges }) = namespaces.get_mut(before.meta().namespace()) else { continue };
            let ports = before["spec"]["ports"].items();
            for port in ports.iter().chain(ports.is_empty().then(Value::null)) {
                let selector = selector_of(resource, before);
                let gauge = Gauge { resource, before, selector, port, first: 0, now: 0, least: 0 };
                let first = ready.values().filter(|pod| gauge.selects(pod)).count();
                gauges.extend((first > 0).then_some(Gauge { first, now: first, least: first, ..gauge }));
            }
        }
    }

    for write in writes {
        let Some(Namespace { ready, gauges }) = namespaces.get_mut(write.change.key.namespace()) else { continue };
        let (object, new) = (subject(write), write.change.new.as_ref().map(|new| &new.value));
        if write.change.resource == PODS {
            let (old, new) = (ready.remove(object.meta().uid()), new.filter(|pod| is_serving(pod)));
            ready.extend(new.map(|pod| (pod.meta().uid(), pod)));
            for gauge in gauges.iter_mut().filter(|_| old.or(new).is_some()) {
                let [lost, gained] = [old, new].map(|pod| usize::from(pod.is_some_and(|pod| gauge.selects(pod))));
                gauge.set(gauge.now + gained - lost);
            }
        } else if write.change.resource == SERVICES {
            let is_its = |it: &&mut Gauge| *it.resource == SERVICES && it.before.meta().name() == object.meta().name();
            for gauge in gauges.iter_mut().filter(is_its) {
                let mut ports = object["spec"]["ports"].items().iter();
                let port = ports.find(|it| it["port"] == gauge.port["port"] || it["name"] == gauge.port["name"]);
                gauge.port = port.unwrap_or(Value::null());
                gauge.selector = new.and_then(|service| selector_of(&SERVICES, service));
                gauge.set(ready.values().filter(|pod| gauge.selects(pod)).count());
            }
        }
    }
    let of_objects =
        namespaces.values().flat_map(|it| it.gauges.chunk_by(|one, next| std::ptr::eq(one.before, next.before)));
    of_objects.filter_map(|ports| judge(ports.iter().min_by_key(|it| (it.now, it.least))?, record)).collect()
}

/// What the command removes is meant to serve nobody.
fn judge(gauge: &Gauge, record: &Record) -> Option<Danger> {
    let Gauge { resource, before, first, now, least, .. } = *gauge;
    let after = record.after.get(resource, before.meta().namespace(), before.meta().name());
    let after = after.filter(|it| !it.meta().is_terminating() && it["spec"]["selector"].is_set())?;
    if *resource == SERVICES {
        let words = if now == 0 { "is left with no ready endpoint" } else { "has no ready endpoint for a while" };
        return (least == 0).then(|| Risk::Outage.of(after, words));
    }
    let [earlier, later] = [before, after].map(|it| it["status"]["desiredHealthy"].int().unsigned_abs() as usize);
    let is_tightened_too_far = before["spec"] != after["spec"] && earlier < later && now < later;
    // A budget in per cent asks for less once its workload has been scaled down.
    let needed = if is_tightened_too_far { later } else { earlier.min(later) };
    let when = if now < needed { "is left with" } else { "is down to" };
    let words = format!("needs {}, and {when} {}", count(needed, "ready Pod"), if now < needed { now } else { least });
    (is_tightened_too_far || least < needed.min(first)).then(|| Risk::DisruptionBudget.of(after, words))
}
