//! Defaults, validation, update rules and table columns of the built-in kinds.
