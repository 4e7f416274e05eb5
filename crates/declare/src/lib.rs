//! The macros that declare records, words and patterns, so that each states only what is its own.
//!
//! A field written `name?: Type` may be left out of a message, and is left out when it holds its
//! type's default. `$optional` never matches anything: it is only there because a macro can
//! repeat nothing but a variable, and so it lets the `?` decide about the attribute.

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Structs whose fields are all public.
#[macro_export]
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
                #[serde(default, skip_serializing_if = "muster_declare::is_default")]
            )?
            pub $field: $type,
        )*}
    )*};
}

/// Enums whose variants carry named fields. The caller says how they are tagged.
#[macro_export]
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
                    #[serde(default, skip_serializing_if = "muster_declare::is_default")]
                )?
                $field: $type,
            )*})?,
        )*}
    )*};
}

/// Enums that are stored, shown and parsed as one word: the variant in snake case, or `= "word"`.
#[macro_export]
macro_rules! words {
    ($(
        $(#[$meta:meta])*
        enum $name:ident {$($(#[$variant_meta:meta])* $variant:ident $(= $word:literal)?),* $(,)?}
    )*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name {$(
            $(#[$variant_meta])* $(#[serde(rename = $word)] #[strum(to_string = $word)])? $variant,
        )*}

        impl $name {
            pub fn word(self) -> &'static str {
                self.into()
            }
        }
    )*};
}

/// Regular expressions that are compiled when they are first used.
#[macro_export]
macro_rules! patterns {
    ($($(#[$meta:meta])* $name:ident = $pattern:expr;)*) => {$(
        $(#[$meta])*
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a constant pattern"));
    )*};
}
