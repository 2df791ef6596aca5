//! One resource in one version, as it is served.

use std::ops::Deref;
use std::sync::Arc;

use coracle_kinds::{BuiltInRules, CustomRules, Rules, kind_for};
use coracle_object::{GroupResource, Status, Str, Value, join_api_version, split_api_version};
use coracle_release::{Gate, Release};
use coracle_schema::{ResourceInfo, Shape, SubresourceInfo, Types};
use coracle_store::{Collection, Object, Store};

use crate::scheme::{BuiltInScheme, Scheme};
use crate::write::{Decoder, Effects, RecentDrafts, Typed, effects_of};

pub struct Resource {
    pub info: ResourceInfo,
    /// In the group that serves it, which need not be the one that stores it.
    pub name: GroupResource,
    pub api_version: Str,
    pub shape: LazyShape,
    /// The warning that every request gets.
    pub deprecation: Option<String>,
    pub is_custom: bool,
    pub release: Release,
    /// For OpenAPI: a custom resource's item of its CRD's `spec.versions`, and null for a built-in.
    pub(crate) crd_version: Value,
    pub(crate) rules: Arc<dyn Rules>,
    pub(crate) decoder: &'static dyn Decoder,
    /// What admission and the rules see: a built-in kind's stored version, or a custom resource's own.
    pub(crate) hook_version: Str,
    pub(crate) hook_shape: LazyShape,
    pub(crate) scheme: Arc<dyn Scheme>,
    pub(crate) collection: Arc<Collection>,
    pub(crate) recent_drafts: RecentDrafts,
    pub(crate) effects: Option<&'static dyn Effects>,
}

/// A custom resource's is compiled when it is first looked at.
#[derive(Clone)]
pub enum LazyShape {
    BuiltIn(&'static Shape),
    Custom(Arc<CustomRules>),
}

impl Deref for LazyShape {
    type Target = Shape;

    fn deref(&self) -> &Shape {
        match self {
            LazyShape::BuiltIn(shape) => shape,
            LazyShape::Custom(rules) => rules.shape(),
        }
    }
}

impl Resource {
    pub(crate) fn built_in(info: &ResourceInfo, store: &Store, release: Release) -> Option<Resource> {
        let api_version = join_api_version(&info.group, &info.version);
        let kind = kind_for(&api_version, &info.kind)?;
        let stored = GroupResource::new(split_api_version(kind.api_version).0, &info.plural);
        let types = Types::of(release.version());
        let (shape, stored_shape) = (types.kind(&api_version, kind.name)?, types.kind(kind.api_version, kind.name)?);
        let rules = Arc::new(BuiltInRules::new(kind, release));
        let mut info = ResourceInfo { storage_version_hash: info.hash_in(release.version()).into(), ..info.clone() };
        info.subresources.retain(|subresource| subresource.availability.holds_in(&release));
        Some(Resource {
            name: GroupResource::new(&info.group, &info.plural),
            shape: LazyShape::BuiltIn(shape),
            deprecation: deprecation(&info, &api_version, shape, &release),
            release,
            is_custom: false,
            crd_version: Value::Null,
            rules: rules.clone(),
            decoder: &Typed,
            hook_version: kind.api_version.into(),
            hook_shape: LazyShape::BuiltIn(stored_shape),
            scheme: Arc::new(BuiltInScheme { kind, shape: stored_shape, rules, release }),
            collection: store.collection(&stored),
            recent_drafts: RecentDrafts::default(),
            effects: effects_of(&stored),
            info,
            api_version,
        })
    }

    /// The built-in types as this resource's cluster has them.
    pub fn types(&self) -> Types {
        Types::of(self.release.version())
    }

    /// The name that the store and its changes know it by.
    pub fn stored_name(&self) -> &GroupResource {
        self.collection.resource()
    }

    pub fn subresource(&self, name: &str) -> Option<&SubresourceInfo> {
        self.info.subresources.iter().find(|subresource| subresource.name == name)
    }

