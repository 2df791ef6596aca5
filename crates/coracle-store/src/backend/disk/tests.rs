mod drive;
mod failures;
mod files;

use std::collections::BTreeMap;

use coracle_object::{GroupResource, Key, value};

use crate::{CommitError, Proposal, Store};

const THINGS: GroupResource = GroupResource::of("example.com", "things");

/// Each key's revision and data.
type Contents = BTreeMap<String, (u64, String)>;

fn contents(store: &Store) -> Contents {
    let objects = store.collection(&THINGS).all("");
    objects
        .iter()
        .map(|object| (object.meta().name().into(), (object.revision, object.value["data"].str().into())))
        .collect()
}

/// Writes or removes a key, whatever is there.
async fn put(store: &Store, name: &str, data: Option<&str>) -> Result<u64, CommitError> {
    let (collection, key) = (store.collection(&THINGS), Key::parse(name));
    let expected = collection.get(&key).map(|object| object.revision);
    let value = data.map(|data| value!({ "metadata": { "name": name }, "data": data }));
    store.commit(Proposal { collection, key, expected, value }).await.map(|change| change.revision)
}
