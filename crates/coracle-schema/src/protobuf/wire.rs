//! Protobuf's wire format: numbered fields, with no knowledge of what they mean.

use coracle_object::{Str, Value, json};

use super::ProtobufError;

const VARINT: u8 = 0;
const FIXED64: u8 = 1;
const DELIMITED: u8 = 2;
const FIXED32: u8 = 5;

/// Writes a message, field by field.
#[derive(Default)]
pub struct Writer(Vec<u8>);

impl Writer {
    /// `room` is for what follows the prefix.
    pub(super) fn after(prefix: &[u8], room: usize) -> Writer {
        let mut bytes = Vec::with_capacity(prefix.len() + room);
        bytes.extend_from_slice(prefix);
        Writer(bytes)
    }

    pub fn int(&mut self, number: u32, value: impl Into<i64>) {
        self.tag(number, VARINT);
        self.varint(value.into() as u64);
    }

    pub fn double(&mut self, number: u32, value: f64) {
        self.tag(number, FIXED64);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    pub fn bytes(&mut self, number: u32, value: impl AsRef<[u8]>) {
        self.announce(number, value.as_ref().len());
        self.0.extend_from_slice(value.as_ref());
    }

    pub(super) fn json(&mut self, number: u32, value: &Value) {
        self.message(number, |out| json::write(&mut out.0, value));
    }

    /// Begins a field whose bytes are to follow.
    pub(super) fn announce(&mut self, number: u32, length: usize) {
        self.tag(number, DELIMITED);
        self.varint(length as u64);
    }

    pub fn message<T>(&mut self, number: u32, contents: impl FnOnce(&mut Writer) -> T) -> T {
        self.tag(number, DELIMITED);
        // Most lengths fit one byte. Moving the rare longer message costs less than measuring each one first.
        self.0.push(0);
        let start = self.0.len();
        let result = contents(self);
        let length = self.0.len() - start;
        if length < 0x80 {
            self.0[start - 1] = length as u8;
        } else {
            self.0[start - 1] = length as u8 | 0x80;
            self.varint(length as u64 >> 7);
            let more = self.0.len() - start - length;
            self.0[start..].rotate_right(more);
        }
        result
    }

    pub fn finish(self) -> Vec<u8> {
        self.0
    }

    fn tag(&mut self, number: u32, wire_type: u8) {
        self.varint(u64::from(number) << 3 | u64::from(wire_type));
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}

/// One field as it came. The default stands for an absent one, which reads as the zero of any type.
#[derive(Clone, Copy, Default)]
pub(super) struct Record<'a> {
    pub number: u32,
    wire_type: u8,
    bits: u64,
    bytes: &'a [u8],
}

impl<'a> Record<'a> {
    pub fn is_present(self) -> bool {
        self.number != 0
    }

    pub fn int(self) -> Result<i64, ProtobufError> {
        self.expect(VARINT).map(|()| self.bits as i64)
    }

    pub fn double(self) -> Result<f64, ProtobufError> {
        self.expect(FIXED64).map(|()| f64::from_bits(self.bits))
    }

    pub fn bytes(self) -> Result<&'a [u8], ProtobufError> {
        self.expect(DELIMITED).map(|()| self.bytes)
    }

    /// Broken UTF-8 becomes replacement characters, as it does when Go prints it.
    pub fn text(self) -> Result<Str, ProtobufError> {
        self.bytes().map(Str::from_utf8_lossy)
    }

    /// The integers of a repeated field, which may come one by one or packed.
    pub fn unpack(self) -> Result<Vec<Record<'a>>, ProtobufError> {
        let Ok(bytes) = self.bytes() else { return Ok(vec![self]) };
        let mut reader = Reader(bytes);
        let next = || (!reader.0.is_empty()).then(|| Ok(Record { wire_type: VARINT, bits: reader.varint()?, ..self }));
        std::iter::from_fn(next).collect()
    }

    fn expect(self, wanted: u8) -> Result<(), ProtobufError> {
        let Record { number, wire_type, .. } = self;
        if wire_type == wanted || number == 0 {
            Ok(())
        } else {
            Err(ProtobufError::WrongWireType { number, wire_type })
        }
    }
}

/// The fields of a message that are still to be read.
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// The fields numbered 1 to `N`, the last of each.
    pub fn pick<const N: usize>(bytes: &'a [u8]) -> Result<[Record<'a>; N], ProtobufError> {
        let (mut reader, mut picked) = (Reader(bytes), [Record::default(); N]);
        while let Some(record) = reader.record()? {
            if let Some(slot) = picked.get_mut(record.number as usize - 1) {
                *slot = record;
            }
        }
        Ok(picked)
    }

    pub fn record(&mut self) -> Result<Option<Record<'a>>, ProtobufError> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let tag = self.varint()?;
        let wire_type = tag as u8 & 7;
        let illegal = || ProtobufError::IllegalTag { number: tag >> 3, wire_type };
        let number = u32::try_from(tag >> 3).ok().filter(|number| *number != 0).ok_or_else(illegal)?;
        let mut record = Record { number, wire_type, ..Record::default() };
        match wire_type {
            VARINT => record.bits = self.varint()?,
            FIXED64 => record.bits = self.take(8)?.iter().rfold(0, |bits, byte| bits << 8 | u64::from(*byte)),
            FIXED32 => record.bytes = self.take(4)?,
            DELIMITED => record.bytes = self.varint().and_then(|length| self.take(length))?,
            _ => return Err(illegal()),
        }
        Ok(Some(record))
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], ProtobufError> {
        self.0.split_off(..usize::try_from(length).unwrap_or(usize::MAX)).ok_or(ProtobufError::Truncated)
    }

    fn varint(&mut self) -> Result<u64, ProtobufError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first().ok_or(ProtobufError::Truncated)?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(ProtobufError::Overflow)
    }
}
