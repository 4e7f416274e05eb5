//! The macro by which a command is declared once: its help, its arguments and what it runs.

/// Each variant is a subcommand, and is followed by what it runs, with its arguments and the
/// context in scope. clap builds a subcommand's arguments only when that one is used.
macro_rules! commands {
    ($(enum $name:ident($context:pat) {$(
        $(#[$meta:meta])*
        $variant:ident
        $(($argument:ident: $type:ty))?
        $({$($(#[$field_meta:meta])* $field:ident: $field_type:ty),* $(,)?})?
        => $run:expr,
    )*})*) => {$(
        #[derive(clap::Subcommand)]
        #[command(defer = true)]
        #[allow(clippy::large_enum_variant, reason = "a process has one command")]
        pub enum $name {$(
            $(#[$meta])* $variant $(($type))? $({$($(#[$field_meta])* $field: $field_type),*})?,
        )*}

        impl $name {
            pub fn run(self, $context: &crate::Context) -> crate::Outcome {
                match self {$(Self::$variant $(($argument))? $({$($field),*})? => $run,)*}
            }
        }
    )*};
}
