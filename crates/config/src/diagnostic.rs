//! What is reported about a file: where, how serious, and why.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// A key that has no effect.
    Warning,
    /// A value, or the whole file, that was refused.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Counted from 1; `None` when the whole file is meant.
    pub line: Option<usize>,
    pub message: String,
}

impl Diagnostic {
    /// One line in the form that editors jump to: `config.toml:7: error: reason`.
    pub fn in_file(&self, file: &Path) -> String {
        let Diagnostic { severity, line, message } = self;
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let message = muster_text::blank_controls(message);
        format!("{}{line}: {severity}: {message}", file.display())
    }
}
