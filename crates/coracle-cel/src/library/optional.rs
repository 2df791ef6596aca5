//! Values that may be absent.

use super::ONE;
use crate::value::Val::{self, List, Optional};

functions! {
    "optional::of(A) optional<A>", ONE, [value] => Some(value.clone());
    "optional::ofNonZeroValue(A) optional<A>", ONE, [value] => (!value.is_zero()).then(|| value.clone());
    "optional::none() optional<A>", ONE, [] => Optional(None);
    "optional<A>.hasValue() bool", ONE, [Optional(inner)] => inner.is_some();
    "optional<A>.value() A", ONE, [Optional(inner)] => inner.as_deref().ok_or("optional.none() dereference")?.clone();
    // The evaluator runs these two itself, so that an unneeded fallback is not run.
    "optional<A>.or(optional<A>) optional<A>", ONE, [Optional(None), fallback] => fallback.clone();
    "optional<A>.orValue(A) A", ONE, [Optional(None), fallback] => fallback.clone();
    "list<A>.first() optional<A>", ONE, [List(list)] => list.iter().next();
    "list<A>.last() optional<A>", ONE, [List(list)] => list.iter().next_back();
    "optional::unwrap(list<optional<A>>) list<A>; list<optional<A>>.unwrapOpt() list<A>", ONE, [List(list)] =>
        list.iter().filter_map(|item| if let Optional(inner) = item { inner.as_deref().cloned() } else { None }).collect::<Val>();
}
