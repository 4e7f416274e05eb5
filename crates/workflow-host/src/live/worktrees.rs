//! A run's git worktrees. Each has a branch, and is removed only if nothing in it has changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use muster_ledger::{Caller, Ledger, Observer, Project};
use muster_os::env::Environment;
use muster_os::file::{Lock, read_text, write_atomically};
use muster_os::poll;
use muster_protocol::api::WorktreeCreate;
use muster_workflow::Task;
use muster_workflow::harness::check_name;
use muster_workflow::journal::Level;
use muster_worktree::{MAX_TRASH_DAYS, Ports, Removal, Repository, Trash, variables};

use super::transcript::Transcript;
use super::{Shared, child};
use crate::{Library, RunFolder};

pub struct Worktrees {
    repository: PathBuf,
    /// Where in the repository the run began.
    subfolder: PathBuf,
    run: RunFolder,
    trash: Trash,
    ports: Ports,
}

pub struct AgentWorktree {
    pub path: PathBuf,
    pub cwd: PathBuf,
    pub branch: String,
    /// Such as `PORT`, for all that runs in it.
    pub variables: Vec<(String, String)>,
    /// Exists once the set-up is over. If that changed the files, it holds their tree hash.
    ready_file: PathBuf,
}

impl AgentWorktree {
    pub fn environment(&self) -> Environment {
        let mut environment = Environment::current();
        self.variables.iter().for_each(|(name, value)| environment.set(name, value));
        environment
    }

    /// Holds the commit that the worktree began at.
    fn base_file(&self) -> PathBuf {
        self.path.with_extension("base")
    }

    fn is_clean(&self) -> bool {
        let status = git(&self.path, &["status", "--porcelain", "--untracked-files=normal"]);
        status.is_ok_and(|lines| lines.is_empty())
    }

    fn tree(&self) -> Option<String> {
        Some(Project::repository_at(&self.path)?.snapshot().ok()?.tree)
    }

    /// What the set-up wrote is no change. In doubt, it has changed.
    pub fn has_changed(&self) -> bool {
        let base = read_text(self.base_file()).ok();
        let is_at_base = |name: &str| git(&self.path, &["rev-parse", name]).ok() == base;
        let is_as_set_up = || read_text(&self.ready_file).is_ok_and(|it| Some(it) == self.tree());
        !(is_at_base("HEAD") && is_at_base(&self.branch) && (self.is_clean() || is_as_set_up()))
    }
}

impl Worktrees {
    pub fn new(library: &Library, run: &RunFolder) -> Self {
        let repository = library.project.root.clone();
        let subfolder = library.cwd.strip_prefix(&repository).unwrap_or(Path::new("")).to_owned();
        Self {
            repository,
            subfolder,
            run: run.clone(),
            trash: Trash::new(&library.paths.state_dir),
            ports: Ports::new(&library.paths.state_dir),
        }
    }

    /// The worktree of this name. If the run has none yet, it is made from `HEAD` and set up, as
    /// `worktree create` would do.
    pub fn open(&self, name: &str, shared: &Shared, task: &Task) -> anyhow::Result<AgentWorktree> {
        check_name(name).map_err(|error| anyhow::anyhow!("the worktree's name {error}"))?;
        let new = self.named(name);
        // Calls that share a worktree all wait for its set-up.
        let _turn = Lock::acquire(new.ready_file.with_extension("lock"))?;
        let head = git(&self.repository, &["rev-parse", "--verify", "HEAD"]);
        let head = head.context("a worktree needs a git repository with a commit")?;
        // If only its folder was deleted, the branch may still hold work.
        let base =
            git(&self.repository, &["rev-parse", "--verify", &new.branch]).err().map(|_| head);
        base.iter().try_for_each(|base| write_atomically(new.base_file(), base))?;
        let repository = self.find()?;
        let (path, branch) = (Some(new.path.to_string_lossy().into_owned()), Some(new.branch));
        let request = WorktreeCreate { path, branch, base, ..WorktreeCreate::default() };
        let warn = |text: String| shared.note(Level::Warning, format!("worktree {name}: {text}"));
        if !repository.has_finished(&new.path) {
            let _ = fs::remove_file(&new.ready_file);
            let added = repository.add(&request, &self.folder(), &self.trash)?;
            added.preparation.warnings.into_iter().for_each(warn);
        }
        let path = new.path.canonicalize()?;
        let port = self.ports.assign(&path).map_err(|error| warn(format!("no port: {error}"))).ok();
        let variables = variables(&path, &repository.main.path, port);
        let worktree = AgentWorktree { variables, ..self.named(name) };
        if !worktree.ready_file.exists() {
            let was_clean = worktree.is_clean();
            set_up(&worktree, shared, task).unwrap_or_else(|error| warn(format!("{error:#}")));
            // A set-up that the run's end cut short is tried again by a resume.
            ensure!(!poll::readable(&shared.ended, Some(Duration::ZERO))?, "the run ended");
            let tree = (was_clean && !worktree.is_clean()).then(|| worktree.tree()).flatten();
            write_atomically(&worktree.ready_file, tree.unwrap_or_default())?;
        }
        Ok(worktree)
    }

