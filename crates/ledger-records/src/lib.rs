//! The ledger's records and requests as plain data, for the API and for the ledger itself.

/// An enum whose variants are stored and shown as the same words.
#[macro_export]
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$note])* #[serde(rename = $word)] $variant,)+
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)+ })
            }
        }
    };
}

mod definition;
mod health;
mod ids;
mod packet;
pub mod request;
mod status;
mod stored;
pub mod text;

pub use crate::{definition::*, health::*, ids::*, packet::*, status::*, stored::*};
