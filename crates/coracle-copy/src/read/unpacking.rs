//! The files of an archive, within a bound on what it may unpack to.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;

/// Dumps of replicas shrink to about a hundredth, and a run of one byte to a thousandth.
const MOST_TIMES: u64 = 400;
const ALWAYS_ALLOWED: u64 = 64 << 20;
const MOST_BYTES: u64 = 16 << 30;

type Visit<'a> = &'a mut dyn FnMut(&str, &mut dyn Read);

/// The bytes that have been read of an archive, and those that they have given.
#[derive(Default)]
struct Tally {
    packed: Cell<u64>,
    unpacked: Cell<u64>,
}

struct Counted<R> {
    stream: R,
    tally: Rc<Tally>,
    count: fn(&Tally) -> &Cell<u64>,
}

impl Tally {
    fn check(&self) -> io::Result<()> {
        if self.unpacked.get() <= MOST_BYTES.min(ALWAYS_ALLOWED + self.packed.get() * MOST_TIMES) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it unpacks to over {MOST_TIMES} times its size or {} GiB; if that is right, unpack it and give the folder",
            MOST_BYTES >> 30
        )))
    }
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.tally.check()?;
        let length = self.stream.read(buffer)?;
        (self.count)(&self.tally).update(|count| count + length as u64);
        Ok(length)
    }
}

pub(super) fn gunzip(stream: &mut dyn Read) -> impl Read {
    let tally = Rc::<Tally>::default();
    let packed = Counted { stream, tally: tally.clone(), count: |tally| &tally.packed };
    Counted { stream: MultiGzDecoder::new(packed), tally, count: |tally| &tally.unpacked }
}

/// Links are passed over, and so are sparse files, which unpack to more than they hold.
pub(super) fn tar(stream: &mut dyn Read, visit: Visit) -> io::Result<()> {
    let mut archive = tar::Archive::new(stream);
    for entry in archive.entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            visit(&name, &mut entry);
        }
    }
    // The checksum of a compressed stream comes last.
    io::copy(archive.into_inner(), &mut io::sink()).map(drop)
}

pub(super) fn zip(stream: &mut dyn Read, visit: Visit) -> io::Result<()> {
    // Its index is at its end.
    let mut bytes = Vec::new();
    let tally = Rc::new(Tally { packed: Cell::new(stream.read_to_end(&mut bytes)? as u64), ..Tally::default() });
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    for index in 0..archive.len() {
        let file = archive.by_index(index)?;
        if file.is_file() {
            let name = String::from_utf8_lossy(file.name_raw()).into_owned();
            visit(&name, &mut Counted { stream: file, tally: tally.clone(), count: |tally| &tally.unpacked });
            tally.check()?;
        }
    }
    Ok(())
}
