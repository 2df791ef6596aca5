//! A quantity must print as text that is the same amount, and no arithmetic on it may overflow.

#![no_main]

use coracle_object::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(quantity) = text.parse::<Quantity>() {
        assert_eq!(quantity.to_string().parse(), Ok(quantity));
        let _ = ((quantity + quantity).round_up_to_milli().to_string(), (Quantity::default() - quantity).milli_value());
    }
});
