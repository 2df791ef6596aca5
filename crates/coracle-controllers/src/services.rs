//! Where a Service's traffic goes: its Endpoints and EndpointSlices, and the address of a load balancer.
//!
//! Start at `backends.rs`, which finds a Service's Pods for both `endpoints` and `endpoint_slices`.

mod backends;
pub mod endpoint_slices;
pub mod endpoints;
pub mod load_balancers;
pub mod mirroring;
mod packing;
mod subsets;
mod topology;
