//! The outer terminal: what it sends, what it is sent, and the modes that it is put in.
//!
//! crossterm sets it up. `decode` is ours: crossterm's reader takes replies for keys and drops Shift+Enter.

pub mod colors;
pub mod decode;
pub mod painter;
pub mod sequences;
pub mod tty;
