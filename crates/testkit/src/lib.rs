//! Scratch homes and PTYs for tests that drive the real binary.
//!
//! Everything here panics on failure, with what a person needs to see why.

mod sandbox;
mod screen;
mod wait;

pub use sandbox::{Ran, Sandbox};
pub use screen::Screen;
pub use wait::{PATIENCE, wait_for, wait_until};
