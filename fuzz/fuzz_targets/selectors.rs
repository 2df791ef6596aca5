//! A label selector must print as text that means the same.

#![no_main]

use coracle_object::selector::{FieldSelector, Selector};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = text.parse::<FieldSelector>();
    if let Ok(selector) = text.parse::<Selector>() {
        assert_eq!(selector.to_string().parse(), Ok(selector));
    }
});
