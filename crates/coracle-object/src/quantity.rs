//! Amounts such as `100m` and `1.5Gi`.

mod notation;

use std::cmp::Ordering;
use std::ops::{Add, Sub};

pub use self::notation::QuantityError;
use crate::Value;

const NANOS: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QuantityFormat {
    #[default]
    DecimalSi,
    BinarySi,
    DecimalExponent,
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
