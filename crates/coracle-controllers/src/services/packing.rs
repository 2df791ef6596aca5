//! Spreads endpoints over EndpointSlices, and rewrites as few of the existing ones as it can.

use std::collections::BTreeMap;

use coracle_object::selector::Selector;
use coracle_object::time::Timestamp;
use coracle_object::well_known::{SERVICE_NAME, SLICE_MANAGER};
use coracle_object::{Key, Map, Str, Value, value};
use coracle_ownership::controller_reference;

use super::backends::TRIGGER_TIME;
use super::subsets::rank_in_slice;
use crate::cluster::{Change, Cluster, Item};
use crate::engine::Action;
use coracle_object::resources::ENDPOINT_SLICES;

/// The endpoints that can share a slice.
pub struct Group {
    family: Str,
    ports: Value,
    /// By address and target.
    endpoints: BTreeMap<[Str; 2], Value>,
}

impl Group {
    pub fn new(family: &str, mut ports: Vec<Value>) -> Group {
        ports.sort_by_cached_key(rank_in_slice);
        let mut ports = Value::from(ports);
        ports.edit_items(|port| port.set_default("name", ""));
        Group { family: family.into(), ports, endpoints: BTreeMap::new() }
    }

    pub fn add(&mut self, endpoint: Value) {
        self.endpoints.insert(identity(&endpoint), endpoint);
    }

    pub fn endpoints_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.endpoints.values_mut()
    }

    pub fn is_empty(&self) -> bool {
        self.endpoints.is_empty()
    }
}

fn identity(endpoint: &Value) -> [Str; 2] {
    [endpoint["addresses"][0].to_str(), endpoint["targetRef"]["name"].to_str()]
}

fn shape(family: &str, ports: &Value) -> Vec<String> {
    let mut parts: Vec<_> = ports.items().iter().map(Value::to_string).chain([family.to_owned()]).collect();
    parts.sort_unstable();
    parts
}

/// The controller that a slice's label names.
#[derive(Clone, Copy)]
pub struct Manager(pub &'static str);

impl Manager {
    /// The Services whose slices, of those that this manager keeps, have changed.
    pub fn concerned<'a>(self, change: &Change<'a>) -> impl Iterator<Item = Key> + use<'a> {
        let is_ours =
            move |it: &&Item| it.resource == ENDPOINT_SLICES && it.meta().label(SLICE_MANAGER) == Some(self.0);
        change.states().filter(is_ours).filter_map(|slice| Some(slice.sibling(slice.meta().label(SERVICE_NAME)?)))
    }

    pub fn label(self, mut labels: Map, service: &Key) -> Map {
        labels.insert(SERVICE_NAME, service.name());
        labels.insert(SLICE_MANAGER, self.0);
        labels
    }

    pub fn slices(self, service: &Key, cluster: &Cluster) -> Vec<Item> {
        let selector = Selector::from_map(&self.label(Map::new(), service));
        cluster
            .select(&ENDPOINT_SLICES, service.namespace(), &selector)
            .filter(|it| !it.is_terminating())
            .cloned()
            .collect()
    }
}

/// What all slices of one Service have in common.
pub struct Packing<'a> {
    pub owner: &'a Item,
    pub labels: Map,
    /// `None` leaves a slice's annotations as they are.
    pub annotations: Option<Map>,
    pub since: Option<Timestamp>,
    pub most: usize,
}

/// A slice as it is to be.
struct Draft<'a> {
    stored: Option<&'a Item>,
    endpoints: Vec<Value>,
}

