//! What every command knows about how it was called.

/// The options that may stand anywhere on the command line.
#[derive(clap::Args, Clone, Default)]
pub struct Context {
    /// Use a named session instead of the default one
    #[arg(long, global = true, value_name = "NAME")]
    pub session: Option<String>,
}