    pub fn allows(&self, verb: &str) -> bool {
        self.info.verbs.iter().any(|allowed| allowed == verb)
    }

    pub(crate) async fn convert(&self, object: Value, api_version: &str) -> Result<Value, Status> {
        if object.is_null() || object["apiVersion"] == api_version {
            return Ok(object);
        }
        let mut converted = self.convert_unpruned(object, api_version).await?;
        self.scheme.prune_converted(&mut converted);
        Ok(converted)
    }

    /// Only the way into and out of storage prunes a custom resource. Admission and field management see it whole.
    pub(crate) async fn convert_unpruned(&self, object: Value, api_version: &str) -> Result<Value, Status> {
        if object.is_null() || object["apiVersion"] == api_version {
            return Ok(object);
        }
        match self.scheme.convert_now(&object, api_version) {
            Some(converted) => converted,
            None => Ok(self.scheme.convert_remotely(vec![object], api_version).await?.pop().unwrap_or_default()),
        }
    }

    /// A stored object in the hooks' version. Marking a custom resource for deletion thus drops what that version lacks.
    pub(crate) async fn for_hooks(&self, stored: &Value) -> Result<Value, Status> {
        self.convert(self.scheme.read(stored), &self.hook_version).await
    }

    fn serves_as_stored(&self) -> bool {
        self.scheme.crd().is_none() && self.api_version == self.hook_version
    }

    /// A stored object in this version.
    pub(crate) async fn serve(&self, stored: Arc<Object>) -> Result<Arc<Object>, Status> {
        if self.serves_as_stored() {
            return Ok(stored);
        }
        let served = self.convert(self.scheme.read(&stored.value), &self.api_version).await?;
        Ok(if served.is_same(&stored.value) { stored } else { Object::unstored(served) })
    }

    /// As [`Resource::serve`], with one call to a conversion webhook at most.
    pub(crate) async fn serve_all(&self, objects: &mut [Arc<Object>]) -> Result<(), Status> {
        if self.serves_as_stored() {
            return Ok(());
        }
        let (mut places, mut remote) = (Vec::new(), Vec::new());
        for object in objects {
            let mut value = self.scheme.read(&object.value);
            if value["apiVersion"] != *self.api_version {
                let Some(converted) = self.scheme.convert_now(&value, &self.api_version) else {
                    places.push(object);
                    remote.push(value);
                    continue;
                };
                value = converted?;
                self.scheme.prune_converted(&mut value);
            }
            if !value.is_same(&object.value) {
                *object = Object::unstored(value);
            }
        }
        if !remote.is_empty() {
            let mut converted = self.scheme.convert_remotely(remote, &self.api_version).await?;
            converted.iter_mut().for_each(|value| self.scheme.prune_converted(value));
            places.into_iter().zip(converted).for_each(|(place, value)| *place = Object::unstored(value));
        }
        Ok(())
    }
}

fn deprecation(info: &ResourceInfo, api_version: &str, shape: &Shape, release: &Release) -> Option<String> {
    let kind = &info.kind;
    match (api_version, kind.as_str()) {
        ("v1", "ComponentStatus") => Some("v1 ComponentStatus is deprecated in v1.19+".to_owned()),
        ("v1", "Endpoints") if release.has(Gate::EndpointsDeprecated) => {
            Some("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice".to_owned())
        }
        _ if info.legacy => {
            let since = if info.version == "v1beta2" { "v1.9" } else { "v1.8" };
            Some(format!("{api_version} {kind} is deprecated in {since}+, unavailable in v1.16+; use apps/v1 {kind}"))
        }
        _ if info.is_off_by_default => {
            let (since, until, successor) = shape.as_struct()?.facts.deprecation()?;
            let advice = successor.map(|successor| format!("; use {successor} {kind}")).unwrap_or_default();
            let warning = format!("{api_version} {kind} is deprecated in v{since}+, unavailable in v{until}+{advice}");
            release.version().is_within(Some(since), None).then_some(warning)
        }
        _ => None,
    }
}
