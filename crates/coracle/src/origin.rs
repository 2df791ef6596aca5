//! What a cluster starts from: a snapshot of a Coracle cluster, or a dump of any.

use std::fs::File;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coracle_auth::ClusterKeys;
use coracle_copy::{Context, Dump};
use coracle_object::time::Timestamp;
use coracle_object::{ORIGINALS, Original, Value};
use coracle_store::{Archive, Codec, Store};

use crate::shape::record::Record;
use crate::snapshot::Restored;
use crate::{Error, Snapshot, shape};

#[derive(Clone, Debug)]
pub enum Origin {
    Snapshot(Snapshot),
    Dump(Arc<Dump>),
    /// Either of those, yet to be read.
    File(PathBuf),
}

impl Origin {
    /// Reads it once, so it may be a pipe.
    pub fn read(path: &Path) -> Result<Origin, Error> {
        let read = || -> Result<Origin, Box<dyn std::error::Error>> {
            if path.is_dir() {
                return Ok(Origin::Dump(coracle_copy::read(path)?.into()));
            }
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            (&mut file).take(Archive::OPENING.len() as u64).read_to_end(&mut bytes)?;
            if Archive::OPENING.as_bytes().starts_with(&bytes) {
                file.read_to_end(&mut bytes)?;
                return Ok(Origin::Snapshot(Snapshot::parse(bytes)?));
            }
            Ok(Origin::Dump(coracle_copy::read_stream(&mut io::Cursor::new(bytes).chain(file))?.into()))
        };
        read().map_err(|problem| Error::Restore { path: Some(path.to_owned()), problem: problem.to_string() })
    }

    /// Those under which the original was known, the chosen one first.
    pub fn contexts(&self) -> &[Context] {
        if let Origin::Dump(dump) = self { &dump.origin.contexts } else { &[] }
    }

    pub(crate) fn open(self, codec: &Codec, now: Timestamp) -> Result<Restored, Error> {
        match self {
            Origin::Snapshot(snapshot) => {
                snapshot.open(codec, now).map_err(|problem| Error::Restore { path: None, problem })
            }
            Origin::Dump(dump) => copy(&dump, now),
            Origin::File(path) => Origin::read(&path)?.open(codec, now).map_err(|error| match error {
                Error::Restore { problem, .. } => Error::Restore { path: Some(path), problem },
                other => other,
            }),
        }
    }
}

/// It has only the original's Nodes, and new keys, so that neither takes the other's credentials.
fn copy(dump: &Dump, now: Timestamp) -> Result<Restored, Error> {
    let (copy, mut record) = (dump.to_copy(now), Record::default());
    let options = [
        (shape::KUBERNETES_VERSION, Value::from(copy.version.to_string())),
        (shape::NODES, 0.into()),
        (shape::FEATURE_GATES, copy.feature_gates.iter().collect()),
        (shape::RUNTIME_CONFIG, copy.runtime_config.iter().collect()),
        (shape::SERVICE_RANGE, copy.service_range.into()),
        (shape::NODE_PORTS, copy.node_ports.into()),
    ];
    options.into_iter().filter(|(_, value)| value.is_set()).for_each(|(option, value)| record.shape.set(option, value));
    let objects = record.put_into(&copy.objects).restored_at(now);
    Ok(Restored { objects, keys: ClusterKeys::generate(now).map_err(Error::start)?, taken: now })
}

/// `None` unless the cluster is a copy of another.
pub(crate) fn original_of(store: &Store) -> Result<Option<Arc<Original>>, Error> {
    let record = store.collection(&ORIGINALS).all("").pop();
    record.map(|record| Original::from_value(&record.value).map(Arc::new).map_err(Error::start)).transpose()
}
