//! Text formats as Go reads them, which a schema's formats and CEL share.

pub mod time;
mod url;

pub use url::Url;
