//! The ledger's records and requests as plain data, for the API and for the ledger itself.

#[macro_use]
extern crate muster_declare;

mod definition;
mod health;
mod ids;
mod packet;
pub mod request;
mod status;
mod stored;

pub use crate::{definition::*, health::*, ids::*, packet::*, status::*, stored::*};
