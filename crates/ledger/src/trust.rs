//! Which definition of the checks muster may run.

use std::{collections::BTreeMap, fs, path::Path};

use muster_os::git::{self, Git};
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{
    Definition, Error, Fingerprints, Ledger, Origin, Pin, Presence, Protected, Result, Settings,
    Setup, Trust,
    blobs::sha256,
    definition::{read_script, read_whole_script},
    protected::Start,
    scripts,
    store::Tx,
    text,
};

/// What a person must see before trusting the checks.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TrustRequest {
    pub trust: Trust,
    /// Names exactly what was shown; [`Ledger::trust`] refuses anything else.
    pub definition_sha256: String,
    /// A unified diff from what was trusted last.
    pub change: String,
}

impl Ledger {
    /// Each worktree's newest pin, so that branches may differ; this worktree's, or the newest, last.
    pub(crate) fn pins(&self) -> Result<Vec<Pin>> {
        let pins = self.store.all::<Pin>()?.into_iter().map(|pin| (pin.worktree.clone(), pin));
        let mut pins: Vec<_> = pins.collect::<BTreeMap<_, _>>().into_values().collect();
        pins.sort_by_key(|pin| (pin.worktree == self.project.worktree, pin.pin_id));
        Ok(pins)
    }

    pub fn trust_in(&self, definition: &Definition) -> Result<Trust> {
        let pins = self.pins()?;
        // A set-up that was trusted on its own leaves the first trust in the checks open.
        let is_first = pins
            .iter()
            .all(|pin| pin.definition.checks.is_empty() && pin.definition.protect.is_empty());
        let is_pinned = || {
            pins.iter().any(|pin| self.covers(&pin.definition, definition))
                && definition.setup.iter().all(|setup| self.is_among(setup, &pins))
        };
        Ok(match (is_first, definition.checks.is_empty()) {
            (true, true) => Trust::NoChecks,
            (true, false) => Trust::Unpinned,
            _ if !is_pinned() => Trust::Changed,
            (false, true) => Trust::NoChecks,
            (false, false) => Trust::Trusted,
        })
    }

    /// Whether `now` has the checks that were pinned, whatever its set-up.
    fn covers(&self, pinned: &Definition, now: &Definition) -> bool {
        // Format 1 began by pinning whole files, which covers what is reached in them.
        let was_pinned_whole = |path: &str, hash: &str| {
            self.blobs.read(&pinned.scripts[path]).is_some_and(|mut whole| {
                if path.ends_with(scripts::PACKAGE_JSON) {
                    whole = [b"{\"scripts\":", &whole[..], b"}"].concat();
                }
                sha256(scripts::reached(Path::new(path), whole, &now.commands())) == hash
            })
        };
        let (scripts, setup) = (pinned.scripts.clone(), pinned.setup.clone());
        *pinned == Definition { scripts, setup, ..now.clone() }
            && pinned.scripts.keys().eq(now.scripts.keys())
            && now
                .scripts
                .iter()
                .all(|(path, hash)| pinned.scripts[path] == *hash || was_pinned_whole(path, hash))
    }

    /// Whether a person has trusted this set-up, which holds while the checks are in doubt.
    pub fn trusts_setup(&self, setup: &Setup) -> Result<bool> {
        Ok(self.is_among(setup, &self.pins()?))
    }

    fn is_among(&self, setup: &Setup, pins: &[Pin]) -> bool {
        pins.iter().any(|pin| pin.definition.setup.as_ref() == Some(setup))
            || self.was_trusted_apart(setup)
    }

    /// Format 1 began by keeping this trust as a file, named after the command and the tracked
    /// files among its words.
    fn was_trusted_apart(&self, Setup { command, .. }: &Setup) -> bool {
        let folder = self.project.ledger_dir.join("trusted-setup");
        if !folder.exists() {
            return false;
        }
        let words = shlex::split(&command.replace([';', '&', '|', '(', ')'], " "));
        let mut words = words.unwrap_or_default();
        words.sort();
        words.dedup();
        let mut digest = Sha256::new_with_prefix(Sha256::digest(command));
        for word in &words {
            let is_tracked = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--", word];
            if let Ok(script) = read_whole_script(&self.project.root, word)
                && git::run(&self.project.root, &is_tracked).is_ok()
            {
                digest.update(Sha256::digest(script));
            }
        }
        folder.join(format!("v1-{:x}", digest.finalize())).exists()
    }

    /// The protected paths. Dropping a pattern takes effect only once a human trusts that.
    pub fn protected(&self) -> Result<Protected> {
        let mut patterns = Settings::load(&self.project.root).map_or(Vec::new(), |it| it.protect);
        patterns.extend(self.pins()?.pop().into_iter().flat_map(|pin| pin.definition.protect));
        patterns.sort();
        patterns.dedup();
        let protected = Protected::new(patterns)?;
        self.begin_protecting(&protected, Start::Committed)?;
        Ok(protected)
    }

