//! The interface with no PTY and no server: messages and keys in, a screen and requests out.

mod behaviour;
mod scene;
mod views;
