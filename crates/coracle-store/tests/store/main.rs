//! One suite, run against every backend. `cargo xtask interop store_suite` supplies the etcd.

#[cfg(feature = "etcd")]
mod on_etcd;

use std::sync::Arc;

use coracle_object::{GroupResource, Key, Value, value};
use coracle_store::{Collection, CommitError, Cursor, Interest, OpenError, Page, Proposal, Scan, Store, Unchanged};

fn things(store: &Store) -> Arc<Collection> {
    store.collection(&GroupResource::of("example.com", "things"))
}

async fn swap(store: &Store, key: &str, expected: Option<u64>, value: Option<Value>) -> Result<u64, CommitError> {
    let proposal = Proposal { collection: things(store), key: Key::parse(key), expected, value };
    store.commit(proposal).await.map(|change| change.revision)
}

/// Writes or removes a key, whatever is there.
async fn put(store: &Store, key: &str, data: impl Into<Value>) -> u64 {
    let expected = things(store).get(&Key::parse(key)).map(|object| object.revision);
    let value = Some(data.into()).filter(Value::is_set).map(|data| value!({ "data": data }));
    swap(store, key, expected, value).await.unwrap()
}

fn data(page: &Page) -> Vec<&str> {
    page.objects.iter().map(|object| object.value["data"].str()).collect()
}

async fn a_commit_needs_the_expected_revision(store: Arc<Store>) {
    let first = put(&store, "n/a", "1").await;
    assert_eq!(swap(&store, "n/a", None, Some(value!({}))).await, Err(CommitError::Stale));
    let second = put(&store, "n/a", "2").await;
    assert_eq!(swap(&store, "n/a", Some(first), None).await, Err(CommitError::Stale));
    let stored = things(&store).get(&Key::parse("n/a")).unwrap();
    assert_eq!(stored.meta().resource_version(), second.to_string());
}

async fn racing_increments_are_never_lost(store: Arc<Store>) {
    put(&store, "counter", 0).await;
    let increment = |store: Arc<Store>| async move {
        loop {
            let now = things(&store).get(&Key::parse("counter")).unwrap();
            let next = value!({ "data": now.value["data"].int() + 1 });
            if swap(&store, "counter", Some(now.revision), Some(next)).await.is_ok() {
                return;
            }
        }
    };
    (0..20).map(|_| increment(store.clone())).collect::<tokio::task::JoinSet<_>>().join_all().await;
    assert_eq!(things(&store).get(&Key::parse("counter")).unwrap().value["data"].int(), 20);
}

/// Whatever lands must come before the change, also when they are committed together.
async fn a_commit_that_depends_on_another_object_never_follows_its_change(store: Arc<Store>) {
    let parents = store.collection(&GroupResource::of("", "parents"));
    let write_parent = |expected| {
        let proposal =
            Proposal { collection: parents.clone(), key: Key::parse("p"), expected, value: Some(value!({})) };
        let store = store.clone();
        async move { store.commit(proposal).await.map(|change| change.revision) }
    };
    let revision = write_parent(None).await.unwrap();
    let create = |index: usize| {
        let (collection, key) = (things(&store), Key::parse(&index.to_string()));
        let proposal = Proposal { collection, key, expected: None, value: Some(value!({})) };
        let (store, parent) =
            (store.clone(), Unchanged { collection: parents.clone(), key: Key::parse("p"), revision });
        async move { store.commit_if(proposal, vec![parent]).await.map(|change| change.revision) }
    };
    create(0).await.unwrap();
    let mut racing: tokio::task::JoinSet<_> = (1..20).map(create).collect();
    let change = tokio::spawn(write_parent(Some(revision)));
    (20..40).for_each(|index| drop(racing.spawn(create(index))));
    let changed_at = change.await.unwrap().unwrap();
    racing.join_all().await;
    assert_eq!(create(40).await, Err(CommitError::Stale));
    assert!(things(&store).all("").iter().all(|object| object.revision < changed_at));
}

