//! Keys, certificates, tokens and access decisions.
