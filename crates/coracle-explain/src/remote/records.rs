//! The records that only Coracle keeps.

use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Value};

use super::requests::{JSON, read, with_query};
use super::{Error, Named, Source};
use crate::model::Lack;

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Read(Value),
    /// The cluster is not Coracle.
    NotKept,
    Forbidden,
}

impl Source {
    /// `{items, oldest}`: who deleted the objects that have had this name, the newest first.
    pub async fn deletions(&self, named: &Named) -> Result<Record, Error> {
        let resource = &self.catalog.get(&named.resource.name).unwrap_or(&named.resource).name;
        self.deletions_at(resource, &named.namespace, &named.name).await
    }

    /// The same for a type that the cluster no longer serves: a plural or a kind, perhaps with `.GROUP`.
    pub async fn deletions_of_unserved(&self, kind: &str, namespace: &str, name: &str) -> Result<Record, Error> {
        self.deletions_at(&GroupResource::parse(&kind.to_lowercase()), namespace, name).await
    }

    async fn deletions_at(&self, resource: &GroupResource, namespace: &str, name: &str) -> Result<Record, Error> {
        let query = [
            ("group", resource.group.as_str()),
            ("resource", &resource.resource),
            ("namespace", namespace),
            ("name", name),
        ];
        self.record(&with_query("/coracle/v1/deletions", &query)).await
    }

    /// `{items}`: the fields that have lately gone back and forth between managers.
    pub async fn contested_fields(&self) -> Result<Record, Error> {
        self.record("/coracle/v1/contested-fields").await
    }

    /// `{maker}`: who is taken to make a missing Secret or ConfigMap, or a key of one.
    pub(super) async fn maker(&self, (resource, namespace, name, key): &Lack) -> Result<Record, Error> {
        let key = key.as_deref().unwrap_or_default();
        let query = [("resource", resource.resource.as_str()), ("namespace", namespace), ("name", name), ("key", key)];
        self.record(&with_query("/coracle/v1/assumptions/maker", &query)).await
    }

    /// `{items}`: the Services that the server calls at another address.
    pub(super) async fn service_routes(&self) -> Result<Record, Error> {
        self.record("/coracle/v1/service-routes").await
    }

    /// The time by Coracle's clock, which a test may have moved, and otherwise by this machine's.
    #[allow(clippy::disallowed_methods, reason = "this is the clock that the analyses are given")]
    pub async fn now(&self) -> Timestamp {
        match self.record("/coracle/v1/clock").await {
            Ok(Record::Read(clock)) if let Some(now) = clock["now"].time() => now,
            _ => Timestamp::now(),
        }
    }

    async fn record(&self, path: &str) -> Result<Record, Error> {
        // Another cluster would answer most users with a 403, as it does for any path that it does not know.
        if !self.catalog.is_coracle {
            return Ok(Record::NotKept);
        }
        read(&self.client, path, JSON).await.map(Record::Read).or_else(|error| match error.code() {
            Some(403) => Ok(Record::Forbidden),
            Some(404) => Ok(Record::NotKept),
            _ => Err(error),
        })
    }
}
