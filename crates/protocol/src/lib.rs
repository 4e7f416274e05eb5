//! The wire protocol and the JSON API types of muster.

#[macro_use]
extern crate muster_declare;

pub mod api;
pub mod wire;
