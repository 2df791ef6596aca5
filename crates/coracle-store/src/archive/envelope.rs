//! Format 1 of a snapshot file: a line that names the format, then the body's length (eight bytes) and its CRC-32
//! (four bytes), both big-endian, and then the body, which is a protobuf message.

use std::cmp::Ordering;

use bytes::Bytes;

pub(super) const OPENING: &str = "coracle snapshot format ";
const FORMAT: u64 = 1;

/// What comes before a body of these parts.
pub(super) fn header<E>(parts: impl Iterator<Item = Result<Bytes, E>>) -> Result<Bytes, E> {
    let (mut length, mut checksum) = (0, crc32fast::Hasher::new());
    for part in parts {
        let part = part?;
        length += part.len() as u64;
        checksum.update(&part);
    }
    let (length, checksum) = (length.to_be_bytes(), checksum.finalize().to_be_bytes());
    Ok([format!("{OPENING}{FORMAT}\n").as_bytes(), &length, &checksum].concat().into())
}

/// The body, if it is whole.
pub(super) fn unwrap(bytes: &[u8]) -> Result<&[u8], String> {
    let cut_short = || format!("it is truncated: it ends after {} bytes", bytes.len());
    let rest = match bytes.strip_prefix(OPENING.as_bytes()) {
        Some(rest) => rest,
        None if bytes.is_empty() => return Err("it is empty".to_owned()),
        None if OPENING.as_bytes().starts_with(bytes) => return Err(cut_short()),
        None => return Err("it is not a Coracle snapshot".to_owned()),
    };
    let (format, rest) = rest.split_at(rest.iter().position(|byte| *byte == b'\n').ok_or_else(cut_short)?);
    match str::from_utf8(format).ok().and_then(|format| format.parse::<u64>().ok()) {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => {
            return Err(format!(
                "it has format {newer}, from a newer release, and this one reads only format {FORMAT}"
            ));
        }
        _ => return Err("it is damaged: its first line names no format".to_owned()),
    }
    let (length, rest) = rest[1..].split_first_chunk().ok_or_else(cut_short)?;
    let (checksum, body) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let (expected, found) = (u64::from_be_bytes(*length), body.len() as u64);
    match (found.cmp(&expected), crc32fast::hash(body) == u32::from_be_bytes(*checksum)) {
        (Ordering::Equal, true) => Ok(body),
        (Ordering::Less, false) => Err(format!("it is truncated: its last {} bytes are missing", expected - found)),
        (Ordering::Equal, false) => Err("it is damaged: its checksum does not match".to_owned()),
        _ => Err("it is damaged: its length is not the one that it states".to_owned()),
    }
}
