//! From `TYPE/NAME` to an object.

use std::sync::Arc;

use coracle_object::Str;
use coracle_object::text::quote;

use super::{Error, Source};
use crate::words::{listed, sampled};
use crate::{ClusterFlags, Object, Resource};

/// An object as a user named it, which may not exist.
#[derive(Clone, Debug)]
pub struct Named {
    /// In the version that was asked for.
    pub resource: Arc<Resource>,
    pub namespace: Str,
    pub name: Str,
    flags: Arc<ClusterFlags>,
}

impl Named {
    pub fn not_found(&self) -> Error {
        let (resource, name) = (&self.resource.name, quote(&self.name));
        let get = |scope: &str| self.flags.add_to(format_args!("kubectl get {resource}{scope}"));
        Error::Unfit(match self.namespace.as_str() {
            "" if self.resource.namespaced => {
                format!("{resource} {name} not found in any namespace; `{}` lists them", get(" -A"))
            }
            "" => format!("{resource} {name} not found; `{}` lists them", get("")),
            namespace => format!(
                "{resource} {name} not found in namespace {namespace}; check the name, or choose a namespace with -n"
            ),
        })
    }
}

impl Source {
    /// With an empty `namespace`, the one that has an object of this name is looked for.
    pub async fn resolve(&self, kind: &str, namespace: &str, name: &str) -> Result<Named, Error> {
        let Some(resource) = self.catalog.resolve(kind) else {
            let down = self.catalog.failed.iter().map(|gap| &gap.what);
            let hint = match self.catalog.failed.is_empty() {
                true => format!("`{}` lists those that it has", self.flags.add_to("kubectl api-resources")),
                false => format!("it may be in an API that does not answer: {}", listed(down)),
            };
            return Err(Error::Unfit(format!("the server doesn't have a resource type {}; {hint}", quote(kind))));
        };
        let flags = self.flags.clone();
        let mut named = Named { resource: resource.clone(), namespace: Str::new(), name: name.into(), flags };
        if resource.namespaced && namespace.is_empty() {
            match self.namesakes(resource, name).await?.as_slice() {
                [] => return Err(named.not_found()),
                [only] => named.namespace = only.namespace().into(),
                several => {
                    let places = sampled(several.iter().map(Object::namespace));
                    return Err(Error::Unfit(format!(
                        "there is a {} in {places}; choose one with -n",
                        several[0].id()
                    )));
                }
            }
        } else if resource.namespaced {
            named.namespace = namespace.into();
        }
        Ok(named)
    }

    /// The object in the form in which a scan reads its kind.
    pub async fn find(&self, named: &Named) -> Result<Option<Object>, Error> {
        let resource = self.catalog.get(&named.resource.name).unwrap_or(&named.resource);
        self.get(resource, &named.namespace, &named.name).await
    }
}
