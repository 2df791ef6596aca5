//! The write-ahead log: the commits since the database's last one.
//!
//! A commit of the database writes seven scattered pages and one of the log a single page, for a third of the CPU.
//!
//! A frame is a byte of 1 (its format), the length of its [records](crate::backend::row), a CRC-32 of the database's
//! salt and the records (four bytes each, big-endian), and the records. The file is written over from its start after
//! each checkpoint, so it ends at the first frame that is torn or does not have the next revision.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use redb::{BackendError, StorageBackend};

use crate::backend::row::{self, Written};

const FORMAT: u8 = 1;
const HEAD_BYTES: usize = 9;
pub(super) const MOST_BYTES: usize = 1 << 20;
const MOST_FRAME_BYTES: usize = 128 << 10;
/// An fsync that must also allocate blocks costs twice as much, so the file grows ahead, by this many zeros.
const GROWTH_BYTES: usize = 64 << 10;
/// Writes are of whole blocks, from memory that is aligned likewise, so that they can go past the page cache.
const BLOCK_BYTES: usize = 4096;

pub(super) struct Wal {
    file: Box<dyn StorageBackend>,
    salt: u64,
    end: usize,
    length: usize,
    /// What the block that is being filled holds so far.
    last_block: Vec<u8>,
}

pub(super) fn beside(database: &Path) -> PathBuf {
    database.with_extension("wal")
}

/// The salt keeps out the frames of another database, and a frame that a client has hidden in an object.
fn head(salt: u64, records: &[u8]) -> Vec<u8> {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&salt.to_be_bytes());
    checksum.update(records);
    [&[FORMAT][..], &(records.len() as u32).to_be_bytes(), &checksum.finalize().to_be_bytes()].concat()
}

/// All of the file that can be a log.
pub(super) fn bytes_of(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MOST_BYTES as u64).read_to_end(&mut bytes).map(|_| bytes)
}

/// The writes that follow `revision`, oldest first.
pub(in crate::backend) fn replay(mut bytes: &[u8], salt: u64, revision: u64) -> Vec<Written<'_>> {
    let mut next_frame = || {
        let found = bytes.split_off(..HEAD_BYTES)?;
        let records = bytes.split_off(..u32::from_be_bytes(*found[1..].first_chunk()?) as usize)?;
        (found == head(salt, records)).then(|| row::parse(records))?
    };
    let mut writes = Vec::new();
    while let Some(frame) = next_frame()
        && frame.first().is_some_and(|first| first.revision == revision + writes.len() as u64 + 1)
    {
        writes.extend(frame);
    }
    writes
}

/// Writes the bytes, followed by zeros up to `length`.
fn write_aligned(file: &dyn StorageBackend, offset: usize, bytes: &[u8], length: usize) -> Result<(), BackendError> {
    let mut memory = Vec::<u8>::with_capacity(length + BLOCK_BYTES);
    let start = memory.as_ptr().align_offset(BLOCK_BYTES);
    memory.resize(start, 0);
    memory.extend_from_slice(bytes);
    memory.resize(start + length, 0);
    file.write(offset as u64, &memory[start..])
}

impl Wal {
    /// Empties the file, which may hold text that is now to be encrypted. It fails if the file takes no writes.
    pub fn new(file: impl StorageBackend, salt: u64) -> Result<Wal, BackendError> {
        file.set_len(0)?;
        file.set_len(BLOCK_BYTES as u64)?;
        write_aligned(&file, 0, &[], BLOCK_BYTES)?;
        Ok(Wal { file: Box::new(file), salt, end: 0, length: BLOCK_BYTES, last_block: Vec::new() })
    }

    /// A batch that is large gains little from the log, and would be written twice.
    pub fn takes(&self, bytes: usize) -> bool {
        bytes <= MOST_FRAME_BYTES && self.end + HEAD_BYTES + bytes <= MOST_BYTES
    }

    /// Returns after the fsync.
    pub fn append(&mut self, records: &[u8]) -> Result<(), BackendError> {
        let (start, end) = (self.end - self.last_block.len(), self.end + HEAD_BYTES + records.len());
        let mut padded_end = end.next_multiple_of(BLOCK_BYTES);
        if end > self.length {
            padded_end = end.next_multiple_of(GROWTH_BYTES);
            self.file.set_len(padded_end as u64)?;
            self.length = padded_end;
        }
        self.last_block.extend(head(self.salt, records));
        self.last_block.extend(records);
        write_aligned(&*self.file, start, &self.last_block, padded_end - start)?;
        self.last_block.drain(..self.last_block.len() - end % BLOCK_BYTES);
        self.end = end;
        self.file.sync_data()
    }

    /// Only once the database holds all of it.
    pub fn rewind(&mut self) {
        self.end = 0;
        self.last_block.clear();
    }
}
