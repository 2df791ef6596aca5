//! Storage that reads a file and keeps every write to itself.
//!
//! redb writes as it opens and repairs a file. Through this it can do both before we know that the file is sound.

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub(super) struct Untouched<S> {
    storage: S,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    length: u64,
    /// How much of the storage has never been cut off.
    original: u64,
    /// Each with its offset, oldest first. An open makes only a handful.
    writes: Vec<(u64, Vec<u8>)>,
}

impl<S: StorageBackend> Untouched<S> {
    pub fn new(storage: S) -> Result<Untouched<S>, BackendError> {
        let length = storage.len()?;
        Ok(Untouched { storage, changes: Mutex::new(Changes { length, original: length, writes: Vec::new() }) })
    }
}

impl<S: StorageBackend> StorageBackend for Untouched<S> {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes.lock().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let (changes, end) = (self.changes.lock(), offset.saturating_add(out.len() as u64));
        if end > changes.length {
            return Err(BackendError::Io(std::io::ErrorKind::UnexpectedEof.into()));
        }
        let (stored, beyond) = out.split_at_mut((changes.original.clamp(offset, end) - offset) as usize);
        beyond.fill(0);
        if !stored.is_empty() {
            self.storage.read(offset, stored)?;
        }
        for (start, bytes) in &changes.writes {
            let (from, to) = (offset.max(*start), end.min(start + bytes.len() as u64));
            if from < to {
                let within = |base: u64| (from - base) as usize..(to - base) as usize;
                out[within(offset)].copy_from_slice(&bytes[within(*start)]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let mut changes = self.changes.lock();
        (changes.length, changes.original) = (length, changes.original.min(length));
        changes.writes.iter_mut().for_each(|(start, bytes)| bytes.truncate(length.saturating_sub(*start) as usize));
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        let mut changes = self.changes.lock();
        changes.length = changes.length.max(offset + bytes.len() as u64);
        changes.writes.push((offset, bytes.to_vec()));
        Ok(())
    }

    fn close(&self) -> Result<(), BackendError> {
        self.storage.close()
    }
}
