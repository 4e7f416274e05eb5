//! The runtime against a host in memory, and the lint.

mod host;
mod lint;
mod resume;
mod runtime;
