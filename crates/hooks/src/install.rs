//! Puts an agent's hooks in place, takes them out, and says whether they are current.

use std::io::{self, ErrorKind};
use std::path::Path;

use muster_os::file;
use muster_protocol::api::{IntegrationInfo, IntegrationState};
use serde_json::{Map, Value, json};

use crate::agents::{Dialect, Hook, Integration};
use crate::settings::{self, Entry};

/// What each of muster's hook commands holds, in any release.
pub(crate) const SIGNATURE: &str = r#""$MUSTER_BIN_PATH" hook "#;
/// The agent waits this much longer than the hook does, so that the hook gives up first.
const SPARE_SECONDS: u64 = 10;

impl Integration {
    pub fn state(&self) -> io::Result<IntegrationState> {
        let path = self.file()?;
        let text = file::read_text_if_present(&path)?;
        Ok(if self.without_hooks(&path, text.as_deref())? == text {
            IntegrationState::NotInstalled
        } else if Some(self.with_hooks(&path, text.as_deref())?) == text {
            IntegrationState::Current
        } else {
            IntegrationState::Outdated
        })
    }

    pub fn info(&self) -> IntegrationInfo {
        let search = std::env::var_os("PATH").unwrap_or_default();
        IntegrationInfo {
            target: self.id.to_owned(),
            label: self.label.to_owned(),
            command: self.id.to_owned(),
            available: std::env::split_paths(&search).any(|folder| folder.join(self.id).is_file()),
            state: self.state().unwrap_or(IntegrationState::NotInstalled),
        }
    }

    /// Returns what was done, a sentence a line.
    pub(crate) fn install(&self) -> io::Result<Vec<String>> {
        let (path, label) = (self.file()?, self.label);
        let old = file::read_text_if_present(&path)?;
        let new = self.with_hooks(&path, old.as_deref())?;
        if old.as_ref() == Some(&new) {
            return Ok(vec![format!("The hooks for {label} in {} are current.", path.display())]);
        }
        let mut messages = vec![format!("Installed the hooks for {label} in {}.", path.display())];
        messages.extend(back_up(&path)?);
        file::write_atomically(&path, new)?;
        messages.push(format!("They apply once {label} is started again, and only inside muster."));
        messages.extend(self.notes.iter().map(|&note| note.to_owned()));
        Ok(messages)
    }

    pub(crate) fn uninstall(&self) -> io::Result<Vec<String>> {
        let (path, label) = (self.file()?, self.label);
        let old = file::read_text_if_present(&path)?;
        let new = self.without_hooks(&path, old.as_deref())?;
        if new == old {
            return Ok(vec![format!("The hooks for {label} are not installed.")]);
        }
        let mut messages = vec![format!("Removed the hooks for {label} from {}.", path.display())];
        // A file that is all muster's own is worth keeping only if the user has changed it.
        if old != self.own_file() {
            messages.extend(back_up(&path)?);
        }
        match new {
            Some(text) => file::write_atomically(&path, text)?,
            None => std::fs::remove_file(&path)?,
        }
        Ok(messages)
    }

    fn with_hooks(&self, path: &Path, text: Option<&str>) -> io::Result<String> {
        let entries: Vec<Entry> = self.hooks.iter().map(|hook| self.entry(hook)).collect();
        self.own_file().map_or_else(|| edit(path, text.unwrap_or_default(), &entries), Ok)
    }

    /// `None` stands for no file.
    fn without_hooks(&self, path: &Path, text: Option<&str>) -> io::Result<Option<String>> {
        match self.own_file() {
            Some(_) => Ok(text.filter(|it| !it.contains("MUSTER_BIN_PATH")).map(str::to_owned)),
            None => text.map(|text| edit(path, text, &[])).transpose(),
        }
    }

    /// The whole file, for an agent that reads hooks from a folder.
    fn own_file(&self) -> Option<String> {
        match self.dialect {
            Dialect::Claude | Dialect::Gemini => None,
            Dialect::Script(text) => Some(text.to_owned()),
            Dialect::Copilot => {
                let entry = |hook: &Hook| {
                    let bash = command(&format!("{} {}", self.id, hook.event));
                    let run = json!({"type": "command", "bash": bash, "timeoutSec": seconds(hook)});
                    (hook.event.to_owned(), json!([run]))
                };
                let hooks: Map<String, Value> = self.hooks.iter().map(entry).collect();
                Some(format!("{:#}\n", json!({"version": 1, "hooks": hooks})))
            }
        }
    }

    fn entry(&self, hook: &Hook) -> Entry {
        let timeout = seconds(hook) * if self.dialect == Dialect::Gemini { 1000 } else { 1 };
        let mut group = json!({});
        if let Some(matcher) = hook.matcher {
            group["matcher"] = matcher.into();
        }
        let mut run = json!({"type": "command", "command": command(self.id), "timeout": timeout});
        if self.dialect == Dialect::Gemini {
            // Gemini shows this while the hook runs, or else the whole command.
            run["name"] = "muster".into();
        }
        group["hooks"] = json!([run]);
        Entry { event: hook.event, group }
    }
}

/// It names no path, so it survives upgrades and suits every machine that shares the settings.
/// Outside a pane it only drains the event. sh, bash, zsh and fish read it alike.
fn command(arguments: &str) -> String {
    format!(r#"test -x "$MUSTER_BIN_PATH" && exec {SIGNATURE}{arguments}; cat >/dev/null # muster"#)
}

fn seconds(hook: &Hook) -> u64 {
    hook.moment.patience().as_secs() + SPARE_SECONDS
}

fn edit(path: &Path, text: &str, entries: &[Entry]) -> io::Result<String> {
    settings::with_entries(text, entries).map_err(|why| {
        io::Error::new(ErrorKind::InvalidData, format!("cannot edit {}: {why}", path.display()))
    })
}

pub(crate) fn back_up(path: &Path) -> io::Result<Option<String>> {
    Ok(file::back_up(path)?.map(|backup| format!("The old file is {}.", backup.display())))
}
