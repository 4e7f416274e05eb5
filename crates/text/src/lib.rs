//! Cleaning, measuring and cutting text for terminals.

mod columns;
mod controls;
mod prose;

pub use crate::{columns::*, controls::*, prose::*};
