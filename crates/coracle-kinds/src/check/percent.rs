//! Fields that hold a count or a percentage.

use coracle_object::Value;
use coracle_object::names::{self, Problems};

use super::At;

fn digits(text: &str) -> Option<&str> {
    text.strip_suffix('%').filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

pub(crate) fn syntax(text: &str) -> Problems {
    const SHAPE: &str = "a valid percent string must be a numeric string followed by an ending '%' (e.g. '1%',  or '93%', regex used for validation is '[0-9]+%')";
    names::limited(text, usize::MAX, digits(text).is_some(), SHAPE)
}

/// The number before the `%`, if the value is a well-formed percentage.
fn percentage(value: &Value) -> Option<i64> {
    digits(value.str()).map(|digits| digits.parse().unwrap_or(i64::MAX))
}

/// The count, even one in quotes, or the percentage; 0 for anything else.
pub(crate) fn count_or_percentage(value: &Value) -> i64 {
    percentage(value).or_else(|| value.str().parse().ok()).unwrap_or(value.int())
}

/// A count that is not negative, or a percentage.
pub(crate) fn int_or_percent(at: At) {
    if at.as_str().is_some() {
        at.is(syntax);
    } else {
        at.non_negative();
    }
}

pub(crate) fn at_most_100_percent(at: At) {
    at.ensure(percentage(&at).is_none_or(|share| share <= 100), "must not be greater than 100%");
}