impl Packing<'_> {
    /// A group without endpoints gets one empty slice.
    pub fn actions(&self, groups: impl IntoIterator<Item = Group>, stored: &[Item]) -> Vec<Action> {
        let is_owned = |slice: &&Item| slice.meta().controller().is_some_and(|owner| owner.uid() == self.owner.uid);
        let mut by_shape = BTreeMap::<_, Vec<_>>::new();
        for slice in stored.iter().filter(is_owned) {
            by_shape.entry(shape(slice["addressType"].str(), &slice["ports"])).or_default().push(slice);
        }
        let (mut spare, mut drafted, mut actions) = (Vec::new(), Vec::new(), Vec::new());
        for mut group in groups {
            let slices = by_shape.remove(&shape(&group.family, &group.ports)).unwrap_or_default();
            drafted.push((self.draft(&mut group, slices, &mut spare), group));
        }
        spare.extend(by_shape.into_values().flatten());
        for (drafts, group) in drafted {
            for draft in drafts {
                let same_family = |slice: &&Item| slice["addressType"] == group.family.as_str();
                let stored =
                    draft.stored.or_else(|| spare.iter().rposition(same_family).map(|index| spare.remove(index)));
                actions.extend(self.write(&group, Draft { stored, ..draft }));
            }
        }
        actions.extend(spare.into_iter().chain(stored.iter().filter(|slice| !is_owned(slice))).map(Action::delete));
        actions
    }

    /// Endpoints stay in their slice. New ones go to the slices that change anyway, then together to the fullest one
    /// that has room, and then to new slices.
    fn draft<'a>(&self, group: &mut Group, slices: Vec<&'a Item>, spare: &mut Vec<&'a Item>) -> Vec<Draft<'a>> {
        let (mut drafts, unplaced) = (Vec::new(), &mut group.endpoints);
        for slice in slices {
            let kept = slice["endpoints"].items().iter().filter_map(|endpoint| unplaced.remove(&identity(endpoint)));
            match kept.collect::<Vec<_>>() {
                endpoints if endpoints.is_empty() => spare.push(slice),
                endpoints => drafts.push(Draft { stored: Some(slice), endpoints }),
            }
        }
        let mut unplaced = std::mem::take(unplaced).into_values();
        let changes =
            |draft: &&mut Draft| draft.stored.is_some_and(|slice| slice["endpoints"].items() != draft.endpoints);
        for draft in drafts.iter_mut().filter(changes) {
            draft.endpoints.extend(unplaced.by_ref().take(self.most.saturating_sub(draft.endpoints.len())));
        }
        while unplaced.len() > 0 || drafts.is_empty() {
            let roomy = drafts.iter_mut().filter(|draft| draft.endpoints.len() + unplaced.len() <= self.most);
            match roomy.max_by_key(|draft| draft.endpoints.len()) {
                Some(draft) => draft.endpoints.extend(unplaced.by_ref()),
                None => drafts.push(Draft { stored: None, endpoints: unplaced.by_ref().take(self.most).collect() }),
            }
        }
        drafts
    }

    fn write(&self, group: &Group, Draft { stored, endpoints }: Draft) -> Option<Action> {
        let mut slice = stored.map_or_else(|| self.blank(group), |stored| stored.value.clone());
        for (name, items) in [("ports", group.ports.clone()), ("endpoints", endpoints.into())] {
            if slice[name].items() != items.items() {
                slice.set(name, items);
            }
        }
        slice["metadata"].set("labels", self.labels.clone());
        if let Some(annotations) = &self.annotations {
            slice["metadata"].set("annotations", (!annotations.is_empty()).then(|| annotations.clone()));
        }
        if stored.is_some_and(|stored| stored.value == slice) {
            return None;
        }
        slice["metadata"]["annotations"].set(TRIGGER_TIME, self.since);
        match stored {
            Some(stored) => Some(Action::update(stored, slice)),
            None => (!self.owner.is_terminating()).then(|| Action::create(&ENDPOINT_SLICES, slice)),
        }
    }

    fn blank(&self, group: &Group) -> Value {
        value!({
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {
                "generateName": format!("{}-", self.owner.name()),
                "namespace": self.owner.namespace(),
                "ownerReferences": [controller_reference(self.owner)],
            },
            "addressType": &group.family,
        })
    }
}
