//! Amounts such as `100m` and `1.5Gi`.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use crate::Value;

const NANOS: i128 = 1_000_000_000;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QuantityFormat {
    #[default]
    DecimalSi,
    BinarySi,
    DecimalExponent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")]
    Format,
    #[error("unable to parse numeric part of quantity")]
    Number,
    #[error("unable to parse quantity's suffix")]
    Suffix,
}

/// An amount to nine decimal places, up to about 10^29, and the notation that it prints in.
/// Comparisons look at the amount alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    pub format: QuantityFormat,
}

impl Quantity {
    pub const fn from_nanos(nanos: i128, format: QuantityFormat) -> Quantity {
        Quantity { nanos, format }
    }

    pub const fn from_int(units: i64, format: QuantityFormat) -> Quantity {
        Quantity { nanos: units as i128 * NANOS, format }
    }

    pub const fn nanos(self) -> i128 {
        self.nanos
    }

    /// Whole units, rounded away from zero.
    pub fn value(self) -> i64 {
        self.count(NANOS)
    }

    /// Thousandths, rounded away from zero.
    pub fn milli_value(self) -> i64 {
        self.count(NANOS / 1000)
    }

    pub fn round_up_to_milli(self) -> Quantity {
        Quantity { nanos: away_from_zero(self.nanos, NANOS / 1000).saturating_mul(NANOS / 1000), ..self }
    }

    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    pub fn is_negative(self) -> bool {
        self.nanos < 0
    }

    pub fn is_whole(self) -> bool {
        self.nanos % NANOS == 0
    }

    fn count(self, unit: i128) -> i64 {
        away_from_zero(self.nanos, unit).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

fn away_from_zero(amount: i128, unit: i128) -> i128 {
    amount / unit + (amount % unit).signum()
}

/// A suffix as its notation, its power of ten and its power of two.
fn parse_suffix(suffix: &str) -> Result<(QuantityFormat, i64, u32), QuantityError> {
    let exponent = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
    if !exponent.strip_prefix(['+', '-']).unwrap_or(exponent).bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(QuantityError::Format);
    }
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Ok((QuantityFormat::DecimalSi, 3 * index as i64 - 9, 0));
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Ok((QuantityFormat::BinarySi, 0, 10 * index as u32));
    }
    let exponent: i32 = suffix.strip_prefix(['e', 'E']).and_then(|e| e.parse().ok()).ok_or(QuantityError::Suffix)?;
    Ok((QuantityFormat::DecimalExponent, exponent.into(), 0))
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Quantity, QuantityError> {
        fn split_digits(text: &str) -> (&str, &str) {
            text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
        }
        if text.is_empty() {
            return Err(QuantityError::Format);
        }
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (format, mut tens, twos) = parse_suffix(suffix)?;
        // A suffix alone reads as zero, unless upstream would need its slow parser for it.
        if whole.is_empty() && fraction.is_empty() && (twos >= 50 || tens < -9) {
            return Err(QuantityError::Number);
        }
        tens += 9 - fraction.len() as i64;

        // Digits that the mantissa has no room for only decide the rounding.
        let (mut mantissa, mut inexact) = (0i128, false);
        for digit in whole.bytes().chain(fraction.bytes()) {
            if mantissa < (i128::MAX >> twos) / 100 {
                mantissa = mantissa * 10 + i128::from(digit - b'0');
            } else {
                tens += 1;
                inexact |= digit != b'0';
            }
        }
        let mantissa = (mantissa + i128::from(inexact)) << twos;
        let scale = 10i128.saturating_pow(tens.unsigned_abs().min(40) as u32);
        let mut nanos = if tens >= 0 { mantissa.saturating_mul(scale) } else { away_from_zero(mantissa, scale) };
        if format == QuantityFormat::BinarySi {
            nanos = nanos.min(i128::from(i64::MAX) * NANOS);
        }
        Ok(Quantity { nanos: if text.starts_with('-') { -nanos } else { nanos }, format })
    }
}

/// The canonical form: no fraction, and the largest suffix that loses nothing.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn reduce(mut amount: i128, base: i128, most_steps: usize) -> (i128, usize) {
            let mut steps = 0;
            while amount % base == 0 && steps < most_steps {
                (amount, steps) = (amount / base, steps + 1);
            }
            (amount, steps)
        }
        match self.format {
            _ if self.is_zero() => f.write_str("0"),
            QuantityFormat::BinarySi if self.is_whole() && self.nanos.unsigned_abs() >= 1024 * NANOS as u128 => {
                let (amount, steps) = reduce(self.nanos / NANOS, 1024, BINARY_SUFFIXES.len() - 1);
                write!(f, "{amount}{}", BINARY_SUFFIXES[steps])
            }
            QuantityFormat::DecimalExponent => match reduce(self.nanos, 1000, usize::MAX) {
                (amount, 3) => write!(f, "{amount}"),
                (amount, steps) => write!(f, "{amount}e{}", 3 * steps as i64 - 9),
            },
            _ => {
                let (amount, steps) = reduce(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
                write!(f, "{amount}{}", DECIMAL_SUFFIXES[steps])
            }
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Quantity) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Add for Quantity {
    type Output = Quantity;

    fn add(self, other: Quantity) -> Quantity {
        let format = if self.is_zero() { other.format } else { self.format };
        Quantity { nanos: self.nanos.saturating_add(other.nanos), format }
    }
}

impl Sub for Quantity {
    type Output = Quantity;

    fn sub(self, other: Quantity) -> Quantity {
        self.add(Quantity { nanos: other.nanos.saturating_neg(), ..other })
    }
}

impl From<Quantity> for Value {
    fn from(quantity: Quantity) -> Value {
        quantity.to_string().into()
    }
}

impl Value {
    /// The amount in a normalised quantity field.
    pub fn quantity(&self) -> Option<Quantity> {
        self.as_str()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_print_in_canonical_form() {
        let cases = [
            ("0.5", "500m"),
            ("1000m", "1"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("1000k", "1M"),
            ("12e6", "12e6"),
            ("1e1", "10"),
            ("0.0001", "100u"),
            ("0.5Ki", "512"),
            ("-0.0000000001", "-1n"),
            ("16Ei", "9223372036854775807"),
            ("1e-2000000000", "1e-9"),
        ];
        for (text, canonical) in cases {
            assert_eq!(text.parse::<Quantity>().unwrap().to_string(), canonical, "{text}");
        }
    }

    #[test]
    fn a_bad_suffix_is_told_from_a_bad_format() {
        assert_eq!("1K".parse::<Quantity>(), Err(QuantityError::Suffix));
        assert_eq!("1GB".parse::<Quantity>(), Err(QuantityError::Format));
    }
}
