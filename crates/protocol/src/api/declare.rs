//! The macros that declare operations and their replies.

/// The results of operations: records that begin with a `type`.
macro_rules! replies {
    ($($(#[$meta:meta])* $type:literal $name:ident {$($fields:tt)*})*) => {
        records! {$(
            $(#[$meta])*
            #[serde(tag = "type", rename = $type)]
            #[schemars(!tag, transform = crate::api::schema::Typed($type))]
            struct $name {$($fields)*}
        )*}
    };
}

/// A topic's operations, each as: its purpose, then
/// `"name" Type(Params) -> Reply, Effect, |params| Touches;`.
///
/// `Type` becomes `op::Type`, which holds the parameters.
macro_rules! operations {
    ($(
        $(#[doc = $purpose:literal])+
        $name:literal $type:ident($params:ty) -> $reply:ty, $effect:ident, |$it:pat_param| $touches:expr;
    )*) => {
        pub(super) mod op {$(
            $(#[doc = $purpose])+
            #[derive(Clone, Debug)]
            pub struct $type(pub <$type as crate::api::Operation>::Params);
        )*}

        $(impl Operation for op::$type {
            const DESCRIPTION: &'static Description = &Description {
                name: $name,
                purpose: concat!($($purpose),+).trim_ascii(),
                effect: Effect::$effect,
                params_schema: schemars::SchemaGenerator::subschema_for::<$params>,
                reply_schema: schemars::SchemaGenerator::subschema_for::<$reply>,
            };
            type Params = $params;
            type Reply = $reply;

            fn params(&self) -> &$params {
                &self.0
            }

            fn touches($it: &$params) -> Touches<'_> {
                use Touches::*;
                $touches
            }
        })*

        pub(super) mod topic {
            use super::op;
            use crate::api::{ApiError, Description, Method, Operation, Serves, Service};

            pub const OPERATIONS: &[&Description] = &[$(op::$type::DESCRIPTION),*];

            pub trait ServesAll: Service $(+ Serves<op::$type>)* {}

            impl<S: Service $(+ Serves<op::$type>)*> ServesAll for S {}

            pub fn route<S: ServesAll>(method: Method, service: S) -> Result<S::Output, ApiError> {
                match method.description.name {
                    $($name => Ok(Serves::<op::$type>::serve(service, method.decode::<op::$type>()?)),)*
                    other => Err(crate::api::operation::unknown(other)),
                }
            }
        }
    };
}

/// Joins the operations of these modules into one API, and exports their records.
macro_rules! topics {
    ($($module:ident $title:literal,)*) => {
        $(#[allow(unused_imports, reason = "a topic may have no records")] pub use $module::*;)*

        /// Every operation.
        pub mod op {
            $(pub use super::$module::op::*;)*
        }

        /// Each topic's title and operations.
        pub const TOPICS: &[(&str, &[&Description])] = &[$(($title, $module::topic::OPERATIONS)),*];

        impl Method {
            /// Decodes the parameters, and hands them to `service` with their operation's type.
            pub fn route<S>(self, service: S) -> Result<S::Output, ApiError>
            where
                S: Service $(+ $module::topic::ServesAll)*
            {
                let name = self.description.name;
                $(if $module::topic::OPERATIONS.iter().any(|it| it.name == name) {
                    return $module::topic::route(self, service);
                })*
                Err(operation::unknown(name))
            }
        }
    };
}
