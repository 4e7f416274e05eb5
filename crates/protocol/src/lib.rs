//! The wire protocol and the JSON API types of muster.

pub mod api;
pub mod wire;
