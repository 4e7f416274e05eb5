//! Detection from the outside: recordings of real agents, and manifests as users write them.

mod dialogs;
mod manifests;
mod recordings;
mod typing;
