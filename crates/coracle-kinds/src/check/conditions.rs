//! Lists of `metav1.Condition`.

use coracle_object::names::{self, Problems};
use rustc_hash::FxHashSet;

use super::At;

pub(crate) fn conditions(list: At) {
    let mut types = FxHashSet::default();
    list.each(|condition| {
        condition.field("type").unique_in(&mut types).is(names::qualified_name);
        condition.field("status").one_of(&["False", "True", "Unknown"]);
        let generation = condition.field("observedGeneration");
        generation.ensure(generation.int() >= 0, "must be greater than or equal to zero");
        condition.field("lastTransitionTime").required();
        condition.field("reason").required().is(reason).at_most_bytes(1024);
        condition.field("message").at_most_bytes(32 * 1024);
    });
}

fn reason(text: &str) -> Problems {
    const SHAPE: &str = "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric characters or '_,:', and must end with an alphanumeric character or '_' (e.g. 'my_name',  or 'MY_NAME',  or 'MyName',  or 'ReasonA,ReasonB',  or 'ReasonA:ReasonB', regex used for validation is '[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?')";
    let well_formed = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with([',', ':'])
        && super::syntax::is_made_of(text, b"_,:");
    names::limited(text, usize::MAX, well_formed, SHAPE)
}
