//! The garbage collector, workload controllers, scheduler and simulated nodes.
