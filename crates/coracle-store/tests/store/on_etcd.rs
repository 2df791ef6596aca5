//! Several stores on one prefix of the etcd that `CORACLE_ETCD` names.

use coracle_object::Entropy;
use coracle_object::time::Timestamp;
use coracle_store::{Codec, EtcdConfig, EtcdError, EtcdPrefix, Premise, Topic};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::*;

static LAW: Topic = Topic { name: "law", is_moved_by: |proposal| proposal.key.name() == "law" };
static TOPICS: [&Topic; 1] = [&LAW];

/// A scratch folder's path is a prefix that no other test has.
async fn connect(prefix: &TempDir) -> EtcdPrefix {
    let endpoints = vec![std::env::var("CORACLE_ETCD").expect("CORACLE_ETCD is the URL of an etcd")];
    let prefix = prefix.path().display().to_string();
    EtcdPrefix::connect(&EtcdConfig { endpoints, prefix, ..EtcdConfig::default() }).await.unwrap()
}

pub async fn open(prefix: &TempDir, codec: Codec) -> Result<Store, EtcdError> {
    connect(prefix).await.open("keys", codec, &TOPICS, &Entropy::from_seed(1)).await
}

/// A store on a runtime of its own, so that it hears nothing between the calls that are made of it.
fn server(prefix: &TempDir) -> (Runtime, Store) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let store = runtime.block_on(open(prefix, Codec::default())).unwrap();
    (runtime, store)
}

#[test]
#[ignore = "needs etcd"]
fn a_lost_compare_shows_what_won() {
    let prefix = TempDir::new().unwrap();
    let ((first, winner), (second, loser)) = (server(&prefix), server(&prefix));
    let revision = first.block_on(put(&winner, "a", "1"));
    assert_eq!(second.block_on(swap(&loser, "a", None, Some(value!({})))), Err(CommitError::Stale));
    assert_eq!(things(&loser).get(&Key::parse("a")).unwrap().revision, revision);
}

#[test]
#[ignore = "needs etcd"]
fn catching_up_gets_past_the_revisions_of_another_prefix() {
    let (prefix, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let ((first, writer), (second, reader), (third, stranger)) = (server(&prefix), server(&prefix), server(&elsewhere));
    first.block_on(put(&writer, "a", "1"));
    let latest = third.block_on(put(&stranger, "b", "1"));
    second.block_on(reader.catch_up()).unwrap();
    assert_eq!((things(&reader).len(), reader.revision() >= latest), (1, true));
}

#[test]
#[ignore = "needs etcd"]
fn etcd_itself_refuses_a_writer_that_has_not_heard_of_its_fall() {
    let prefix = TempDir::new().unwrap();
    let ((first, old), (second, new)) = (server(&prefix), server(&prefix));
    let term = Premise::of_every_write(&LAW, first.block_on(put(&old, "law", "old")));
    first.block_on(term.over(put(&old, "a", "1")));
    second.block_on(new.catch_up()).unwrap();
    second.block_on(put(&new, "law", "new"));

    assert!(old.holds(&term));
    let spawned = async { Premise::inherited_by(swap(&old, "b", None, Some(value!({})))).await };
    assert_eq!(first.block_on(term.over(spawned)), Err(CommitError::Superseded));
    second.block_on(new.catch_up()).unwrap();
    assert!(!old.holds(&term) && things(&new).get(&Key::parse("b")).is_none());
}

#[test]
#[ignore = "needs etcd"]
fn etcd_itself_refuses_a_write_that_depends_on_what_another_server_has_changed() {
    let prefix = TempDir::new().unwrap();
    let ((first, behind), (second, ahead)) = (server(&prefix), server(&prefix));
    let revision = first.block_on(put(&behind, "parent", "open"));
    second.block_on(ahead.catch_up()).unwrap();
    second.block_on(put(&ahead, "parent", "closed"));

    let parent = Unchanged { collection: things(&behind), key: Key::parse("parent"), revision };
    assert!(parent.holds());
    let child =
        Proposal { collection: things(&behind), key: Key::parse("child"), expected: None, value: Some(value!({})) };
    assert_eq!(first.block_on(behind.commit_if(child, vec![parent.clone()])).err(), Some(CommitError::Stale));
    assert!(!parent.holds());
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn what_etcd_finds_too_large_is_refused_as_such() {
    let store = open(&TempDir::new().unwrap(), Codec::default()).await.unwrap();
    // etcd has one limit for a request, and a higher one for a gRPC message.
    for count in [80_000, 140_000] {
        let entropy = Entropy::from_seed(1);
        let noise: String = (0..count).map(|_| entropy.uid().to_string()).collect();
        assert_eq!(swap(&store, "a", None, Some(value!({ "data": noise }))).await, Err(CommitError::TooLarge));
    }
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_restore_of_many_objects_starts_beyond_the_snapshot_and_has_no_past() {
    let (original, prefix) = (Store::in_memory(), TempDir::new().unwrap());
    for index in 0..700 {
        put(&original, &format!("n/{index}"), "x".repeat(index * 10 + 1)).await;
    }
    let snapshot = original.snapshot().await.unwrap().restored_at(Timestamp::UNIX_EPOCH);
    connect(&prefix).await.restore(&snapshot, "keys", Codec::default(), &Entropy::from_seed(1)).await.unwrap();
    let store = open(&prefix, Codec::default()).await.unwrap();
    assert_eq!(things(&store).len(), 700);
    assert!(Cursor::new(things(&store), snapshot.revision, Interest::All).read().is_err());
    assert!(put(&store, "n/1", "changed").await > snapshot.revision);
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_start_moves_objects_to_the_new_encryption_key() {
    let codec = |names: &[&str]| {
        let key = |name: &&str| value!({ "name": *name, "secret": format!("{}=", name.repeat(43)) });
        let provider = value!({ "aesgcm": { "keys": names.iter().map(key).collect::<Value>() } });
        let resources = value!([{ "resources": ["things.example.com"], "providers": [provider] }]);
        let kind = "EncryptionConfiguration";
        let file = value!({ "apiVersion": "apiserver.config.k8s.io/v1", "kind": kind, "resources": resources });
        Codec::from_configuration(file.to_string().as_bytes()).unwrap()
    };
    let prefix = TempDir::new().unwrap();
    put(&open(&prefix, codec(&["A"])).await.unwrap(), "a", "secret").await;
    assert!(open(&prefix, codec(&["Q"])).await.is_err_and(|error| error.to_string().contains("things.example.com/a")));
    open(&prefix, codec(&["Q", "A"])).await.unwrap();
    let store = open(&prefix, codec(&["Q"])).await.unwrap();
    assert_eq!(things(&store).all("")[0].value["data"], "secret");
}
