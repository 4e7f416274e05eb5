//! The event loop that owns the terminals.
