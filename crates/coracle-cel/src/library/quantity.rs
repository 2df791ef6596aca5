//! Amounts such as `1.5Gi`.

use coracle_object::{Quantity as Amount, QuantityFormat};

use super::ONE;
use crate::cost::Cost;
use crate::value::Val::{self, Int, Quantity, Text};

functions! {
    "quantity(string) Quantity", Cost::Parse(1), [Text(text)] => parse_quantity(text)?;
    "isQuantity(string) bool", Cost::Parse(1), [Text(text)] => text.parse::<Amount>().is_ok();
    "sign(Quantity) int", ONE, [Quantity(amount, _)] => amount.nanos().cmp(&0);
    "Quantity.isGreaterThan(Quantity) bool", ONE, [Quantity(a, _), Quantity(b, _)] => a > b;
    "Quantity.isLessThan(Quantity) bool", ONE, [Quantity(a, _), Quantity(b, _)] => a < b;
    "Quantity.compareTo(Quantity) int", ONE, [Quantity(a, _), Quantity(b, _)] => a.cmp(b);
    "Quantity.asApproximateFloat() double", ONE, [Quantity(amount, _)] => amount.nanos() as f64 / 1e9;
    "Quantity.isInteger() bool", ONE, [Quantity(amount, units)] => whole(amount, *units).is_some();
    "Quantity.asInteger() int", ONE, [Quantity(amount, units)] => whole(amount, *units).ok_or("cannot convert value to integer")?;
    "Quantity.add(Quantity) Quantity", ONE, [Quantity(a, x), Quantity(b, y)] => (**a + **b, *x && *y);
    "Quantity.sub(Quantity) Quantity", ONE, [Quantity(a, x), Quantity(b, y)] => (**a - **b, *x && *y);
    "Quantity.add(int) Quantity", ONE, [Quantity(a, x), Int(b)] => (**a + count(*b), *x);
    "Quantity.sub(int) Quantity", ONE, [Quantity(a, x), Int(b)] => (**a - count(*b), *x);
}

pub(crate) fn parse_quantity(text: &str) -> crate::eval::Outcome {
    Ok((text.parse::<Amount>().map_err(|error| error.to_string())?, is_in_whole_units(text)).into())
}

fn count(units: i64) -> Amount {
    Amount::from_int(units, QuantityFormat::DecimalSi)
}

fn whole(amount: &Amount, in_whole_units: bool) -> Option<i64> {
    i64::try_from(amount.nanos() / 1_000_000_000).ok().filter(|_| in_whole_units)
}

/// True of `1.5k`, but not of `1000m`, `1.0` or `1.5Ki`, nor of one such as `100Ti` that might not have fitted in 64 bits.
fn is_in_whole_units(text: &str) -> bool {
    let (number, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let decimals = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|own| *own == suffix);
    let digits = number.trim_start_matches(['+', '-', '0']).replace('.', "").len().max(1);
    if binary.map_or(digits > 18, |power| digits + 3 * power > 11) {
        return false;
    }
    let last_place = format!("1{suffix}").parse::<Amount>().map_or(0, Amount::nanos);
    let scale = u32::try_from(9 + decimals).ok().and_then(|places| 10_i128.checked_pow(places));
    scale.is_some_and(|scale| last_place % scale == 0)
}
