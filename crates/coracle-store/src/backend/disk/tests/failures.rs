//! The store on a drive that fails.

use std::sync::Arc;
use std::task::{Context, Waker};

use coracle_object::Entropy;
use redb::StorageBackend as _;
use tokio::task::JoinSet;

use super::drive::{Drive, Fault};
use super::{Contents, contents, put};
use crate::backend::disk::wal::Wal;
use crate::backend::disk::{Appender, Disk, data_file};
use crate::backend::disk_format;
use crate::{Codec, CommitError, Snapshot, Store};

fn new_drive() -> Drive {
    let drive = Drive::holding(Default::default());
    let database = disk_format::builder().create_with_backend(drive.database.clone()).unwrap();
    disk_format::fill(&database, &Snapshot::empty(), &Codec::default(), 0).unwrap();
    drive
}

/// As a file is opened, but with the same salt each time. `None` if the drive fails meanwhile.
fn open(drive: &Drive) -> Option<Store> {
    let codec = Codec::default();
    let (found, resumed) = data_file::inspect(drive.database.clone(), &drive.log.bytes(), &codec).unwrap();
    let database = disk_format::builder().create_with_backend(drive.database.clone()).ok()?;
    let journal = disk_format::resume(&database, resumed.unwrap(), &found, &codec, 0).ok()?;
    let file = Appender::new(database, journal, Wal::new(drive.log.clone(), 0).ok()?);
    Disk::start(file, &found, codec, None, true).ok()
}

/// Text that hardly compresses.
fn noise(chance: &Entropy, bytes: u64) -> String {
    (0..=bytes / 36).map(|_| chance.uid().to_string()).collect()
}

#[derive(Default)]
struct Promises {
    contents: Contents,
    revision: u64,
    /// The write that failed, which may or may not have reached the drive.
    in_doubt: Option<(String, Option<String>)>,
}

impl Promises {
    fn keep(&mut self, name: String, data: Option<String>, revision: u64) {
        assert!(revision > self.revision, "revision {revision} was given out twice");
        self.revision = revision;
        match data {
            Some(data) => self.contents.insert(name, (revision, data)),
            None => self.contents.remove(&name),
        };
    }

    async fn write_until_refused(&mut self, store: &Store, chance: &Entropy) -> CommitError {
        loop {
            let (name, most_bytes) =
                (format!("key-{}", chance.below(30)), [100, 3000, 60_000][chance.below(3) as usize]);
            let data = (chance.below(4) > 0).then(|| noise(chance, chance.below(most_bytes)));
            match put(store, &name, data.as_deref()).await {
                Ok(revision) => self.keep(name, data, revision),
                Err(error) => {
                    self.in_doubt = Some((name, data));
                    return error;
                }
            }
        }
    }

    fn are_kept_by(&mut self, store: &Store) -> bool {
        if let Some((name, data)) = self.in_doubt.take().filter(|_| store.revision() > self.revision.max(1)) {
            self.keep(name, data, store.revision());
        }
        store.revision() >= self.revision && contents(store) == self.contents
    }
}

/// `CORACLE_SEEDS=0..2000` runs more.
#[tokio::test]
async fn a_power_cut_that_drops_or_tears_what_was_not_synced_loses_no_acknowledged_write() {
    let seeds = std::env::var("CORACLE_SEEDS").unwrap_or("0..6".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let (chance, mut drive, mut promises) = (Entropy::from_seed(seed), new_drive(), Promises::default());
        for cut in 0..8 {
            // An early cut falls in the recovery from the last one, and a late one after a checkpoint.
            drive.fail(Fault::DeadAfter(chance.below([20, 150, 700][chance.below(3) as usize])));
            if let Some(store) = open(&drive) {
                assert!(promises.are_kept_by(&store), "seed {seed}, cut {cut}");
                promises.write_until_refused(&store, &chance).await;
            }
            drive = drive.after_power_cut(&chance);
        }
        assert!(promises.are_kept_by(&open(&drive).unwrap()), "seed {seed}");
    }
}

