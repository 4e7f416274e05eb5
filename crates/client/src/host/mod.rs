//! The outer terminal: what it sends, what it is sent, and the modes that it is put in.

pub mod colors;
pub mod decode;
pub mod painter;
pub mod sequences;
pub mod tty;
