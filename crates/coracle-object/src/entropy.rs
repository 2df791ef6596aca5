//! The only source of chance, so that a run can be repeated from its seed.

use parking_lot::Mutex;

use crate::Str;
use crate::names::GENERATED_ALPHABET;

/// Draws UIDs and name suffixes. Not for secrets.
pub struct Entropy(Mutex<fastrand::Rng>);

impl Entropy {
    pub fn from_seed(seed: u64) -> Entropy {
        Entropy(Mutex::new(fastrand::Rng::with_seed(seed)))
    }

    /// A number in `0..bound`, or 0 if that is empty.
    pub fn below(&self, bound: u64) -> u64 {
        self.0.lock().u64(..bound.max(1))
    }

    /// A version 4 UUID.
    pub fn uid(&self) -> Str {
        let bits = (self.0.lock().u128(..) & !(0xf << 76 | 0x3 << 62)) | 0x4 << 76 | 0x2 << 62;
        let hex = format!("{bits:032x}");
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
    }

    /// `prefix`, cut to leave room in a DNS label, and five random characters.
    pub fn name(&self, prefix: &str) -> Str {
        let mut name = Str::from(&prefix[..prefix.floor_char_boundary(58)]);
        let mut rng = self.0.lock();
        name.extend((0..5).map(|_| char::from(GENERATED_ALPHABET[rng.usize(..GENERATED_ALPHABET.len())])));
        name
    }
}
