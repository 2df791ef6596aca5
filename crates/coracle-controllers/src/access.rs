//! The controllers that keep roles and tokens up to date.

pub mod aggregation;
pub mod token_cleaner;
pub mod token_secrets;
