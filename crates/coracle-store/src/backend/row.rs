//! One row of the [journal](super::journal): records, compressed if they are many.
//!
//! A record is the revision (eight bytes), the lengths of the path and of the stored bytes (four each; all ones for a
//! removal), and those two. Numbers are big-endian, so a row of plain records starts with 0. One that starts with 1 goes
//! on with the length of the records (four bytes, little-endian) and an LZ4 block of them.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

const HEAD_BYTES: usize = 16;
const REMOVED: u32 = u32::MAX;
const COMPRESSED: u8 = 1;
/// Replicas and their revisions are much alike, but a few records have little to share.
const LEAST_COMPRESSED_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub path: &'a str,
    pub revision: u64,
    /// `None` removes the object.
    pub bytes: Option<&'a [u8]>,
}

impl Written<'_> {
    pub fn size(&self) -> usize {
        HEAD_BYTES + self.path.len() + self.bytes.map_or(0, <[u8]>::len)
    }

    pub fn add_to(&self, records: &mut Vec<u8>) {
        records.extend(self.revision.to_be_bytes());
        records.extend((self.path.len() as u32).to_be_bytes());
        records.extend(self.bytes.map_or(REMOVED, |bytes| bytes.len() as u32).to_be_bytes());
        records.extend_from_slice(self.path.as_bytes());
        records.extend_from_slice(self.bytes.unwrap_or_default());
    }
}

/// In their order.
pub(super) fn last_of_each_path<'a>(records: &[Written<'a>]) -> Vec<Written<'a>> {
    let mut seen = FxHashSet::default();
    let mut last: Vec<_> = records.iter().rev().filter(|written| seen.insert(written.path)).copied().collect();
    last.reverse();
    last
}

pub(super) fn pack(records: &[u8]) -> Cow<'_, [u8]> {
    if records.len() < LEAST_COMPRESSED_BYTES {
        return records.into();
    }
    [&[COMPRESSED], &*lz4_flex::block::compress_prepend_size(records)].concat().into()
}

pub(super) fn unpack(row: &[u8]) -> Option<Cow<'_, [u8]>> {
    match row {
        [COMPRESSED, block @ ..] => lz4_flex::block::decompress_size_prepended(block).ok().map(Cow::Owned),
        records => Some(records.into()),
    }
}

pub(super) fn parse(mut records: &[u8]) -> Option<Vec<Written<'_>>> {
    let mut parsed = Vec::new();
    while !records.is_empty() {
        let revision = u64::from_be_bytes(records.split_off(..8)?.try_into().ok()?);
        let mut length = || Some(u32::from_be_bytes(records.split_off(..4)?.try_into().ok()?));
        let (path, stored) = (length()?, length()?);
        let path = str::from_utf8(records.split_off(..path as usize)?).ok()?;
        let bytes = if stored == REMOVED { None } else { Some(records.split_off(..stored as usize)?) };
        parsed.push(Written { path, revision, bytes });
    }
    Some(parsed)
}
