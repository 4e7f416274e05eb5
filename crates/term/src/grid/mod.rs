//! The cells of the screen, in the form that is quickest to write.

mod links;
mod row;
mod style;

pub(crate) use links::Links;
pub(crate) use row::{Row, Segment};
pub(crate) use style::{PackedColor, Style};
