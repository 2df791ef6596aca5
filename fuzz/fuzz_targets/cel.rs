//! No CEL expression may panic, when it is compiled or run.

#![no_main]

use coracle_cel::{Environment, Evaluation, Input, Purpose};
use coracle_object::value;
use coracle_release::{Release, Version};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The newest release has every library.
    let mut environment = Environment::in_release(&Release::of(Version::all().next_back().unwrap()), false);
    let object = value!({ "s": "héllo", "n": 3, "x": 1.5, "l": [1, 2, 3], "m": { "a": "b" }, "z": null });
    let input = Input { object, ..Input::default() };
    // A variable may be of any type.
    if environment.declare("v", text).is_ok()
        && let Ok(expression) = environment.compile("variables.v == variables.v", Purpose::Condition)
    {
        let _ = Evaluation::new(&environment, &input).run(&expression);
    }
});
