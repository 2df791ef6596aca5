//! JSON, merge and strategic patches; server-side apply and field ownership.
