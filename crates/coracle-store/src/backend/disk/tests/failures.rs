//! The store on a drive that fails.

use coracle_object::Entropy;
use redb::StorageBackend as _;

use super::drive::{Drive, Fault};
use super::{Contents, contents, put};
use crate::backend::disk::{Appender, Disk, data_file};
use crate::backend::disk_format;
use crate::{Codec, CommitError, Snapshot, Store};

fn new_drive() -> Drive {
    let drive = Drive::default();
    let database = disk_format::builder().create_with_backend(drive.clone()).unwrap();
    disk_format::fill(&database, &Snapshot::empty(), &Codec::default()).unwrap();
    drive
}

/// As a file is opened. `None` if the drive fails meanwhile.
fn open(drive: &Drive) -> Option<Store> {
    let (found, journal) = data_file::inspect(drive.clone(), &Codec::default()).unwrap();
    let database = disk_format::builder().create_with_backend(drive.clone()).ok()?;
    Disk::start(Appender::new(database, journal.unwrap()), &found, Codec::default(), None).ok()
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
            // An early cut falls in the recovery from the last one.
            drive.fail(Fault::DeadAfter(chance.below([12, 150][chance.below(2) as usize])));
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
        assert!(drive.len().unwrap() < 2 << 20, "{} bytes after {number} objects", drive.len().unwrap());
    }
    let (expected, revision) = (contents(&store), store.revision());
    store.close();
    let store = open(&drive).unwrap();
    assert_eq!((contents(&store), store.revision()), (expected, revision));
    assert_eq!(contents(&store)["lasting"], (oldest, "kept".to_owned()));
}
