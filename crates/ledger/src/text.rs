//! Users' text on its way into and out of the ledger.

pub use muster_text::*;

use crate::{Error, Result, Secrets};

/// Longer material belongs in an evidence file.
const MAX_TEXT_BYTES: usize = 16 * 1024;

/// Trimmed text without secrets, refused when it is empty or too long.
pub(crate) fn required(what: &str, text: &str) -> Result<String> {
    match text.trim() {
        "" => Err(Error::new("invalid_params", format!("the {what} is empty"))),
        long if long.len() > MAX_TEXT_BYTES => {
            let message = format!("the {what} is longer than {MAX_TEXT_BYTES} bytes");
            Err(Error::new("invalid_params", message))
        }
        text => Ok(Secrets::of_this_process().redact(text)),
    }
}

/// A moment as `2026-01-31 14:05 UTC`.
pub fn moment(unix_ms: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(unix_ms).unwrap_or_default();
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
