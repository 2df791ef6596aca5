//! Amounts such as `1.5Gi`.

use coracle_object::{Quantity as Amount, QuantityFormat};

use super::ONE;
use crate::cost::Cost;
use crate::value::Val::{self, Int, Quantity, Text};

functions! {
    "quantity(string) Quantity", Cost::Parse(1), [Text(text)] => text.parse::<Amount>().map_err(|error| error.to_string())?;
    "isQuantity(string) bool", Cost::Parse(1), [Text(text)] => text.parse::<Amount>().is_ok();
    "sign(Quantity) int", ONE, [Quantity(amount)] => amount.nanos().cmp(&0);
    "Quantity.isGreaterThan(Quantity) bool", ONE, [Quantity(a), Quantity(b)] => a > b;
    "Quantity.isLessThan(Quantity) bool", ONE, [Quantity(a), Quantity(b)] => a < b;
    "Quantity.compareTo(Quantity) int", ONE, [Quantity(a), Quantity(b)] => a.cmp(b);
    "Quantity.asApproximateFloat() double", ONE, [Quantity(amount)] => amount.nanos() as f64 / 1e9;
    "Quantity.isInteger() bool", ONE, [Quantity(amount)] => whole(amount).is_some();
    "Quantity.asInteger() int", ONE, [Quantity(amount)] => whole(amount).ok_or("cannot convert value to integer")?;
    "Quantity.add(Quantity) Quantity", ONE, [Quantity(a), Quantity(b)] => **a + **b;
    "Quantity.sub(Quantity) Quantity", ONE, [Quantity(a), Quantity(b)] => **a - **b;
    "Quantity.add(int) Quantity", ONE, [Quantity(a), Int(b)] => **a + Amount::from_int(*b, QuantityFormat::DecimalSi);
    "Quantity.sub(int) Quantity", ONE, [Quantity(a), Int(b)] => **a - Amount::from_int(*b, QuantityFormat::DecimalSi);
}

fn whole(amount: &Amount) -> Option<i64> {
    i64::try_from(amount.nanos() / 1_000_000_000).ok().filter(|_| amount.is_whole())
}
