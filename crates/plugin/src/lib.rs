//! Plugin manifests, the list of plugins, and installing them. The server runs their commands.

#[macro_use]
extern crate muster_protocol;

mod install;
mod manifest;
mod registry;

pub use install::{Download, Shorthand};
pub use manifest::{MANIFEST_NAME, cells, is_hookable, read_manifest, runs_here};
pub use registry::Registry;

type Result<T> = std::result::Result<T, muster_protocol::api::ApiError>;