async fn pages_show_the_revision_that_they_started_at(store: Arc<Store>) {
    for key in ["m/z", "n/a", "n/b", "n/c", "n/d", "o/a"] {
        put(&store, key, key).await;
    }
    let scan = Scan { namespace: "n", limit: Some(2), count_remaining: true, ..Scan::default() };
    let first = things(&store).page(&scan, |_| true).unwrap();
    assert_eq!((data(&first), first.remaining), (vec!["n/a", "n/b"], 2));
    put(&store, "n/c", Value::Null).await;
    put(&store, "n/cc", "new").await;
    put(&store, "n/d", "changed").await;
    put(&store, "n/d", "again").await;
    let after = Key::parse("n/b");
    let second =
        things(&store).page(&Scan { after: Some(&after), revision: Some(first.revision), ..scan }, |_| true).unwrap();
    assert_eq!((data(&second), second.remaining), (vec!["n/c", "n/d"], 0));
    for (after, found) in [("a/z", 2), ("n0", 0), ("z/z", 0)] {
        let page = things(&store).page(&Scan { after: Some(&Key::parse(after)), ..scan }, |_| true).unwrap();
        assert_eq!(page.objects.len(), found, "after {after}");
    }
}

async fn a_slow_watcher_expires_and_an_idle_one_does_not(store: Arc<Store>) {
    let watch = |namespace: &str| Cursor::new(things(&store), store.revision(), Interest::Namespace(namespace.into()));
    let (mut slow, mut idle) = (watch("busy"), watch("quiet"));
    assert!(idle.read().unwrap().is_empty());
    for round in 0..9 {
        put(&store, "busy/a", round.to_string().repeat(17 << 20)).await;
    }
    let revision = put(&store, "quiet/a", "1").await;
    assert!(slow.read().is_err());
    idle.changed().await;
    assert_eq!(idle.read().unwrap().iter().map(|change| change.revision).collect::<Vec<_>>(), [revision]);
}

async fn a_subscriber_sees_a_snapshot_and_then_every_change(store: Arc<Store>) {
    put(&store, "a", "1").await;
    let (snapshot, mut changes) = store.subscribe();
    let removed = put(&store, "a", Value::Null).await;
    let change = changes.recv().await.unwrap();
    assert_eq!((snapshot.len(), change.revision, change.new.is_none()), (1, removed, true));
    assert_eq!(change.previous.unwrap().revision, snapshot[0].revision);
}

async fn what_could_not_be_loaded_again_is_refused(store: Arc<Store>) {
    let deep = (0..200).fold(Value::Null, |inner, _| value!([inner]));
    assert!(matches!(swap(&store, "a", None, Some(value!({ "data": deep }))).await, Err(CommitError::TooDeep(_))));
}

macro_rules! on_every_backend {
    ($($test:ident,)*) => {
        mod memory {$(
            #[tokio::test]
            async fn $test() {
                super::$test(super::Store::in_memory().into()).await;
            }
        )*}
        mod disk {$(
            #[tokio::test]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(super::Store::on_disk(&folder.path().join("db")).unwrap().into()).await;
            }
        )*}
        #[cfg(feature = "etcd")]
        mod etcd {$(
            #[tokio::test]
            #[ignore = "needs etcd"]
            async fn $test() {
                let prefix = tempfile::tempdir().unwrap();
                super::$test(super::on_etcd::open(&prefix, Default::default()).await.unwrap().into()).await;
            }
        )*}
    };
}

on_every_backend! {
    a_commit_needs_the_expected_revision,
    racing_increments_are_never_lost,
    a_commit_that_depends_on_another_object_never_follows_its_change,
    pages_show_the_revision_that_they_started_at,
    a_slow_watcher_expires_and_an_idle_one_does_not,
    a_subscriber_sees_a_snapshot_and_then_every_change,
    what_could_not_be_loaded_again_is_refused,
}

#[tokio::test]
async fn a_reopened_file_has_its_objects_and_reuses_no_revision() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("db");
    let store = Store::on_disk(&file).unwrap();
    let deepest = (1..coracle_object::json::MOST_LEVELS).fold(Value::from("x"), |inner, _| value!([inner]));
    let kept = put(&store, "n/kept", &deepest).await;
    put(&store, "n/gone", "1").await;
    let last = put(&store, "n/gone", Value::Null).await;
    assert!(matches!(Store::on_disk(&file), Err(OpenError::Locked)));
    store.close();

    let store = Store::on_disk(&file).unwrap();
    let found = things(&store).all("");
    assert_eq!((found.len(), found[0].revision, &found[0].value["data"]), (1, kept, &deepest));
    assert!(Cursor::new(things(&store), kept, Interest::All).read().is_err());
    assert_eq!(put(&store, "n/new", "1").await, last + 1);
}
