//! Files that are damaged, from a newer release, or under other keys.

use std::fs;
use std::path::Path;

use coracle_object::Entropy;
use tempfile::tempdir;

use super::{Contents, contents, put};
use crate::backend::disk::revision_file;
use crate::backend::disk_format::{self, META};
use crate::{Codec, DataFile, OpenError, Store};

/// What was written, and the file as a crash would leave it. The file itself is closed properly.
async fn written(file: &Path) -> (Contents, Vec<u8>) {
    let store = Store::on_disk(file).unwrap();
    for number in 0..12 {
        put(&store, &format!("key-{number}"), Some(&format!("<data {number}>").repeat(100))).await.unwrap();
    }
    (contents(&store), fs::read(file).unwrap())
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
    for whole in [fs::read(&file).unwrap(), crashed] {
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
            fs::write(&file, &damaged).unwrap();
            match DataFile::read(&file, Codec::default()) {
                Ok(sound) => assert_eq!(contents(&sound.open().unwrap()), expected),
                Err(_) => {
                    assert!(fs::read(&file).unwrap() == damaged);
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
    let place = places_of("data 11", &crashed)[0];
    crashed[place] ^= 1;
    fs::write(&file, crashed).unwrap();
    assert!(matches!(Store::on_disk(&file), Err(OpenError::Behind { found: 12, reached: 13, .. })));
    fs::remove_file(revision_file::beside(&file)).unwrap();
    assert_eq!(contents(&Store::on_disk(&file).unwrap()).len(), 11);
}

#[tokio::test]
async fn a_newer_format_is_refused_and_left_as_it_is() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("db");
    written(&file).await;
    let database = disk_format::builder().open(&file).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(META).unwrap().insert("format", 4).unwrap();
    transaction.commit().unwrap();
    drop(database);
    let before = fs::read(&file).unwrap();
    assert!(matches!(Store::on_disk(&file), Err(OpenError::Format { found: 4, supported: 3 })));
    assert!(fs::read(&file).unwrap() == before);
}

#[tokio::test]
async fn turning_encryption_on_leaves_no_text_behind_even_of_removed_objects() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("db");
    let store = Store::on_disk(&file).unwrap();
    put(&store, "removed", Some(&"data 1".repeat(20_000))).await.unwrap();
    put(&store, "removed", None).await.unwrap();
    let crashed = fs::read(&file).unwrap();
    assert!(!places_of("data 1", &crashed).is_empty());
    store.close();
    fs::write(&file, crashed).unwrap();

    let configuration = "{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, resources: [{
        resources: ['*.*'], providers: [{aesgcm: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZg==}]}}]}]}";
    let codec = Codec::from_configuration(configuration.as_bytes()).unwrap();
    let encrypted = DataFile::read(&file, codec).unwrap().open().unwrap();
    assert_eq!(put(&encrypted, "new", Some("data 1")).await, Ok(store.revision() + 1));
    assert!(places_of("data 1", &fs::read(&file).unwrap()).is_empty());
}
