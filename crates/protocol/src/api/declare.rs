//! The macros that declare API types, so that each states only its fields.
//!
//! A field written `name?: Type` may be left out of a message, and is left out when it holds its
//! type's default. `$optional` never matches anything: it is only there because a macro can
//! repeat nothing but a variable, and so it lets the `?` decide about the attribute.

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Structs whose fields are all public.
macro_rules! records {
    ($(
        $(#[$meta:meta])*
        struct $name:ident {$(
            $(#[$field_meta:meta])*
            $field:ident $(? $($optional:lifetime)?)?: $type:ty
        ),* $(,)?}
    )*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])*
            $($($optional)?
                #[serde(default, skip_serializing_if = "crate::api::declare::is_default")]
            )?
            pub $field: $type,
        )*}
    )*};
}

/// Enums whose variants carry named fields. The caller says how they are tagged.
macro_rules! variants {
    ($(
        $(#[$meta:meta])*
        enum $name:ident {$(
            $(#[$variant_meta:meta])*
            $variant:ident $({$(
                $(#[$field_meta:meta])*
                $field:ident $(? $($optional:lifetime)?)?: $type:ty
            ),* $(,)?})?
        ),* $(,)?}
    )*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "snake_case")]
        $(#[$meta])*
        pub enum $name {$(
            $(#[$variant_meta])*
            $variant $({$(
                $(#[$field_meta])*
                $($($optional)?
                    #[serde(default, skip_serializing_if = "crate::api::declare::is_default")]
                )?
                $field: $type,
            )*})?,
        )*}
    )*};
}

/// Enums that are one snake-case word in JSON.
macro_rules! words {
    ($(
        $(#[$meta:meta])*
        enum $name:ident {$($(#[$variant_meta:meta])* $variant:ident),* $(,)?}
    )*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, strum::Display)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name {$($(#[$variant_meta])* $variant,)*}
    )*};
}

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
