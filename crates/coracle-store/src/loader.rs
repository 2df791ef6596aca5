//! Reading stored objects back, from a database file or a snapshot.

use coracle_object::Value;

use crate::{Codec, Entry, Object, codec};

pub(crate) struct Loader<'a> {
    codec: &'a Codec,
    neighbour: Value,
}

impl Loader<'_> {
    pub fn new(codec: &Codec) -> Loader<'_> {
        Loader { codec, neighbour: Value::Null }
    }

    pub fn load(&mut self, path: &str, revision: u64, bytes: &[u8]) -> Result<Entry, String> {
        let (resource, key) = codec::parse_path(path).ok_or_else(|| format!("{path:?} names no object"))?;
        let mut value = self.codec.decode(&resource, &key, bytes).map_err(|error| error.to_string())?;
        // Replicas sort next to each other, so this restores the sharing that they had when written.
        value.share_with(&self.neighbour);
        let object = Object::at_revision(value, revision);
        self.neighbour = object.value.clone();
        Ok(Entry { resource, key, object })
    }
}

/// Paths, revisions and stored bytes, loaded in order. Many are shared out among the cores.
pub(crate) fn load_all(codec: &Codec, rows: &[(String, u64, Vec<u8>)]) -> Result<Vec<Entry>, String> {
    const LEAST_PER_THREAD: usize = 1000;
    let load = |rows: &[(String, u64, Vec<u8>)]| {
        let mut loader = Loader::new(codec);
        rows.iter().map(|(path, revision, bytes)| loader.load(path, *revision, bytes)).collect::<Result<Vec<_>, _>>()
    };
    if rows.len() < 2 * LEAST_PER_THREAD {
        return load(rows);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let parts = rows.chunks(rows.len().div_ceil(cores).max(LEAST_PER_THREAD));
        let threads: Vec<_> = parts.map(|part| scope.spawn(|| load(part))).collect();
        threads.into_iter().try_fold(Vec::new(), |mut all, thread| {
            all.extend(thread.join().map_err(|_| "reading it hit a bug in Coracle")??);
            Ok(all)
        })
    })
}
