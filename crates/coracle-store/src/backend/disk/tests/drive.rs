//! A drive that fails when told to, and after a power cut keeps only some of what was not yet synced.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use coracle_object::Entropy;
use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

const SECTOR: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct Drive(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    /// What reads see.
    cached: Vec<u8>,
    /// What is safe.
    synced: Vec<u8>,
    unsynced: Vec<Step>,
    fault: Option<Fault>,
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
    /// The file cannot grow.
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
    pub fn holding(bytes: Vec<u8>) -> Drive {
        Drive(Arc::new(Mutex::new(State { cached: bytes.clone(), synced: bytes, ..State::default() })))
    }

    pub fn fail(&self, fault: Fault) {
        self.0.lock().fault = Some(fault);
    }

    /// Each unsynced sector and resize is kept or lost by itself, so writes are dropped, torn and reordered.
    pub fn after_power_cut(&self, chance: &Entropy) -> Drive {
        let (state, percent_kept) = (self.0.lock(), [0, 50, 95, 100][chance.below(4) as usize]);
        let mut file = state.synced.clone();
        state.unsynced.iter().filter(|_| chance.below(100) < percent_kept).for_each(|step| step.apply(&mut file));
        Drive::holding(file)
    }

    /// No steps is a sync.
    fn change(&self, steps: Vec<Step>) -> Result<(), BackendError> {
        let State { cached, synced, unsynced, fault } = &mut *self.0.lock();
        let fail = |error: io::Error| Err(BackendError::Io(error));
        match (fault, &steps[..]) {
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

impl StorageBackend for Drive {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let state = self.0.lock();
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
        let sectors = (offset as usize..).step_by(SECTOR).zip(bytes.chunks(SECTOR));
        self.change(sectors.map(|(start, sector)| Step::Write(start, sector.to_vec())).collect())
    }
}
