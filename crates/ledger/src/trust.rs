//! Which definition of the checks muster may run.

use std::{collections::BTreeMap, fs, path::Path};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Definition, Error, Ledger, Origin, Pin, Presence, Project, Protected, Result, Settings,
    blobs::sha256, git, records::words, scripts, store::Tx, text,
};

words!(Trust {
    NoChecks = "no_checks",
    /// Nothing was ever pinned, as in a fresh clone.
    Unpinned = "unpinned",
    Trusted = "trusted",
    Changed = "changed",
});

/// What a person must see before trusting the checks.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TrustRequest {
    pub trust: Trust,
    /// Names exactly what was shown; [`Ledger::trust`] refuses anything else.
    pub definition_sha256: String,
    /// A unified diff from what was trusted last.
    pub change: String,
}

impl Definition {
    pub fn sha256(&self) -> String {
        sha256(serde_json::json!(self).to_string())
    }
}

impl Project {
    /// The definition that the working files hold now.
    pub fn definition(&self) -> Result<Definition> {
        let Settings { checks, protect, .. } = Settings::load(&self.root)?;
        let mut definition = Definition { checks, protect, ..Definition::default() };
        for path in definition.checks.iter().flat_map(|check| scripts::named_by(&check.command)) {
            let path = path.strip_prefix(&self.root).unwrap_or(&path);
            let name = path.to_string_lossy().into_owned();
            let in_project = path.is_relative() && !path.starts_with("..");
            // What git ignores is a tool or a build product, and no script of the repository.
            if in_project && self.root.join(path).is_file() && !self.ignores(&name) {
                definition.scripts.insert(name, sha256(self.script(path)?));
            }
        }
        Ok(definition)
    }

    fn script(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = fs::read(self.root.join(path)).map_err(Error::at(path))?;
        if path.ends_with(scripts::PACKAGE_JSON)
            && let Ok(package) = serde_json::from_slice::<serde_json::Value>(&bytes)
        {
            return Ok(serde_json::to_vec_pretty(&package["scripts"])?);
        }
        Ok(bytes)
    }
}

impl Ledger {
    /// Each worktree's newest pin, so that branches may differ; this worktree's, or the newest, last.
    fn pins(&self) -> Result<Vec<Pin>> {
        let pins = self.store.all::<Pin>()?.into_iter().map(|pin| (pin.worktree.clone(), pin));
        let mut pins: Vec<_> = pins.collect::<BTreeMap<_, _>>().into_values().collect();
        pins.sort_by_key(|pin| (pin.worktree == self.project.worktree, pin.pin_id));
        Ok(pins)
    }

    pub fn trust_in(&self, definition: &Definition) -> Result<Trust> {
        let pins = self.pins()?;
        Ok(match (pins.is_empty(), definition.checks.is_empty()) {
            (true, true) => Trust::NoChecks,
            (true, false) => Trust::Unpinned,
            _ if pins.iter().all(|pin| pin.definition != *definition) => Trust::Changed,
            (false, true) => Trust::NoChecks,
            (false, false) => Trust::Trusted,
        })
    }

    /// The protected paths. Dropping a pattern takes effect only once a human trusts that.
    pub fn protected(&self) -> Result<Protected> {
        let mut patterns = Settings::load(&self.project.root).map_or(Vec::new(), |it| it.protect);
        patterns.extend(self.pins()?.pop().into_iter().flat_map(|pin| pin.definition.protect));
        patterns.sort();
        patterns.dedup();
        Protected::new(patterns)
    }

    /// Pins the definition if nothing was ever pinned and a person asks, and says how it stands
    /// afterwards.
    pub(crate) fn pin_if_first(&self, definition: &Definition, origin: Origin) -> Result<Trust> {
        self.write(|tx| {
            if origin == Origin::Person && self.trust_in(definition)? == Trust::Unpinned {
                self.pin(tx, definition.clone(), None)?;
            }
            self.trust_in(definition)
        })
    }

    fn pin(&self, tx: &Tx, definition: Definition, answered_at: Option<Presence>) -> Result<Pin> {
        // Kept so that a later change can be shown as a diff.
        for path in definition.scripts.keys() {
            self.blobs.put(&*self.project.script(Path::new(path))?)?;
        }
        let (pin_id, worktree) = (tx.next_id::<Pin>()?, self.project.worktree.clone());
        tx.put("trusted", Pin { pin_id, worktree, definition, answered_at })
    }

    pub fn trust_request(&self) -> Result<TrustRequest> {
        let now = self.project.definition()?;
        let before = self.pins()?.pop().map(|pin| pin.definition).unwrap_or_default();
        let dir = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let pinned_script = |path: &str| self.blobs.read(&before.scripts[path]);
        let current_script = |path: &str| self.project.script(Path::new(path)).ok();
        lay_out(&dir.path().join("trusted"), &before, &pinned_script)?;
        lay_out(&dir.path().join("now"), &now, &current_script)?;
        let options = ["--no-index", "--no-prefix", "--no-color", "--no-ext-diff", "--no-renames"];
        let mut diff = self.project.git(["diff"].iter().chain(&options).chain(&["trusted", "now"]));
        let diff = diff.current_dir(dir.path()).output().map_err(git::failed)?.stdout;
        // Escape sequences are made visible, or a script could hide a line from its reviewer.
        let diff = text::printable(&String::from_utf8_lossy(&diff).replace('\x1b', "␛"));
        let is_noise = |line: &&str| line.starts_with("diff --git") || line.starts_with("index ");
        let change = diff.split_inclusive('\n').filter(|line| !is_noise(line)).collect();
        Ok(TrustRequest { trust: self.trust_in(&now)?, definition_sha256: now.sha256(), change })
    }

    /// Pins the definition that a person was shown.
    pub fn trust(&self, definition_sha256: &str, presence: Presence) -> Result<Pin> {
        let definition = self.project.definition()?;
        if definition.sha256() != definition_sha256 {
            let message = "the checks changed again after they were shown";
            return Err(Error::new("changed_since_shown", message).remedy("muster trust"));
        }
        self.write(|tx| self.pin(tx, definition, Some(presence)))
    }
}

/// Writes a definition out as files, for git to compare.
fn lay_out(
    dir: &Path,
    definition: &Definition,
    script: &dyn Fn(&str) -> Option<Vec<u8>>,
) -> Result<()> {
    let checks = definition.checks.iter().map(|check| {
        format!("check {} ({}s): {}\n", check.name, check.timeout_seconds, check.command)
    });
    let protect = definition.protect.iter().map(|pattern| format!("protect {pattern}\n"));
    let settings = (crate::SETTINGS_NAME, checks.chain(protect).collect::<String>().into_bytes());
    let scripts = definition.scripts.keys().map(|path| (&**path, script(path).unwrap_or_default()));
    for (path, bytes) in scripts.chain([settings]) {
        let path = dir.join(path);
        let written =
            fs::create_dir_all(path.parent().unwrap_or(dir)).and_then(|()| fs::write(&path, bytes));
        written.map_err(Error::at(&path))?;
    }
    Ok(())
}
