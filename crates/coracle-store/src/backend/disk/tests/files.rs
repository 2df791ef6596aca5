//! Files that are damaged, from a newer release, or under other keys.

use std::fs;
use std::path::Path;

use coracle_object::Entropy;
use tempfile::tempdir;

use super::{Contents, contents, put};
use crate::backend::disk::{revision_file, wal};
use crate::backend::disk_format::{self, META};
use crate::{Codec, DataFile, OpenError, Store};

/// What was written, and the database and its log as a crash would leave them. They are then closed properly.
async fn written(file: &Path) -> (Contents, [Vec<u8>; 2]) {
    let fill = async |numbers| {
        let store = Store::on_disk(file).unwrap();
        for number in numbers {
            put(&store, &format!("key-{number}"), Some(&format!("<data {number}>").repeat(100))).await.unwrap();
        }
        (contents(&store), read(file))
    };
    fill(0..6).await;
    fill(6..12).await
}

fn read(file: &Path) -> [Vec<u8>; 2] {
    [file, &wal::beside(file)].map(|path| fs::read(path).unwrap())
}

fn write(file: &Path, [database, log]: &[Vec<u8>; 2]) {
    fs::write(file, database).and_then(|()| fs::write(wal::beside(file), log)).unwrap();
}

fn places_of(text: &str, bytes: &[u8]) -> Vec<usize> {
    (0..bytes.len()).filter(|place| bytes[*place..].starts_with(text.as_bytes())).collect()
}

#[tokio::test]
async fn damage_is_refused_and_left_as_it_is_or_else_has_changed_nothing() {
    let (folder, chance) = (tempdir().unwrap(), Entropy::from_seed(1));
    let file = folder.path().join("db");
    let (expected, crashed) = written(&file).await;
    let rounds = std::env::var("CORACLE_DAMAGE").map_or(60, |rounds| rounds.parse().unwrap());
    for (files, target) in [(read(&file), 0), (crashed.clone(), 0), (crashed, 1)] {
        let whole = &files[target];
        let used_pages: Vec<_> = (0..whole.len()).step_by(4096).filter(|start| whole[*start] != 0).collect();
        let below = |bound: usize| chance.below(bound as u64) as usize;
        let mut refused = 0;
        for round in 0..rounds {
            let (mut damaged, page) = (whole.clone(), used_pages[below(used_pages.len())]);
            match round % 6 {
                0 => damaged.truncate(page),
                1 => damaged.truncate(below(page + 1)),
                2 => damaged[page..page + 4096].fill(0),
                3 => damaged[below(320)] ^= 1 << below(8),
                _ => damaged[page + below(200)] ^= 1 << below(8),
            }
            let mut files = files.clone();
            files[target] = damaged;
            write(&file, &files);
            match DataFile::read(&file, Codec::default()) {
                Ok(sound) => assert_eq!(contents(&sound.open().unwrap()), expected),
                Err(_) => {
                    assert!(read(&file) == files);
                    refused += 1;
                }
            }
        }
        assert!(refused > rounds / 3);
    }
}

#[tokio::test]
async fn damage_to_the_last_commit_before_a_crash_is_not_taken_for_a_write_that_was_cut_off() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("db");
    let (_, mut crashed) = written(&file).await;
    let place = places_of("data 11", &crashed[1])[0];
    crashed[1][place] ^= 1;
    write(&file, &crashed);
    assert!(matches!(Store::on_disk(&file), Err(OpenError::Behind { found: 12, reached: 13, .. })));
    fs::remove_file(revision_file::beside(&file)).unwrap();
    assert_eq!(contents(&Store::on_disk(&file).unwrap()).len(), 11);
}

#[tokio::test]
async fn the_log_is_needed_only_after_a_crash_and_never_fits_another_database() {
    let folder = tempdir().unwrap();
    let (file, other) = (folder.path().join("db"), folder.path().join("other"));
    let (expected, [database, log]) = written(&file).await;
    fs::remove_file(wal::beside(&file)).unwrap();
    assert_eq!(contents(&Store::on_disk(&file).unwrap()), expected);

    fs::write(&file, database).and_then(|()| fs::remove_file(wal::beside(&file))).unwrap();
    assert!(matches!(Store::on_disk(&file), Err(OpenError::Behind { found: 7, reached: 13, .. })));

    let (_, [same_writes, _]) = written(&other).await;
    write(&other, &[same_writes, log]);
    assert!(matches!(Store::on_disk(&other), Err(OpenError::Behind { found: 7, reached: 13, .. })));
}

#[tokio::test]
async fn a_newer_format_is_refused_and_left_as_it_is() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("db");
    written(&file).await;
    let database = disk_format::builder().open(&file).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(META).unwrap().insert("format", 5).unwrap();
    transaction.commit().unwrap();
    drop(database);
    let before = fs::read(&file).unwrap();
    assert!(matches!(Store::on_disk(&file), Err(OpenError::Format { found: 5, supported: 4 })));
    assert!(fs::read(&file).unwrap() == before);
}

#[tokio::test]
async fn turning_encryption_on_leaves_no_text_behind_even_of_removed_objects() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("db");
    let store = Store::on_disk(&file).unwrap();
    // The first is too large for the log.
    for repeats in [200_000, 10] {
        put(&store, "removed", Some(&"data 1".repeat(repeats))).await.unwrap();
    }
    put(&store, "removed", None).await.unwrap();
    let crashed = read(&file);
    assert!(crashed.iter().all(|bytes| !places_of("data 1", bytes).is_empty()));
    store.close();
    write(&file, &crashed);

    let configuration = "{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, resources: [{
        resources: ['*.*'], providers: [{aesgcm: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZg==}]}}]}]}";
    let codec = Codec::from_configuration(configuration.as_bytes()).unwrap();
    let encrypted = DataFile::read(&file, codec).unwrap().open().unwrap();
    assert_eq!(put(&encrypted, "new", Some("data 1")).await, Ok(store.revision() + 1));
    assert!(places_of("data 1", &read(&file).concat()).is_empty());
}
