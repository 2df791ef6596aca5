//! Finds a Helm release by its name.

use std::collections::BTreeSet;

use coracle_object::resources::{CONFIG_MAPS, SECRETS};
use coracle_object::text::quote;

use super::{Detail, Error, Source};
use crate::words::sampled;
use crate::{Object, Release};

impl Source {
    /// With an empty `namespace`, the one that has a release of this name is looked for.
    pub async fn release(&self, namespace: &str, name: &str) -> Result<Option<Release>, Error> {
        let records = self.release_records(namespace, name).await?;
        let places: BTreeSet<_> = records.iter().map(Object::namespace).collect();
        if places.len() > 1 {
            return Err(Error::Unfit(format!("there is a release {name} in {}; choose one with -n", sampled(places))));
        }
        let revision = |record: &&Object| record.meta().label("version").and_then(|it| it.parse::<u64>().ok());
        let Some(latest) = records.iter().max_by_key(revision).cloned() else { return Ok(None) };
        let Some(stored) = self.get_whole(&latest.resource, latest.namespace(), latest.name()).await? else {
            return Ok(None);
        };
        let id = latest.id();
        let unreadable = |problem| Error::Unfit(format!("cannot read Helm's record {id}: {problem}"));
        Release::read(latest, records, &stored).map(Some).map_err(unreadable)
    }

    /// Helm's driver keeps them in Secrets, or else in ConfigMaps.
    async fn release_records(&self, namespace: &str, name: &str) -> Result<Vec<Object>, Error> {
        let mut failure = None;
        for resource in [&SECRETS, &CONFIG_MAPS].into_iter().filter_map(|it| self.catalog.get(it)) {
            let mut records = match self.list(resource, namespace, Detail::Metadata).await {
                Ok(listing) => listing.objects,
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => {
                    failure.get_or_insert(error);
                    continue;
                }
            };
            records.retain(|it| it.meta().label("owner") == Some("helm") && it.meta().label("name") == Some(name));
            if !records.is_empty() {
                return Ok(records);
            }
        }
        match failure {
            Some(error) => Err(Error::Unfit(format!("cannot look for release {}: {error}", quote(name)))),
            None => Ok(Vec::new()),
        }
    }
}