    /// Pins the definition if no checks ever were, which only a person may bring about, and says
    /// how it stands afterwards.
    pub(crate) fn pin_if_first(&self, definition: &Definition, origin: Origin) -> Result<Trust> {
        self.write(|tx| {
            if self.trust_in(definition)? == Trust::Unpinned {
                if origin != Origin::Person {
                    let message = "a human has to trust the checks first, and an agent is asking";
                    return Err(Error::new("not_trusted", message).remedy("muster trust"));
                }
                self.pin(tx, definition.clone(), None)?;
            }
            self.trust_in(definition)
        })
    }

    fn pin(&self, tx: &Tx, definition: Definition, answered_at: Option<Presence>) -> Result<Pin> {
        // Kept so that a later change can be shown as a diff.
        for (_, script) in self.present_scripts(&definition) {
            self.blobs.put(&*script)?;
        }
        let (pin_id, worktree) = (tx.next_id::<Pin>()?, self.project.worktree.clone());
        let commit = self.project.resolve("HEAD").ok().flatten();
        tx.put("trusted", Pin { pin_id, worktree, definition, answered_at, commit })
    }

    fn present_scripts(&self, definition: &Definition) -> Vec<(String, Vec<u8>)> {
        let read = |path: &str, _: &str, commands: &[&str]| {
            read_script(&self.project.root, path, commands).ok()
        };
        scripts_of(definition, read)
    }

    pub fn trust_request(&self) -> Result<TrustRequest> {
        let now = self.project.definition()?;
        let before = self.pins()?.pop().map(|pin| pin.definition).unwrap_or_default();
        let dir = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let pinned_scripts = scripts_of(&before, |_, hash, _| self.blobs.read(hash));
        lay_out(&dir.path().join("trusted"), &before, pinned_scripts)?;
        lay_out(&dir.path().join("now"), &now, self.present_scripts(&now))?;
        let options = ["--no-index", "--no-prefix", "--no-color", "--no-ext-diff", "--no-renames"];
        let operands = ["--output=diff", "trusted", "now"];
        // It exits with 1 if they differ.
        Git::new(dir.path(), ["diff"]).args(options).args(operands).answer()?;
        let diff = read_whole_script(dir.path(), "diff")?;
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

/// Each script under the name that it is shown by. `read` gets its path, hash and commands.
fn scripts_of(
    definition: &Definition,
    read: impl Fn(&str, &str, &[&str]) -> Option<Vec<u8>>,
) -> Vec<(String, Vec<u8>)> {
    let named = |scripts: &Fingerprints, commands: &[&str], suffix: &str| {
        let script = |(path, hash): (&String, &String)| {
            (format!("{path}{suffix}"), read(path, hash, commands).unwrap_or_default())
        };
        scripts.iter().map(script).collect::<Vec<_>>()
    };
    let of_setup =
        definition.setup.iter().flat_map(|it| named(&it.scripts, &[&it.command], " (set-up)"));
    named(&definition.scripts, &definition.commands(), "").into_iter().chain(of_setup).collect()
}

/// Writes a definition out as files, for git to compare.
fn lay_out(dir: &Path, definition: &Definition, scripts: Vec<(String, Vec<u8>)>) -> Result<()> {
    let Definition {
        checks,
        protect,
        scripts: _,
        setup,
        confinement,
        allow_test_changes,
        lands_by_itself,
    } = definition;
    let mut lines: Vec<_> = (checks.iter())
        .map(|it| format!("check {} ({}s): {}\n", it.name, it.timeout_seconds, it.command))
        .collect();
    lines.extend(setup.iter().map(|setup| format!("set-up: {}\n", setup.command)));
    lines.extend(protect.iter().map(|pattern| format!("protect {pattern}\n")));
    lines.extend(
        confinement.writable.iter().map(|path| format!("automatic runs may write in {path}\n")),
    );
    lines.extend((!confinement.enabled).then(|| "automatic runs may write anywhere\n".into()));
    lines.extend(allow_test_changes.then(|| "agents may change the tests\n".into()));
    lines.extend(lands_by_itself.then(|| "whatever is verified lands by itself\n".into()));
    let settings = (crate::SETTINGS_NAME.to_owned(), lines.concat().into_bytes());
    for (path, bytes) in scripts.into_iter().chain([settings]) {
        let path = dir.join(path);
        let written =
            fs::create_dir_all(path.parent().unwrap_or(dir)).and_then(|()| fs::write(&path, bytes));
        written.map_err(Error::at(&path))?;
    }
    Ok(())
}
