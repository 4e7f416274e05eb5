//! The tests that drive the real binary. They are one executable, so a change links them once.

mod agents;
mod api;
mod client;
mod fleet;
mod hooks;
mod land;
mod ledger;
mod reference;
mod remote;
mod server;
mod settings;
mod survival;
mod work;
mod workflow;
