//! The further questions that faults raise, after a scan.

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::pods::all_containers;
use coracle_object::resources::{CONFIG_MAPS, EVENTS, SECRETS};
use coracle_object::text::to_base64;
use coracle_object::{Map, Str, Value, value};
use futures_util::{StreamExt as _, stream};

use super::requests::{JSON, read, unless_missing, with_query};
use super::{CONCURRENT_REQUESTS, Detail, Error, Record, Source};
use crate::faults::{Fault, faults, services};
use crate::model::Lack;
use crate::references::{CLUSTER_ROLES, ROLES, pod_of, sources_of_variables};
use crate::words::sampled;
use crate::{Model, Object, Part, Problem, references};

/// How many missing objects get a second look.
const MOST_SECOND_LOOKS: usize = 500;

/// The keys that are needed of an object. `None` is all that it has.
type Needed = Option<BTreeSet<Str>>;

impl Source {
    /// Learns what it takes to tell the faults of these objects.
    pub(super) async fn inquire(&self, model: &mut Model, subjects: &[Object]) -> Result<(), Error> {
        self.load_webhook_services(model).await?;
        self.read_keys(model, subjects).await?;
        let found = |it: &Object| {
            faults(model, it).into_iter().map(|fault| (Str::from(it.namespace()), fault)).collect::<Vec<_>>()
        };
        let found: Vec<(Str, Fault)> = subjects.iter().flat_map(found).collect();

        let lacks: BTreeSet<_> = found.iter().filter_map(|(_, fault)| Some(fault.missing.as_ref()?.lack())).collect();
        self.look_again(model, &lacks).await;
        self.ask_for_makers(model, &lacks).await?;
        let unmatched = found.into_iter().filter(|(_, fault)| fault.problem == Problem::UnmatchedSelector);
        self.read_pod_sources(model, unmatched.map(|(namespace, _)| namespace).collect()).await
    }

    async fn read_keys(&self, model: &mut Model, subjects: &[Object]) -> Result<(), Error> {
        let needs = needed_keys(model, subjects);
        let ask = |(object, needed): (Object, Needed)| async move { (self.keys_of(&object, needed).await, object) };
        let answers: Vec<_> = stream::iter(needs).map(ask).buffered(CONCURRENT_REQUESTS).collect().await;
        let mut unread = Vec::new();
        for (answer, object) in answers {
            match answer {
                Ok(keys) => model.facts.keys.extend(keys.map(|keys| (object.uid().into(), keys))),
                Err(error) if error.is_fatal() => return Err(error),
                Err(_) => unread.push(object.id()),
            }
        }
        if !unread.is_empty() {
            model.facts.warnings.push(format!("could not get {}, so their keys were not checked", sampled(unread)));
        }
        Ok(())
    }

    /// No API lists a Secret's keys. Its values are fetched only if its managed fields do not show all that are
    /// needed, and are dropped at once.
    async fn keys_of(&self, object: &Object, needed: Needed) -> Result<Option<Value>, Error> {
        let (path, is_secret) = (object.id().path(), object.is(&SECRETS));
        let stand_in = if is_secret { to_base64("value") } else { "value".to_owned() };
        if let Some(needed) = needed {
            let metadata = read(&self.client, &path, Detail::Metadata.accept(&object.resource.name)).await;
            let Some(metadata) = unless_missing(metadata)? else { return Ok(None) };
            let managers = metadata.at("metadata.managedFields").items();
            let is_managed =
                |key: &Str| managers.iter().any(|it| it["fieldsV1"]["f:data"].get(&format!("f:{key}")).is_some());
            if needed.iter().all(is_managed) {
                return Ok(Some(
                    value!({ "data": needed.into_iter().map(|key| (key, stand_in.as_str())).collect::<Map>() }),
                ));
            }
        }
        let Some(whole) = unless_missing(read(&self.client, &path, JSON).await)? else { return Ok(None) };
        let masked = |field: &str| -> Map {
            let entries = whole[field].map().iter();
            entries.map(|(key, value)| (key.clone(), if value.is_zero() { "" } else { stand_in.as_str() })).collect()
        };
        Ok(Some(value!({ "data": masked("data"), "binaryData": masked("binaryData") })))
    }