#[tokio::test]
async fn a_power_cut_at_any_step_of_a_checkpoint_loses_no_acknowledged_write() {
    for steps in 0..40 {
        let (chance, drive, mut promises) = (Entropy::from_seed(steps), new_drive(), Promises::default());
        let store = open(&drive).unwrap();
        // Nearly all that the log takes.
        for number in 0..10 {
            let (name, data) = (format!("key-{}", number % 7), number.to_string().repeat(104_600));
            promises.keep(name.clone(), Some(data.clone()), put(&store, &name, Some(&data)).await.unwrap());
        }
        drive.fail(Fault::DeadAfter(steps));
        promises.write_until_refused(&store, &chance).await;
        assert!(promises.are_kept_by(&open(&drive.after_power_cut(&chance)).unwrap()), "after {steps} steps");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn few_or_many_writers_at_once_each_get_a_revision_of_their_own_that_outlasts_a_power_cut() {
    let drive = new_drive();
    let store = Arc::new(open(&drive).unwrap());
    for writers in [1, 3, 40, 2] {
        let write = |number| {
            let store = store.clone();
            async move {
                for round in 0..30 {
                    put(&store, &format!("key-{number}"), Some(&format!("{round}"))).await.unwrap();
                }
            }
        };
        let before = store.revision();
        (0..writers).map(write).collect::<JoinSet<_>>().join_all().await;
        assert_eq!(store.revision(), before + writers * 30);
        assert_eq!(contents(&open(&drive.after_power_cut(&Entropy::from_seed(1))).unwrap()), contents(&store));
    }
}

#[tokio::test]
async fn a_write_that_nobody_waits_for_is_committed_all_the_same() {
    let store = open(&new_drive()).unwrap();
    let (mut changes, mut write) = (store.follow(), Box::pin(put(&store, "left", Some("1"))));
    assert!(write.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    drop(write);
    assert_eq!(changes.recv().await.unwrap().key.as_str(), "left");
}

#[tokio::test]
async fn a_full_drive_or_a_failed_fsync_refuses_writes_until_a_restart_and_corrupts_nothing() {
    for (fault, cause) in [(Fault::Full, "no storage space"), (Fault::NoSync, "fsync failed")] {
        let (chance, drive, mut promises) = (Entropy::from_seed(1), new_drive(), Promises::default());
        let store = open(&drive).unwrap();
        promises.keep("first".into(), Some("1".into()), put(&store, "first", Some("1")).await.unwrap());
        drive.fail(fault);
        let refusal = promises.write_until_refused(&store, &chance).await;
        assert!(refusal.to_string().contains(cause) && refusal.to_string().contains("restart"), "{refusal}");
        assert!(store.failure().is_some());

        drive.fail(Fault::DeadAfter(u64::MAX));
        assert_eq!(put(&store, "first", None).await, Err(refusal));
        assert_eq!(contents(&store), promises.contents);
        store.close();
        let store = open(&drive).unwrap();
        assert!(promises.are_kept_by(&store));
        assert!(put(&store, "first", None).await.unwrap() > promises.revision);
    }
}

#[tokio::test]
async fn the_file_stays_bounded_while_objects_come_and_go() {
    let (drive, chance) = (new_drive(), Entropy::from_seed(1));
    let store = open(&drive).unwrap();
    let oldest = put(&store, "lasting", Some("kept")).await.unwrap();
    // 8 MB pass through it, and 200 kB are alive at a time.
    for number in 10..410 {
        put(&store, &format!("event-{number}"), Some(&noise(&chance, 20_000))).await.unwrap();
        put(&store, &format!("event-{}", number - 10), None).await.unwrap();
        let lengths = [&drive.database, &drive.log].map(|file| file.len().unwrap());
        assert!(lengths[0] < 2 << 20 && lengths[1] <= 1 << 20, "{lengths:?} bytes after {number} objects");
    }
    let (expected, revision) = (contents(&store), store.revision());
    store.close();
    let store = open(&drive).unwrap();
    assert_eq!((contents(&store), store.revision()), (expected, revision));
    assert_eq!(contents(&store)["lasting"], (oldest, "kept".to_owned()));
}
