//! The one read and write path of every resource.

pub mod openapi;
