//! YAML as Kubernetes reads and writes it: version 1.1 scalars, and always JSON underneath.

mod read;
mod scalar;
mod write;

pub use read::{Document, YamlError, decode_text, documents, first_document};
pub use write::to_string;
