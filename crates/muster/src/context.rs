//! What every command knows about how it was called.

use std::ffi::OsString;
use std::io;
use std::ops::Range;

use muster_detect::{Catalog, USER_FOLDER};
use muster_os::{folder::read_toml_files, paths::Paths};
use muster_protocol::api::ApiError;

use crate::call::Api;

/// The options that may stand anywhere on the command line.
#[derive(clap::Args, Clone, Default)]
pub struct Context {
    /// Use a named session instead of the default one
    #[arg(long, global = true, value_name = "NAME", display_order = 901)]
    pub session: Option<String>,
    /// Run the command on a machine that `muster machine add` has saved
    #[arg(long, global = true, value_name = "NAME")]
    pub machine: Option<String>,
    /// Print JSON instead of text
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
}

impl Context {
    /// The places of the session that the command line or the environment names.
    pub fn paths(&self) -> Result<Paths, ApiError> {
        Paths::resolve(self.session.as_deref()).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => ApiError::new("invalid_session_name", error),
            _ => ApiError::new("internal_error", error),
        })
    }

    pub fn api(&self) -> Result<Api, ApiError> {
        Ok(Api::at(&self.paths()?))
    }

    /// The bundled manifests, and the user's.
    pub fn catalog(&self) -> Result<Catalog, ApiError> {
        Ok(Catalog::with_files(read_toml_files(&self.paths()?.config_dir.join(USER_FOLDER))))
    }

    /// The pane that this command runs in.
    pub fn pane(&self) -> Option<String> {
        self.own("PANE_ID")
    }

    pub fn workspace(&self) -> Option<String> {
        self.own("WORKSPACE_ID")
    }

    /// In another session, the same id is a stranger's.
    fn own(&self, variable: &str) -> Option<String> {
        let socket = |session| Paths::resolve(session).ok().map(|paths| paths.api_socket);
        let session = self.session.as_deref();
        muster_os::env::var(variable)
            .filter(|_| session.is_none() || socket(session) == socket(None))
    }
}

/// The command line, with those options moved to the front. After the free words of a command such
/// as `pane run`, clap would take them for more words, to be typed into the wrong session.
pub fn arguments() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    for option in ["--session", "--machine"] {
        if let Some(found) = find_option(&words, option) {
            words[1..found.end].rotate_right(found.len());
        }
    }
    words
}

/// Where an option and its value first stand in a command line.
pub fn find_option(words: &[OsString], option: &str) -> Option<Range<usize>> {
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    (1..end).find_map(|at| match words[at].as_encoded_bytes().strip_prefix(option.as_bytes())? {
        [] if at + 1 < end => Some(at..at + 2),
        [b'=', ..] => Some(at..at + 1),
        _ => None,
    })
}

/// The current directory, if it is in a git repository.
pub fn repository_folder() -> Option<String> {
    let here = std::env::current_dir().ok()?;
    muster_os::git::Location::around(&here).map(|_| here.display().to_string())
}
