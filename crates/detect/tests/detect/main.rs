//! Detection from the outside: recordings of real agents, and manifests as users write them.

mod manifests;
mod recordings;
mod typing;
