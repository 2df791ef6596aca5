//! Reading and printing a quantity.

use std::fmt;
use std::str::FromStr;

use super::{NANOS, Quantity, QuantityFormat, away_from_zero};

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")]
    Format,
    #[error("unable to parse numeric part of quantity")]
    Number,
    #[error("unable to parse quantity's suffix")]
    Suffix,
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
