//! Asks a cluster what it serves: in two requests where it can aggregate the answer, and otherwise group by group.

use coracle_object::{GroupResource, Original, Str, Value, join_api_version, split_api_version};
use futures_util::future::join3;
use futures_util::{StreamExt as _, stream};

use super::CONCURRENT_REQUESTS;
use super::requests::{Error, JSON, read};
use crate::{Catalog, Gap, Resource};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList, application/json";

/// An `apiVersion`, with its resources unless they are yet to be asked for.
type Api = (Str, Option<Vec<Resource>>);

pub(super) async fn discover(client: &kube::Client) -> Result<Catalog, Error> {
    let (core, groups, version) =
        join3(read(client, "/api", AGGREGATED), read(client, "/apis", AGGREGATED), read(client, "/version", JSON))
            .await;
    let apis: Vec<Api> = apis(&core?).into_iter().chain(apis(&groups?)).collect();
    let completed = stream::iter(apis).map(|api| complete(client, api)).buffered(CONCURRENT_REQUESTS);
    let (mut resources, mut failed) = (Vec::new(), Vec::new());
    for (api_version, outcome) in completed.collect::<Vec<_>>().await {
        match outcome {
            Ok(served) => resources.extend(served),
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => failed.push(Gap { what: api_version.to_string(), problem: error.brief() }),
        }
    }
    let version = version.unwrap_or_default();
    let mut catalog = Catalog::new(resources);
    catalog.failed = failed;
    catalog.minor = version["minor"].str().trim_end_matches('+').parse().ok();
    catalog.is_coracle = version["gitVersion"].str().ends_with("+coracle");
    if catalog.is_coracle
        && let Ok(record) = read(client, "/coracle/v1/original", JSON).await
    {
        catalog.original = Original::from_value(&record).ok();
    }
    Ok(catalog)
}

/// In the order of preference, from whichever form the server answered in.
fn apis(document: &Value) -> Vec<Api> {
    let mut apis: Vec<Api> = document["versions"].strings().map(|version| (version.into(), None)).collect();
    for group in document["groups"].items() {
        let mut versions: Vec<_> = group["versions"].items().iter().map(|it| &it["groupVersion"]).collect();
        versions.sort_by_key(|&version| *version != group["preferredVersion"]["groupVersion"]);
        apis.extend(versions.into_iter().map(|version| (version.to_str(), None)));
    }
    for group in document["items"].items() {
        apis.extend(group["versions"].items().iter().map(|version| {
            let api_version = join_api_version(group.meta().name(), version["version"].str());
            let resources =
                version["resources"].items().iter().filter(|it| !it["responseKind"]["kind"].is_zero()).map(|it| {
                    let names = [&it["resource"], &it["singularResource"], &it["responseKind"]["kind"]];
                    resource(&api_version, it, names, it["scope"] == "Namespaced")
                });
            // Asking a stale API itself gives the reason.
            let resources = (version["freshness"] != "Stale").then(|| resources.collect());
            (api_version, resources)
        }));
    }
    apis
}

async fn complete(client: &kube::Client, (api_version, known): Api) -> (Str, Result<Vec<Resource>, Error>) {
    if let Some(resources) = known {
        return (api_version, Ok(resources));
    }
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let resources = read(client, &format!("/{root}/{api_version}"), JSON).await.map(|list| {
        let whole = list["resources"].items().iter().filter(|it| !it["name"].str().contains('/'));
        whole
            .map(|it| {
                resource(&api_version, it, [&it["name"], &it["singularName"], &it["kind"]], it["namespaced"].bool())
            })
            .collect()
    });
    (api_version, resources)
}

fn resource(api_version: &str, entry: &Value, [plural, singular, kind]: [&Value; 3], namespaced: bool) -> Resource {
    Resource {
        name: GroupResource::new(split_api_version(api_version).0, plural.str()),
        api_version: api_version.into(),
        kind: kind.to_str(),
        singular: singular.to_str(),
        short_names: entry["shortNames"].strings().map(Str::from).collect(),
        namespaced,
        verbs: entry["verbs"].strings().map(Str::from).collect(),
    }
}