    /// Lists are not taken at one instant, so what seems to be missing may be younger than its kind's list.
    async fn look_again(&self, model: &mut Model, lacks: &BTreeSet<Lack>) {
        let absent =
            lacks.iter().filter(|(resource, namespace, name, _)| model.named(resource, namespace, name).is_none());
        let absent: Vec<Lack> = absent.take(MOST_SECOND_LOOKS).cloned().collect();
        let look = |(resource, namespace, name, _): Lack| async move {
            self.get(self.catalog.get(&resource)?, &namespace, &name).await.ok()?.filter(|it| it.name() == name)
        };
        let found: Vec<_> = stream::iter(absent).map(look).buffered(CONCURRENT_REQUESTS).collect().await;
        found.into_iter().flatten().for_each(|object| model.insert(object));
    }

    async fn ask_for_makers(&self, model: &mut Model, lacks: &BTreeSet<Lack>) -> Result<(), Error> {
        for lack in lacks.iter().filter(|(resource, ..)| [&SECRETS, &CONFIG_MAPS].contains(&resource)) {
            match self.maker(lack).await? {
                Record::Read(answer) if answer["maker"].is_set() => drop(model.facts.made.insert(lack.clone())),
                Record::Read(_) => {}
                Record::NotKept => break,
                Record::Forbidden => {
                    let warning = "what is missing may be taken as made: you may not get /coracle/v1/assumptions/maker";
                    model.facts.warnings.push(warning.into());
                    break;
                }
            }
        }
        Ok(())
    }

    /// The custom objects and the roles that may explain a selector which matches nothing.
    async fn read_pod_sources(&self, model: &mut Model, namespaces: BTreeSet<Str>) -> Result<(), Error> {
        if namespaces.is_empty() {
            return Ok(());
        }
        let custom = namespaces.iter().flat_map(|it| services::custom_objects(model, it));
        let roles = namespaces.iter().flat_map(|it| model.list(&ROLES, it)).chain(model.list(&CLUSTER_ROLES, ""));
        let uids = custom.chain(roles).map(|it| it.uid().into()).collect();
        self.refresh(model, uids, Detail::Status).await
    }

    /// The Warning Events of one namespace, or with an empty one of all.
    pub(super) async fn read_events(&self, model: &mut Model, namespace: &str) -> Result<(), Error> {
        let Some(resource) = self.catalog.get(&EVENTS) else { return Ok(()) };
        let path = with_query(&resource.path(namespace, ""), &[("fieldSelector", "type=Warning")]);
        let mut events = match read(&self.client, &path, JSON).await {
            Ok(list) => list["items"].items().to_vec(),
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => {
                model.miss(&EVENTS, error.brief());
                return Ok(());
            }
        };
        let times = ["series.lastObservedTime", "lastTimestamp", "eventTime", "metadata.creationTimestamp"];
        events.sort_by_key(|event| times.iter().find_map(|path| event.at(path).time()));
        for event in events {
            model.facts.events.entry(event.at("involvedObject.uid").to_str()).or_default().push(event);
        }
        Ok(())
    }
}

fn needed_keys(model: &Model, subjects: &[Object]) -> Vec<(Object, Needed)> {
    let mut needs: BTreeMap<&str, (Object, Needed)> = BTreeMap::new();
    for subject in subjects {
        let named = |resource, name: &str| model.named(resource, subject.namespace(), name);
        for reference in references(&model.catalog, subject) {
            if let Part::Key(needed) = reference.part
                && let Some(object) = named(needed.resource, &needed.name)
            {
                let (_, keys) = needs.entry(object.uid()).or_insert_with(|| (object.clone(), Some(BTreeSet::new())));
                keys.iter_mut().for_each(|keys| keys.extend(needed.key.clone()));
            }
        }
        // A `subPathExpr` may rest on any key that `envFrom` brings.
        let Some(pod) = pod_of(subject) else { continue };
        let has_expression = |it: &&Value| it["volumeMounts"].items().iter().any(|mount| mount["subPathExpr"].is_set());
        let sources = all_containers(&pod["spec"]).filter(has_expression).flat_map(sources_of_variables);
        let objects = sources.filter_map(|(resource, source)| named(resource, source["name"].str()));
        needs.extend(objects.map(|object| (object.uid(), (object.clone(), None))));
    }
    needs.into_values().collect()
}
