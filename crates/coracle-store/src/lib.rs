//! Objects in memory, their recent changes, and the backends that keep them.
