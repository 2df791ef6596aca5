//! The Kubernetes control plane as a library: start a cluster in milliseconds.
