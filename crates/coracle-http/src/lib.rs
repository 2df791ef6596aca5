//! The listener, the path grammar, content negotiation and watch streams.
