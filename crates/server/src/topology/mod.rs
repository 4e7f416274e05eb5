//! Changes to the session that involve processes or clients: opening, closing, focus and size.

mod close;
mod focus;
mod open;
mod sizes;

pub use close::Closing;
pub use open::workspace_label;
pub use sizes::Sizes;
