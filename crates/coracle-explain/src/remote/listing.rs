//! Reads objects, with no more of each than is needed.

use std::sync::Arc;

use coracle_object::resources::*;
use coracle_object::{GroupResource, Str, Value};

use super::requests::{Error, JSON, read, unless_missing, with_query};
use super::{Detail, Source};
use crate::references::{BINDINGS, INGRESSES};
use crate::why::webhooks::CONFIGURATIONS;
use crate::{Object, Resource, dependents};

const PAGE: &str = "500";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json";

pub struct Listing {
    pub objects: Vec<Object>,
    /// Where a watch goes on from.
    pub resource_version: Str,
}

impl Detail {
    pub(super) fn reads_whole(self, resource: &GroupResource) -> bool {
        let analysed = [&PVCS, &PVS, &NAMESPACES, &NODES, &CRON_JOBS, &API_SERVICES, &SERVICE_CIDRS, &IP_ADDRESSES];
        let referring = [&SERVICES, &INGRESSES, &HPAS].into_iter().chain(&BINDINGS).chain(&CONFIGURATIONS);
        let of_storage = [&STORAGE_CLASSES, &CSI_DRIVERS, &CSI_NODES];
        match self {
            Detail::Least => {
                dependents::resources().chain(analysed).chain(referring).chain(of_storage).any(|it| it == resource)
            }
            Detail::Status => ![&SECRETS, &CONFIG_MAPS, &CRDS, &EVENTS].contains(&resource),
            Detail::Metadata => false,
        }
    }

    /// The `Accept` header for one object, or for a watch.
    pub fn accept(self, resource: &GroupResource) -> &'static str {
        if self.reads_whole(resource) { JSON } else { METADATA }
    }
}

impl Source {
    /// The whole object, as the server has it: a Secret comes with its values.
    pub async fn get_whole(&self, resource: &Resource, namespace: &str, name: &str) -> Result<Option<Value>, Error> {
        unless_missing(read(&self.client, &resource.path(namespace, name), JSON).await)
    }

    /// An object with its status, as the model keeps it. A Secret's values are not even fetched.
    pub async fn get(&self, resource: &Arc<Resource>, namespace: &str, name: &str) -> Result<Option<Object>, Error> {
        let accept = if resource.name == SECRETS { METADATA } else { JSON };
        let found = unless_missing(read(&self.client, &resource.path(namespace, name), accept).await)?;
        Ok(found.map(|value| Object::new(resource, value)))
    }

    /// A resource's objects in one namespace, or with an empty one in all.
    pub async fn list(&self, resource: &Arc<Resource>, namespace: &str, detail: Detail) -> Result<Listing, Error> {
        self.list_selected(resource, namespace, detail, "").await
    }

    /// The objects with one name, in whichever namespaces.
    pub(super) async fn namesakes(&self, resource: &Arc<Resource>, name: &str) -> Result<Vec<Object>, Error> {
        let listing = self.list_selected(resource, "", Detail::Status, &by_name(name)).await?;
        Ok(listing.objects.into_iter().filter(|object| object.name() == name).collect())
    }

    /// A resource's objects as the server has them, Secrets with their values. An empty namespace or name is any.
    /// `on_page` is told how many have come.
    pub async fn list_whole(
        &self,
        resource: &Resource,
        (namespace, name): (&str, &str),
        on_page: impl Fn(usize),
    ) -> Result<Vec<Value>, Error> {
        let fields = if name.is_empty() { String::new() } else { by_name(name) };
        let mut previous = Value::Null;
        let keep = |item: &Value| {
            let mut object = item.clone();
            object.set("apiVersion", &resource.api_version);
            object.set("kind", &resource.kind);
            object.share_with(&previous);
            previous = object.clone();
            object
        };
        Ok(self.pages(&resource.path(namespace, ""), JSON, &fields, keep, on_page).await?.0)
    }

    async fn list_selected(
        &self,
        resource: &Arc<Resource>,
        namespace: &str,
        detail: Detail,
        fields: &str,
    ) -> Result<Listing, Error> {
        let accept = if detail.reads_whole(&resource.name) { JSON } else { METADATA_LIST };
        let keep = |item: &Value| Object::new(resource, item.clone());
        let (objects, resource_version) = self.pages(&resource.path(namespace, ""), accept, fields, keep, drop).await?;
        Ok(Listing { objects, resource_version })
    }

    /// What `keep` makes of each item, and the list's resourceVersion.
    async fn pages<T>(
        &self,
        path: &str,
        accept: &str,
        fields: &str,
        mut keep: impl FnMut(&Value) -> T,
        on_page: impl Fn(usize),
    ) -> Result<(Vec<T>, Str), Error> {
        let (mut kept, mut next, mut limit) = (Vec::new(), Str::new(), PAGE);
        loop {
            let query = [("limit", limit), ("continue", &next), ("fieldSelector", fields)];
            let page = match read(&self.client, &with_query(path, &query), accept).await {
                // The list's revision has been compacted away, and only a list in one piece is safe from that.
                Err(error) if error.code() == Some(410) && !next.is_empty() => {
                    (kept, next, limit) = (Vec::new(), Str::new(), "");
                    continue;
                }
                page => page?,
            };
            kept.extend(page["items"].items().iter().map(&mut keep));
            on_page(page["items"].items().len());
            next = page["metadata"]["continue"].to_str();
            if next.is_empty() {
                return Ok((kept, page.meta().resource_version().into()));
            }
        }
    }
}

fn by_name(name: &str) -> String {
    format!("metadata.name={}", name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\="))
}
