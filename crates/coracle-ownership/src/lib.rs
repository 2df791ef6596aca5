//! Deletion policy, claiming and the owner graph, without I/O.
