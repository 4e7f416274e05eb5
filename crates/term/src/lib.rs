//! muster's terminal: a program's bytes become a grid and scrollback, and keys become bytes.
//!
//! The crate does no I/O and reads no clock. A [`Terminal`] lives in the server; a [`FrameReader`]
//! turns its changes into [`Frame`]s, which keep a client's [`Mirror`] equal to it.

mod checkpoint;
mod event;
mod frame;
mod geometry;
mod grid;
mod history;
mod image;
mod input;
pub mod limits;
mod line;
mod modes;
mod palette;
mod pen;
mod reader;
mod rows;
mod scan;
mod screen;
mod terminal;

pub use checkpoint::RestoreError;
pub use event::{Event, Progress, PromptMark};
pub use frame::{Damage, Frame, Mirror};
pub use geometry::{Cursor, CursorShape, LineNumber, Size};
pub use image::{
    Anchor, Image, ImageFormat, ImageKey, PLACEHOLDER, Pixels, Placeholder, Placement,
};
pub use input::{
    Input, KeyCode, KeyEvent, KeyKind, Keypad, Modifiers, MouseButton, MouseEvent, MouseKind,
    UnknownKey,
};
pub use limits::SYNC_TIMEOUT;
pub use line::{Cell, Line, Span, ansi_text, plain_text, unwrapped_ansi_text, unwrapped_text};
pub use modes::{KeyboardFlags, Modes, MouseEncoding, MouseTracking};
pub use palette::{ColorOverrides, Palette, Rgb, Scheme};
pub use pen::{Attributes, Color, Pen, Underline};
pub use reader::FrameReader;
pub use rows::{Excerpt, Heading, Point, Rows, WIDE_PUNCTUATION};
pub use terminal::Terminal;