    fn find(&self) -> anyhow::Result<Repository> {
        Ok(Repository::find(&self.repository)?)
    }

    /// `None` if it stays. Otherwise what the user should hear of its removal.
    pub fn remove_if_unchanged(&self, worktree: &AgentWorktree) -> Option<Vec<String>> {
        let repository = self.find().ok().filter(|_| !worktree.has_changed())?;
        let checkout = repository.at(&worktree.path).ok()?;
        let removed = match worktree.is_clean() {
            true => repository.remove(checkout, &[], &self.trash),
            false => repository.remove_by_force(checkout, &self.trash),
        };
        let Removal { trash, warnings } = removed.ok()?;
        let _ = git(&self.repository, &["branch", "-D", &worktree.branch]);
        let _ = fs::remove_file(worktree.base_file());
        let kept = trash.map(|trash| {
            let (branch, trash) = (&worktree.branch, trash.display());
            format!("the ignored files of {branch} are kept for {MAX_TRASH_DAYS} days in {trash}")
        });
        Some(kept.into_iter().chain(warnings).collect())
    }

    /// Removes the unchanged worktrees, and says where the others are.
    pub fn tidy(&self) -> Vec<String> {
        let kept = |it: &AgentWorktree| {
            vec![format!("changes are kept in {}, on {}", it.path.display(), it.branch)]
        };
        let all = self.existing().into_iter();
        all.filter_map(|path| Some(self.named(path.file_name()?.to_str()?)))
            .flat_map(|it| self.remove_if_unchanged(&it).unwrap_or_else(|| kept(&it)))
            .collect()
    }

    pub fn existing(&self) -> Vec<PathBuf> {
        let entries = self.folder().read_dir().into_iter().flatten().flatten();
        // A hidden one is being deleted.
        let is_hidden = |path: &Path| {
            path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
        };
        let mut paths = Vec::from_iter(
            entries
                .map(|entry| entry.path())
                .filter(|path| path.join(".git").exists() && !is_hidden(path)),
        );
        paths.sort();
        paths
    }

    fn folder(&self) -> PathBuf {
        self.run.folder.join("worktrees")
    }

    fn named(&self, name: &str) -> AgentWorktree {
        let path = self.folder().join(name);
        let inside = path.join(&self.subfolder).components().collect::<PathBuf>();
        let cwd = if inside.is_dir() { inside } else { path.clone() };
        let branch = format!("muster/{}-{name}", self.run.id);
        let ready_file = self.run.folder.join("calls").join(format!("{name}.ready"));
        AgentWorktree { path, cwd, branch, variables: Vec::new(), ready_file }
    }
}

/// Runs the project's set-up command, if it has one. Its output goes to the call's transcript.
fn set_up(worktree: &AgentWorktree, shared: &Shared, task: &Task) -> anyhow::Result<()> {
    let project = Project::locate(&worktree.path, &shared.request.library.paths.state_dir)?;
    let Some(setup) = project.definition()?.setup else { return Ok(()) };
    let ledger = Ledger::of(project.clone(), Caller { cwd: project.root.clone(), pane: None })?;
    let is_trusted = ledger.trusts_setup(&setup)?;
    ensure!(
        is_trusted,
        "the set-up was skipped; a person can allow it with `muster worktree trust`"
    );
    let turn = project.take_setup_turn(&setup, &Observer::default())?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &setup.command]).current_dir(&project.root);
    shell.env_clear().envs(project.setup_environment(worktree.environment())?.iter());
    let transcript = Transcript::open(&shared.request.run, &task.key)?;
    transcript.add(&format!("── set-up: {}", setup.command));
    let ran = child::run(shared, task.id, shell, String::new(), |_, line| transcript.add(line))?;
    turn.end(ran.code == 0)?;
    let advice = format!("`muster workflow show --call {}` has its output", task.id);
    ensure!(ran.code == 0, "the set-up failed with exit code {}; {advice}", ran.code);
    Ok(())
}

fn git(folder: &Path, arguments: &[&str]) -> muster_os::git::Result<String> {
    muster_os::git::run(folder, arguments).map(|output| output.trim().to_owned())
}
