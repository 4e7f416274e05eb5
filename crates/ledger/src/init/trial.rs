//! Trying a project's new checks the way the server will run them.

use std::{path::Path, time::Duration};

use muster_os::confine;

use crate::{
    ChangeKind, CheckRun, CheckStatus, Confinement, Definition, Error, Ledger, Observer, Obstacle,
    Origin, Presence, Result, SETTINGS_NAME, settings,
};

/// Past this many, lifting the confinement is the clearer thing to ask for.
const MAX_PROPOSED_PATHS: usize = 4;

pub struct Trial {
    /// One for each check.
    pub runs: Vec<CheckRun>,
    /// What the checks need in order to run by themselves, if the present confinement won't do.
    pub looser: Option<Confinement>,
    /// Why this system cannot confine them.
    pub unsupported: Option<String>,
    /// What the checks created and git does not ignore.
    pub products: Vec<String>,
}

impl Trial {
    fn of(runs: Vec<CheckRun>, looser: Option<Confinement>) -> Self {
        Self { runs, looser, unsupported: None, products: Vec::new() }
    }
}

impl Ledger {
    /// Runs the checks confined, and if they pass only otherwise, finds out what they need.
    /// No result is recorded.
    pub fn try_checks(&self, definition: &Definition, observer: &Observer) -> Result<Trial> {
        let before = self.project.snapshot()?.tree;
        let trial = self.find_confinement(definition, observer)?;
        let mut created = self.project.changes(&before, &self.project.snapshot()?.tree)?;
        created.retain(|it| it.change == ChangeKind::Added);
        // Otherwise the next run would take rewriting them for somebody's edit.
        self.project.note_written(&created)?;
        Ok(Trial { products: created.into_iter().map(|it| it.path).collect(), ..trial })
    }

    fn find_confinement(&self, definition: &Definition, observer: &Observer) -> Result<Trial> {
        let observer = Observer { origin: Origin::Automatic, ..observer.clone() };
        let run_with = |confinement: &Confinement, origin| {
            let definition = Definition { confinement: confinement.clone(), ..definition.clone() };
            let observer = Observer { origin, ..observer.clone() };
            let run = |check| {
                self.run_check(&definition, check, &self.project.root, Duration::MAX, &observer)
            };
            definition.checks.iter().map(run).collect::<Result<Vec<_>>>()
        };
        let all_pass = |runs: &[CheckRun]| runs.iter().all(|run| run.status == CheckStatus::Passed);
        let mut confinement = definition.confinement.clone();
        let lifted = Confinement { enabled: false, ..confinement.clone() };
        if confinement.enabled
            && let Err(error) = confine::check_support()
        {
            let runs = run_with(&lifted, Origin::Person)?;
            return Ok(Trial {
                unsupported: Some(error.to_string()),
                ..Trial::of(runs, Some(lifted))
            });
        }
        let runs = run_with(&confinement, Origin::Automatic)?;
        if all_pass(&runs) || !confinement.enabled || runs.iter().any(CheckRun::lacks_something) {
            return Ok(Trial::of(runs, None));
        }
        let unconfined = run_with(&lifted, Origin::Person)?;
        if !all_pass(&unconfined) {
            return Ok(Trial::of(unconfined, None));
        }
        // The first pass adds nothing: the run just made may have done a one-time download.
        for _ in 0..=MAX_PROPOSED_PATHS {
            let runs = run_with(&confinement, Origin::Automatic)?;
            if all_pass(&runs) {
                let looser = (confinement != definition.confinement).then_some(confinement);
                return Ok(Trial::of(runs, looser));
            }
            let refused = runs.iter().find_map(|run| match &run.obstacle {
                Some(Obstacle::Refused(write)) => narrowest_grant(write.path.as_deref()?),
                _ => None,
            });
            match refused.filter(|path| !confinement.writable.contains(path)) {
                Some(path) => confinement.writable.push(path),
                None => break,
            }
        }
        Ok(Trial::of(unconfined, Some(lifted)))
    }

    /// Writes a confinement that a person agreed to into `muster.toml`, and trusts `tried` with it.
    pub fn loosen(
        &self,
        tried: &Definition,
        confinement: &Confinement,
        presence: Presence,
    ) -> Result<()> {
        let path = self.project.root.join(SETTINGS_NAME);
        let old = muster_os::file::read_text(&path).map_err(Error::at(&path))?;
        let mut document: toml_edit::DocumentMut = old.parse().map_err(settings::invalid)?;
        let table = document.entry("confinement").or_insert(toml_edit::table());
        if confinement.enabled {
            table["writable"] =
                toml_edit::value(toml_edit::Array::from_iter(&confinement.writable));
        } else {
            table["enabled"] = toml_edit::value(false);
        }
        let new = super::with_line_ends_of(&old, document.to_string());
        muster_os::file::write_atomically(&path, new).map_err(Error::at(&path))?;
        let agreed = Definition { confinement: confinement.clone(), ..tried.clone() };
        self.trust(&agreed.sha256(), presence).map(drop)
    }
}

/// What to name under `writable` for a refused path, unless that would be the whole home.
fn narrowest_grant(path: &Path) -> Option<String> {
    let existing = path.ancestors().find(|it| it.exists())?;
    let home = muster_os::folder::real(&muster_os::env::home().ok()?);
    if home.starts_with(existing) {
        return None;
    }
    let shown =
        existing.strip_prefix(&home).map_or(existing.to_owned(), |it| Path::new("~").join(it));
    Some(format!("{}{}", shown.to_str()?, if existing.is_dir() { "/" } else { "" }))
}
