//! Refusals and failures, each with a stable code and, where one exists, the command that helps.

use std::{fmt, io, path::Path};

pub type Result<T> = std::result::Result<T, Error>;

pub(crate) const DAMAGED: &str = "ledger_damaged";

#[derive(Clone, Debug, serde::Serialize)]
pub struct Error {
    pub code: &'static str,
    pub message: String,
    /// The command that supplies what is missing.
    pub remedy: Option<String>,
}

impl Error {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), remedy: None }
    }

    pub fn remedy(self, command: impl Into<String>) -> Self {
        Self { remedy: Some(command.into()), ..self }
    }

    /// For `map_err`: a failure of `muster_os`, which has named the file already.
    pub(crate) fn io(error: io::Error) -> Self {
        Self::new("io_error", error.to_string())
    }

    /// For `map_err`: an I/O failure that names its file.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::new("io_error", format!("{}: {error}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "\n  run: {remedy}"))
    }
}

impl std::error::Error for Error {}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        let message = format!("the ledger's database failed: {error}");
        match error.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => {
                Self::new(DAMAGED, message).remedy("muster validate --repair")
            }
            _ => Self::new("ledger_error", message),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new("ledger_error", format!("a ledger record is unreadable: {error}"))
    }
}
