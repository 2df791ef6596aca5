//! Lists, and lists taken as sets.

use std::cmp::Ordering;

use super::operators::add;
use crate::cost::Cost;
use crate::eval::{Error, Outcome};
use crate::value::Seq;
use crate::value::Val::{self, List};

macro_rules! comparable {
    ($signature:literal) => {
        concat!("{int|uint|double|bool|duration|timestamp|string|bytes} ", $signature)
    };
}

functions! {
    comparable!("list<$>.isSorted() bool"), Cost::Traverse, [List(list)] =>
        list.iter().zip(list.iter().skip(1)).all(|(a, b)| a.compare(&b) != Some(Ordering::Greater));
    comparable!("list<$>.min() $"), Cost::Traverse, [List(list)] => extreme(list, "min", Ordering::Less)?;
    comparable!("list<$>.max() $"), Cost::Traverse, [List(list)] => extreme(list, "max", Ordering::Greater)?;
    "list<int>.sum() int", Cost::Traverse, [List(list)] => sum(list, Val::Int(0))?;
    "list<uint>.sum() uint", Cost::Traverse, [List(list)] => sum(list, Val::Uint(0))?;
    "list<double>.sum() double", Cost::Traverse, [List(list)] => sum(list, Val::Double(0.0))?;
    "list<duration>.sum() duration", Cost::Traverse, [List(list)] => sum(list, Val::Duration(0))?;
    "list<A>.indexOf(A) int", Cost::Traverse, [List(list), wanted] =>
        list.iter().position(|item| item == *wanted).map_or(-1, |index| index as i64);
    "list<A>.lastIndexOf(A) int", Cost::Traverse, [List(list), wanted] =>
        list.iter().rposition(|item| item == *wanted).map_or(-1, |index| index as i64);

    "sets::contains(list<A>, list<A>) bool", Cost::Pairs(1), [List(a), List(b)] => covers(a, b);
    "sets::equivalent(list<A>, list<A>) bool", Cost::Pairs(2), [List(a), List(b)] => covers(a, b) && covers(b, a);
    "sets::intersects(list<A>, list<A>) bool", Cost::Pairs(1), [List(a), List(b)] => a.iter().any(|item| b.contains(&item));
}

fn covers(whole: &Seq, part: &Seq) -> bool {
    part.iter().all(|item| whole.contains(&item))
}

fn sum(list: &Seq, zero: Val) -> Outcome {
    list.iter().try_fold(zero, |sum, item| add(&sum, &item))
}

fn extreme(list: &Seq, name: &str, better: Ordering) -> Outcome {
    let mut items = list.iter();
    let first = items.next().ok_or_else(|| Error::from(format!("{name} called on empty list")))?;
    Ok(items.fold(first, |best, item| if item.compare(&best) == Some(better) { item } else { best }))
}
