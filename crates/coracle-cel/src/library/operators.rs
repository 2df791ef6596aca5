//! Arithmetic, comparison, indexing and size.

use std::cmp::Ordering;

use super::{ONE, describe};
use crate::cost::Cost;
use crate::eval::{Error, Outcome};
use crate::value::Val::{self, Bool, Bytes, Double, Int, List, Map, Optional, Text, Uint};

const OVERFLOW: &str = "integer overflow";
const UNSIGNED_OVERFLOW: &str = "unsigned integer overflow";

/// The signatures of an ordering operator over the types of fixed size.
macro_rules! ordering {
    ($name:literal) => {
        concat!(
            concat!("{bool|timestamp|duration} ", $name, "($, $) bool; {int|uint|double} ", $name, "(int, $) bool;"),
            concat!("{int|uint|double} ", $name, "(uint, $) bool; {int|uint|double} ", $name, "(double, $) bool"),
        )
    };
}

functions! {
    // The evaluator runs this one itself, so that the other branch is not run.
    "_?_:_(bool, A, A) A", ONE, [Bool(flag), a, b] => if *flag { a.clone() } else { b.clone() };
    "!_(bool) bool", ONE, [Bool(flag)] => !flag;
    "_==_(A, A) bool", Cost::Equal, [a, b] => a == b;
    "_!=_(A, A) bool", Cost::Compare, [a, b] => a != b;
    ordering!("_<_"), ONE, [a, b] => order(a, b)?.is_lt();
    ordering!("_<=_"), ONE, [a, b] => order(a, b)?.is_le();
    ordering!("_>_"), ONE, [a, b] => order(a, b)?.is_gt();
    ordering!("_>=_"), ONE, [a, b] => order(a, b)?.is_ge();
    "{string|bytes} _<_($, $) bool", Cost::Compare, [a, b] => order(a, b)?.is_lt();
    "{string|bytes} _<=_($, $) bool", Cost::Compare, [a, b] => order(a, b)?.is_le();
    "{string|bytes} _>_($, $) bool", Cost::Compare, [a, b] => order(a, b)?.is_gt();
    "{string|bytes} _>=_($, $) bool", Cost::Compare, [a, b] => order(a, b)?.is_ge();

    "-_(int) int", ONE, [Int(a)] => a.checked_neg().ok_or(OVERFLOW)?;
    "-_(double) double", ONE, [Double(a)] => -a;
    "{int|uint|double|duration} _+_($, $) $", ONE, [a, b] => add(a, b)?;
    "_+_(string, string) string", Cost::Concat, [Text(a), Text(b)] => [a.as_str(), b].concat();
    "_+_(bytes, bytes) bytes", Cost::Concat, [Bytes(a), Bytes(b)] => Bytes([&**a, b].concat().into());
    "_+_(list<A>, list<A>) list<A>", Cost::JoinLists, [List(a), List(b)] => List(a.join(b));
    "_-_(int, int) int", ONE, [Int(a), Int(b)] => a.checked_sub(*b).ok_or(OVERFLOW)?;
    "_-_(uint, uint) uint", ONE, [Uint(a), Uint(b)] => a.checked_sub(*b).ok_or(UNSIGNED_OVERFLOW)?;
    "_-_(double, double) double", ONE, [Double(a), Double(b)] => a - b;
    "_*_(int, int) int", ONE, [Int(a), Int(b)] => a.checked_mul(*b).ok_or(OVERFLOW)?;
    "_*_(uint, uint) uint", ONE, [Uint(a), Uint(b)] => a.checked_mul(*b).ok_or(UNSIGNED_OVERFLOW)?;
    "_*_(double, double) double", ONE, [Double(a), Double(b)] => a * b;
    "_/_(int, int) int", ONE, [Int(a), Int(b)] => a.checked_div(*b).ok_or(if *b == 0 { "division by zero" } else { OVERFLOW })?;
    "_/_(uint, uint) uint", ONE, [Uint(a), Uint(b)] => a.checked_div(*b).ok_or("division by zero")?;
    "_/_(double, double) double", ONE, [Double(a), Double(b)] => a / b;
    "_%_(int, int) int", ONE, [Int(a), Int(b)] => a.checked_rem(*b).ok_or(if *b == 0 { "modulus by zero" } else { OVERFLOW })?;
    "_%_(uint, uint) uint", ONE, [Uint(a), Uint(b)] => a.checked_rem(*b).ok_or("modulus by zero")?;

    "_[_](list<A>, int) A; _[_](map<A,B>, A) B; _[_](optional<list<A>>, int) optional<A>;
     _[_](optional<map<A,B>>, A) optional<B>", Cost::Index, [container, key] => index(container, key, false)?;
    "_[?_](list<A>, int) optional<A>; _[?_](optional<list<A>>, int) optional<A>; _[?_](map<A,B>, A) optional<B>;
     _[?_](optional<map<A,B>>, A) optional<B>", ONE, [container, key] => index(container, key, true)?;
    "@in(A, list<A>) bool", Cost::InList, [item, List(list)] => list.contains(item);
    "@in(A, map<A,B>) bool", ONE, [key, Map(map)] => map.contains(key);
    "{string|bytes|list<A>|map<A,B>} size($) int; {string|bytes|list<A>|map<A,B>} $.size() int", ONE,
        [sized @ (Text(_) | Bytes(_) | List(_) | Map(_))] => sized.size() as i64;
}

fn order(a: &Val, b: &Val) -> Result<Ordering, Error> {
    let numbers = || a.as_double().is_some() && b.as_double().is_some();
    a.compare(b).ok_or_else(|| if numbers() { "NaN values cannot be ordered".into() } else { Error::NoOverload })
}

pub(super) fn add(a: &Val, b: &Val) -> Outcome {
    Ok(match (a, b) {
        (Int(a), Int(b)) => Int(a.checked_add(*b).ok_or(OVERFLOW)?),
        (Uint(a), Uint(b)) => Uint(a.checked_add(*b).ok_or(UNSIGNED_OVERFLOW)?),
        (Double(a), Double(b)) => Double(a + b),
        (Val::Duration(a), Val::Duration(b)) => Val::Duration(a.checked_add(*b).ok_or(OVERFLOW)?),
        _ => return Err(Error::NoOverload),
    })
}

fn index(container: &Val, key: &Val, optional: bool) -> Outcome {
    let (found, complaint) = match container {
        Optional(None) => return Ok(Optional(None)),
        Optional(Some(inner)) => return index(inner, key, true),
        List(list) => {
            let position = key.as_whole().ok_or_else(|| match key {
                Double(_) => format!("unsupported index value {} in list", describe(key)),
                _ => format!("unsupported index type '{}' in list", key.type_name()),
            })?;
            (usize::try_from(position).ok().and_then(|position| list.get(position)), "index out of bounds")
        }
        Map(map) => (map.get(key), "no such key"),
        _ => (None, "no such key"),
    };
    if optional { Ok(found.into()) } else { found.ok_or_else(|| format!("{complaint}: {}", describe(key)).into()) }
}
