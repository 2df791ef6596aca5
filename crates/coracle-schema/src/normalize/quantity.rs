//! Quantities, which keep the spelling that they came in when it passes upstream's quick test for being canonical.

use coracle_object::{Quantity, QuantityError, QuantityFormat, Value};

pub(super) fn normal(value: &Value) -> Result<Option<Value>, QuantityError> {
    let number;
    let text = match value {
        Value::String(text) => text.trim(),
        Value::Int(_) | Value::Float(_) => {
            number = value.to_string();
            &number
        }
        _ => return Err(QuantityError::Format),
    };
    let quantity: Quantity = text.parse()?;
    let canonical;
    let spelling = if keeps_spelling(text, quantity.format) {
        text
    } else {
        canonical = quantity.to_string();
        &canonical
    };
    Ok((value.as_str() != Some(spelling)).then(|| spelling.into()))
}

/// So `+1`, `01Ki`, `1E3` and `1.500k` stay as they are.
fn keeps_spelling(text: &str, format: QuantityFormat) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let (number, suffix) = unsigned.split_at(unsigned.find(char::is_alphabetic).unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let whole = whole.trim_start_matches('0');
    let tens = match format {
        _ if whole.is_empty() => return false,
        QuantityFormat::BinarySi => {
            let steps = "KMGTPE".find(suffix.trim_end_matches('i')).map_or(0, |index| index + 1);
            let fits = fraction.is_empty() && whole.len() + 3 * steps <= 14;
            return fits && whole.parse::<u64>().is_ok_and(|amount| amount % 8 != 0);
        }
        QuantityFormat::DecimalExponent => suffix.get(1..).and_then(|tens| tens.parse().ok()).unwrap_or(0),
        QuantityFormat::DecimalSi if suffix.is_empty() => 0,
        QuantityFormat::DecimalSi => "num kMGTPE".find(suffix).map_or(0, |index| 3 * index as i64 - 9),
    };
    let scale = tens - fraction.len() as i64;
    let last_zeros = whole.bytes().chain(fraction.bytes()).rev().take_while(|digit| *digit == b'0').count();
    whole.len() + fraction.len() <= 18 && scale >= -9 && scale % 3 == 0 && last_zeros < 3
}
