//! A drive that fails when told to, and after a power cut keeps only some of what was not yet synced.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use coracle_object::Entropy;
use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

const SECTOR: usize = 512;

#[derive(Clone, Debug)]
pub struct Drive {
    pub database: File,
    pub log: File,
}

#[derive(Clone, Debug)]
pub struct File {
    state: Arc<Mutex<State>>,
    /// The whole drive's.
    fault: Arc<Mutex<Option<Fault>>>,
}

#[derive(Debug, Default)]
struct State {
    /// What reads see.
    cached: Vec<u8>,
    /// What is safe.
    synced: Vec<u8>,
    unsynced: Vec<Step>,
}

#[derive(Debug)]
enum Step {
    Write(usize, Vec<u8>),
    Resize(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// After this many more writes, resizes and syncs, none works.
    DeadAfter(u64),
    /// No file can grow.
    Full,
    NoSync,
}

impl Step {
    fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Step::Resize(length) => file.resize(*length, 0),
            // A sector beyond a growth that was lost is lost with it.
            Step::Write(start, bytes) => {
                file.get_mut(*start..start + bytes.len()).into_iter().for_each(|place| place.copy_from_slice(bytes));
            }
        }
    }
}

impl Drive {
    /// The database's bytes, and the log's.
    pub fn holding(files: [Vec<u8>; 2]) -> Drive {
        let fault = Arc::default();
        let [database, log] = files.map(|bytes| File {
            state: Arc::new(Mutex::new(State { cached: bytes.clone(), synced: bytes, ..State::default() })),
            fault: Arc::clone(&fault),
        });
        Drive { database, log }
    }

    pub fn fail(&self, fault: Fault) {
        *self.log.fault.lock() = Some(fault);
    }

    /// Each unsynced sector and resize is kept or lost by itself, so writes are dropped, torn and reordered.
    pub fn after_power_cut(&self, chance: &Entropy) -> Drive {
        Drive::holding([&self.database, &self.log].map(|file| {
            let (state, percent_kept) = (file.state.lock(), [0, 50, 95, 100][chance.below(4) as usize]);
            let mut bytes = state.synced.clone();
            state.unsynced.iter().filter(|_| chance.below(100) < percent_kept).for_each(|step| step.apply(&mut bytes));
            bytes
        }))
    }
}

impl File {
    pub fn bytes(&self) -> Vec<u8> {
        self.state.lock().cached.clone()
    }

    /// No steps is a sync.
    fn change(&self, steps: Vec<Step>) -> Result<(), BackendError> {
        let State { cached, synced, unsynced } = &mut *self.state.lock();
        let fail = |error: io::Error| Err(BackendError::Io(error));
        match (&mut *self.fault.lock(), &steps[..]) {
            (Some(Fault::DeadAfter(0)), _) => return fail(io::Error::other("no power")),
            (Some(Fault::DeadAfter(left)), _) => *left -= 1,
            (Some(Fault::Full), [Step::Resize(length)]) if *length > cached.len() => {
                return fail(ErrorKind::StorageFull.into());
            }
            (Some(Fault::NoSync), []) => return fail(io::Error::other("fsync failed")),
            _ => {}
        }
        if steps.is_empty() {
            unsynced.drain(..).for_each(|step| step.apply(synced));
        }
        steps.iter().for_each(|step| step.apply(cached));
        unsynced.extend(steps);
        Ok(())
    }
}

impl StorageBackend for File {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state.lock().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let state = self.state.lock();
        let bytes = state.cached.get(offset as usize..offset as usize + out.len());
        bytes.map(|bytes| out.copy_from_slice(bytes)).ok_or(BackendError::Io(ErrorKind::UnexpectedEof.into()))
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.change(vec![Step::Resize(length as usize)])
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.change(Vec::new())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        let start = offset as usize;
        let (first, rest) = bytes.split_at(bytes.len().min(SECTOR - start % SECTOR));
        let sectors =
            [(start, first)].into_iter().chain((start + first.len()..).step_by(SECTOR).zip(rest.chunks(SECTOR)));
        self.change(sectors.map(|(start, sector)| Step::Write(start, sector.to_vec())).collect())
    }
}
