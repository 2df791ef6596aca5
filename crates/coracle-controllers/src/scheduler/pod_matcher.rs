//! The Pods that a rule speaks of.

use coracle_object::resources::{NAMESPACES, PODS};
use coracle_object::selector::Selector;
use coracle_object::{Str, Value};

use super::pod_info::PodInfo;
use crate::cluster::{Cluster, Item};

pub struct PodMatcher {
    pub selector: Selector,
    namespaces: Vec<Str>,
    more_namespaces: Option<Selector>,
}

fn selector(value: &Value) -> Selector {
    Selector::from_label_selector(value).unwrap_or_else(|_| Selector::nothing())
}

impl PodMatcher {
    /// Reads an affinity term or a spread constraint of a Pod in `namespace`. The API has merged its label keys.
    pub fn of(term: &Value, namespace: &str) -> PodMatcher {
        let more_namespaces = term.get("namespaceSelector").map(selector);
        let mut namespaces: Vec<Str> = term["namespaces"].strings().map(Str::from).collect();
        if namespaces.is_empty() && more_namespaces.is_none() {
            namespaces.push(namespace.into());
        }
        PodMatcher { selector: selector(&term["labelSelector"]), namespaces, more_namespaces }
    }

    pub fn sole_namespace(&self) -> Option<&str> {
        (self.namespaces.len() == 1 && self.more_namespaces.is_none()).then(|| self.namespaces[0].as_str())
    }

    pub fn reads_namespace_labels(&self) -> bool {
        self.more_namespaces.as_ref().is_some_and(|selector| !selector.selects_everything())
    }

    pub fn includes(&self, pod: &PodInfo, cluster: &Cluster) -> bool {
        self.selector.matches(&pod.labels) && self.covers(pod.key.namespace(), cluster)
    }

    fn covers(&self, namespace: &str, cluster: &Cluster) -> bool {
        let labels = || cluster.named(&NAMESPACES, namespace).map_or(Value::null(), |it| it).meta().labels();
        self.namespaces.iter().any(|own| own == namespace)
            || self.more_namespaces.as_ref().is_some_and(|selector| selector.matches(labels()))
    }

    /// Its Pods, whether they have a node or not.
    pub fn members<'a>(&'a self, cluster: &'a Cluster) -> Vec<&'a Item> {
        let mut namespaces: Vec<&str> = self.namespaces.iter().map(Str::as_str).collect();
        if self.more_namespaces.is_some() {
            namespaces.extend(cluster.all(&NAMESPACES).map(Item::name).filter(|name| self.covers(name, cluster)));
        }
        namespaces.sort_unstable();
        namespaces.dedup();
        namespaces.into_iter().flat_map(|namespace| cluster.select(&PODS, namespace, &self.selector)).collect()
    }
}
