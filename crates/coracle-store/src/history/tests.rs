use coracle_object::{GroupResource, Key, value};

use super::*;
use crate::{Cursor, Interest, Proposal, Store};

const MIB: usize = 1 << 20;

fn collection(store: &Store, name: &str) -> Arc<Collection> {
    store.collection(&GroupResource::new("", name))
}

/// Writes so many bytes that no other revision has, or removes the key.
async fn put(store: &Store, resource: &str, key: usize, bytes: Option<usize>) {
    let (collection, key) = (collection(store, resource), Key::parse(&key.to_string()));
    let expected = collection.get(&key).map(|object| object.revision);
    let value = bytes.map(|bytes| value!({ "data": store.revision().to_string() + &"x".repeat(bytes) }));
    store.commit(Proposal { collection, key, expected, value }).await.unwrap();
}

async fn churn(store: &Store, resource: &str, mebibytes: usize) {
    for _ in 0..mebibytes {
        put(store, resource, 0, Some(MIB)).await;
    }
}

fn watch(store: &Store, resource: &str) -> Cursor {
    Cursor::new(collection(store, resource), store.revision(), Interest::All)
}

fn kept(store: &Store, resource: &str) -> usize {
    collection(store, resource).state.read().ring.bytes
}

fn drain(cursor: &mut Cursor) -> Result<usize, Expired> {
    let mut count = 0;
    while let more @ 1.. = cursor.read()?.len() {
        count += more;
    }
    Ok(count)
}

#[tokio::test(start_paused = true)]
async fn old_history_goes_at_the_next_write_but_for_the_last_hundred_changes() {
    let store = Store::in_memory();
    for _ in 0..500 {
        put(&store, "things", 0, Some(1)).await;
    }
    let count_after = |revision| collection(&store, "things").state.read().ring.after(revision).map(Iterator::count);
    assert_eq!(count_after(1), Ok(500));
    tokio::time::advance(RING_TIME * 2).await;
    put(&store, "things", 0, Some(1)).await;
    assert_eq!(count_after(402), Ok(100));
    assert!(count_after(401).is_err());
}

#[tokio::test(start_paused = true)]
async fn all_resources_share_one_cap_and_a_quiet_one_keeps_its_history() {
    let (store, busy) = (Store::in_memory(), ["a", "b", "c", "d", "e", "f"]);
    churn(&store, "quiet", 3).await;
    for resource in busy {
        churn(&store, resource, 30).await;
    }
    let total: usize = busy.iter().map(|resource| kept(&store, resource)).sum();
    assert!((MOST_BYTES / 2..=MOST_BYTES).contains(&total), "{total}");
    assert_eq!(drain(&mut Cursor::new(collection(&store, "quiet"), 1, Interest::All)), Ok(3));
}

#[tokio::test(start_paused = true)]
async fn a_watcher_that_goes_on_reading_gets_every_event_of_a_deletion_larger_than_any_cap() {
    let (store, count) = (Store::in_memory(), MOST_AWAITED_BYTES / MIB + 30);
    for key in 0..count {
        put(&store, "secrets", key, Some(MIB)).await;
    }
    let mut cursor = watch(&store, "secrets");
    for key in 0..count {
        put(&store, "secrets", key, None).await;
    }
    for _ in 0..count / 10 {
        assert_eq!(cursor.read().unwrap().len(), 1, "a batch is limited by its bytes");
        tokio::time::advance(Duration::from_secs(10)).await;
        put(&store, "others", 0, Some(1)).await;
    }
    assert_eq!(drain(&mut cursor), Ok(count - count / 10));
    tokio::time::advance(TIME_BETWEEN_TRIMS).await;
    put(&store, "others", 0, Some(1)).await;
    assert!(kept(&store, "secrets") <= MOST_BYTES);
}

#[tokio::test(start_paused = true)]
async fn a_stalled_watcher_holds_history_only_so_long_and_only_so_much() {
    let store = Store::in_memory();
    let mut stalled = watch(&store, "things");
    churn(&store, "things", 80).await;
    assert!(kept(&store, "things") > MOST_BYTES);
    tokio::time::advance(Duration::from_secs(31)).await;
    put(&store, "others", 0, Some(1)).await;
    assert!(kept(&store, "things") <= MOST_BYTES && stalled.read().is_err());

    let mut outrun = watch(&store, "things");
    churn(&store, "things", MOST_AWAITED_BYTES / MIB + 10).await;
    assert!(kept(&store, "things") <= MOST_AWAITED_BYTES && outrun.read().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_watcher_that_had_nothing_to_read_is_not_taken_for_stalled() {
    let store = Store::in_memory();
    let mut idle = watch(&store, "things");
    assert_eq!(drain(&mut idle), Ok(0));
    tokio::time::advance(Duration::from_secs(3600)).await;
    churn(&store, "things", 80).await;
    assert_eq!(drain(&mut idle), Ok(80));
}
