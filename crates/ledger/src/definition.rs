//! What "the checks passed" means in a project, as its working files define it.

use std::path::Path;

use muster_os::file;

use crate::{
    Definition, Error, Fingerprints, Project, Result, Settings, Setup, blobs::sha256, scripts,
};

/// A check may name a committed program rather than a script.
const MAX_SCRIPT_BYTES: u64 = 256 << 20;

impl Project {
    /// The definition that the working files hold now.
    pub fn definition(&self) -> Result<Definition> {
        let Settings { checks, protect, confinement, worktree, automation, .. } =
            Settings::load(&self.root)?;
        let setup = worktree.and_then(|it| it.setup).filter(|it| !it.trim().is_empty());
        let setup = setup.map(|command| {
            self.fingerprints(&[&command]).map(|scripts| Setup { command, scripts })
        });
        let definition = Definition {
            checks,
            protect,
            scripts: Fingerprints::new(),
            setup: setup.transpose()?,
            confinement,
            allow_test_changes: automation.verdicts.allow_test_changes,
            lands_by_itself: automation.land.auto,
        };
        Ok(Definition { scripts: self.fingerprints(&definition.commands())?, ..definition })
    }

    fn fingerprints(&self, commands: &[&str]) -> Result<Fingerprints> {
        let mut found = Fingerprints::new();
        for path in commands.iter().flat_map(|command| scripts::named_by(command)) {
            let path = path.strip_prefix(&self.root).unwrap_or(&path);
            let name = path.to_string_lossy().into_owned();
            let in_project = path.is_relative() && !path.starts_with("..");
            // What git ignores is a tool or a build product, and no script of the repository.
            if in_project && self.root.join(path).is_file() && !self.ignores(&name) {
                let reached = read_script(&self.root, &name, commands)?;
                found.insert(name, sha256(reached));
            }
        }
        Ok(found)
    }
}

pub(crate) fn read_whole_script(root: &Path, path: &str) -> Result<Vec<u8>> {
    file::read(root.join(path), MAX_SCRIPT_BYTES).map_err(Error::io)
}

/// What the commands reach of one of their scripts.
pub(crate) fn read_script(root: &Path, path: &str, commands: &[&str]) -> Result<Vec<u8>> {
    Ok(scripts::reached(Path::new(path), read_whole_script(root, path)?, commands))
}
