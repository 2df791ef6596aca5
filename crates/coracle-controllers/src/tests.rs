//! The engine against the write path or a model of it, with time and the order of events in the test's hands.

mod batch;
mod behaviours;
mod cleanup;
mod engine;
mod lifecycle;
mod node_groups;
mod nodes;
mod real_api;
mod rules;
mod samples;
mod scheduler;
mod server;
mod services;
mod simulation;
mod summaries;
mod volumes;
mod workloads;
mod world;
