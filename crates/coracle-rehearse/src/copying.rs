//! Reading a running cluster with nothing but `list`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_copy::Dump;
use coracle_explain::words::listed;
use coracle_explain::{Error, Progress, Resource, Source};
use coracle_object::resources::*;
use coracle_object::{GroupResource, Str, Value};
use futures_util::{StreamExt as _, stream};
use rustc_hash::FxHashSet;

/// A production server has other things to do.
const LISTS_AT_ONCE: usize = 2;
const MOST_SECOND_LOOKS: usize = 500;

/// These name other objects, and are listed before the rest. So what is made meanwhile is never named and missing.
static REFERRERS: [&GroupResource; 8] =
    [&PODS, &REPLICA_SETS, &DEPLOYMENTS, &STATEFUL_SETS, &DAEMON_SETS, &JOBS, &CRON_JOBS, &PVCS];

struct Copying<'a> {
    source: &'a Source,
    progress: Cell<Progress>,
    report: &'a dyn Fn(Progress),
}

/// All that is cluster-scoped, and the objects of these namespaces, or with none of all. Secrets have their values.
pub async fn copy(source: &Source, namespaces: &[String], report: &dyn Fn(Progress)) -> Result<Dump, Error> {
    let stage = |resource: &Resource| REFERRERS.iter().position(|it| **it == resource.name).unwrap_or(REFERRERS.len());
    let mut resources: Vec<_> = source.catalog.stored().collect();
    resources.sort_by_key(|resource| stage(resource));
    let progress = Cell::new(Progress { kinds: resources.len(), kinds_done: 0, objects: 0 });
    let (copying, mut dump) = (Copying { source, progress, report }, Dump::default());
    let mut gaps = BTreeMap::<String, Vec<String>>::new();
    source.catalog.failed.iter().for_each(|gap| gaps.entry(gap.problem.clone()).or_default().push(gap.what.clone()));

    for resources in resources.chunk_by(|one, next| stage(one) == stage(next)) {
        let list = async |resource: &Arc<Resource>| (resource.clone(), copying.lists(resource, namespaces).await);
        let mut lists = stream::iter(resources.iter().copied()).map(list).buffered(LISTS_AT_ONCE);
        while let Some((resource, lists)) = lists.next().await {
            let at_home = lists.iter().find(|(_, list)| list.is_ok()).map(|(home, _)| format!(" outside {home}"));
            for (namespace, list) in lists {
                let (name, kind) = (&resource.name, &resource.kind);
                match list {
                    Ok(objects) => dump.add_list((&name.group, kind, &name.resource), &namespace, objects),
                    Err(error) if error.is_fatal() => return Err(error),
                    Err(error) if namespace.is_empty() => {
                        gaps.entry(error.brief())
                            .or_default()
                            .push(format!("{name}{}", at_home.as_deref().unwrap_or("")));
                    }
                    Err(error) => gaps.entry(error.brief()).or_default().push(format!("{name} in {namespace}")),
                }
            }
            copying.advance(1, 0);
        }
    }
    check(&dump, namespaces)?;
    look_again_for_owners(source, &mut dump).await?;
    dump.left_out
        .extend((!namespaces.is_empty()).then(|| format!("the objects of all namespaces but {}", listed(namespaces))));
    dump.left_out
        .extend(gaps.into_iter().map(|(why, what)| format!("{}, which could not be listed: {why}", listed(what))));
    Ok(dump)
}

impl Copying<'_> {
    /// Each with its namespace, which is empty for all.
    async fn lists(&self, resource: &Resource, namespaces: &[String]) -> Vec<(String, Result<Vec<Value>, Error>)> {
        let list = async |namespace: &str| {
            let objects = self.source.list_whole(resource, (namespace, ""), |count| self.advance(0, count)).await;
            (namespace.to_owned(), objects)
        };
        if resource.namespaced && !namespaces.is_empty() {
            return stream::iter(namespaces).then(|namespace| list(namespace)).collect().await;
        }
        let mut lists = vec![list("").await];
        // Whoever may not list a kind everywhere may still list it at home.
        if resource.namespaced && lists[0].1.as_ref().is_err_and(|error| error.code() == Some(403)) {
            lists.extend(Some(list(self.source.client.default_namespace()).await).filter(|(_, list)| list.is_ok()));
        }
        lists
    }

    fn advance(&self, kinds: usize, objects: usize) {
        self.progress.update(|it| Progress { kinds_done: it.kinds_done + kinds, objects: it.objects + objects, ..it });
        (self.report)(self.progress.get());
    }
}

fn check(dump: &Dump, namespaces: &[String]) -> Result<(), Error> {
    if dump.objects().is_empty() {
        return Err(Error::Unfit(
            "nothing could be listed; choose a namespace in which you may list objects, with -n".into(),
        ));
    }
    let known: Vec<_> =
        dump.objects().iter().filter(|it| it["kind"] == "Namespace").map(|it| it.meta().name()).collect();
    match namespaces.iter().find(|name| !known.is_empty() && !known.contains(&name.as_str())) {
        Some(name) => {
            Err(Error::Unfit(format!("there is no namespace {name}; choose another with -n, or leave -n out")))
        }
        None => Ok(()),
    }
}

/// An owner may be younger than the list of its kind.
async fn look_again_for_owners(source: &Source, dump: &mut Dump) -> Result<(), Error> {
    let uids: FxHashSet<_> = dump.objects().iter().map(|object| object.meta().uid()).collect();
    let mut sought = BTreeMap::new();
    for meta in dump.objects().iter().map(Value::meta) {
        for owner in meta.owners().filter(|owner| !uids.contains(owner.uid()) && !owner.name().is_empty()) {
            let resource = source.catalog.of_kind(owner.api_version(), owner.kind());
            let place = resource.map(|resource| (resource, Str::from(meta.namespace()), Str::from(owner.name())));
            sought.extend(place.map(|place| (Str::from(owner.uid()), place)));
        }
    }
    for (uid, (resource, namespace, name)) in sought.into_iter().take(MOST_SECOND_LOOKS) {
        match source.list_whole(resource, (&namespace, &name), drop).await {
            Ok(namesakes) => match namesakes.into_iter().find(|object| object.meta().uid() == uid) {
                Some(owner) => dump.add(owner),
                None => drop(dump.gone_owners.insert(uid)),
            },
            Err(error) if error.is_fatal() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(())
}
