//! The settings, key map and themes of config.toml: text in, a [`Config`] and diagnostics out.
//!
//! Reading never fails. A bad value keeps that one setting's last good value, and a syntax error
//! keeps them all.

#[macro_use]
mod schema;

mod color;
mod diagnostic;
mod edit;
mod keys;
mod reference;
mod settings;
mod sidebar;
mod tab_bar;
mod theme;
mod token_style;
mod ui;

use std::io;

use toml::de::DeTable;

pub use crate::color::Color;
pub use crate::diagnostic::{Diagnostic, Severity};
pub use crate::edit::{EditError, with_missing_settings, with_setting, without_keys};
pub use crate::keys::*;
pub use crate::reference::{default_config, reference_tables};
use crate::schema::{Reader, Table};
pub use crate::settings::*;
pub use crate::sidebar::*;
pub use crate::tab_bar::*;
pub use crate::theme::*;
pub use crate::token_style::TokenStyle;
pub use crate::ui::*;

/// The settings to run with, and what was wrong with the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Loaded {
    pub config: Config,
    pub diagnostics: Vec<Diagnostic>,
    pub status: ReloadStatus,
}

muster_declare::words! {
    /// How much of the file took effect: all, all but the refused values, or none as it is no TOML.
    enum ReloadStatus { Applied, Partial, Failed }
}

impl Config {
    /// Reads the text of a file, with the defaults as the last good settings.
    pub fn parse(text: &str) -> Loaded {
        Config::default().reparse(text)
    }

    /// Takes the outcome of reading the file, with `self` as the last good settings.
    /// A missing file means the defaults.
    pub fn reload(&self, file: io::Result<String>) -> Loaded {
        match file {
            Ok(text) => self.reparse(&text),
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.reparse(""),
            Err(error) => self.unchanged(None, error.to_string()),
        }
    }

    fn reparse(&self, text: &str) -> Loaded {
        let mut reader = Reader::new(text);
        let table = match DeTable::parse(text) {
            Ok(table) => table,
            Err(error) => {
                let line = error.span().map(|span| reader.line(span.start));
                return self.unchanged(line, error.message().to_owned());
            }
        };
        let mut config = Config::default();
        config.load_table(self, table.get_ref(), &mut reader);
        config.reconcile(self, &mut reader);
        let diagnostics = reader.finish();
        let refused = diagnostics.iter().any(|found| found.severity == Severity::Error);
        let status = if refused { ReloadStatus::Partial } else { ReloadStatus::Applied };
        Loaded { config, diagnostics, status }
    }

    fn unchanged(&self, line: Option<usize>, message: String) -> Loaded {
        let diagnostics = vec![Diagnostic { severity: Severity::Error, line, message }];
        Loaded { config: self.clone(), diagnostics, status: ReloadStatus::Failed }
    }
}
