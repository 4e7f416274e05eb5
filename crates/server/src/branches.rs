//! The checkout that each pane and workspace is in: its branch, and how far that is from its upstream.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_os::git::{Git, Location};
use muster_protocol::wire::Checkout;
use muster_session::{TerminalId, WorkspaceId, clean_label};
use tokio::task::AbortHandle;

use crate::files::FolderChanges;
use crate::handle::off_loop;
use crate::{Handle, Server};

const GIT_TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Branches {
    /// By their top folders.
    checkouts: HashMap<PathBuf, Followed>,
    /// The directory that each workspace's branch is read from, and that one's checkout.
    workspaces: HashMap<WorkspaceId, (PathBuf, Option<PathBuf>)>,
    panes: HashMap<TerminalId, PathBuf>,
}

struct Followed {
    shown: Checkout,
    ahead_behind: Option<(u32, u32)>,
    /// git has been asked. Until then, the last server's facts stand.
    is_known: bool,
    task: AbortHandle,
}

impl Server {
    /// A workspace shows the branch of the directory that its first pane is in.
    pub fn follow_branches(&mut self) {
        let mut known = std::mem::take(&mut self.branches.workspaces);
        let mut moved = Vec::new();
        for workspace in self.session().workspaces() {
            let first =
                workspace.tabs.first().and_then(|tab| self.panes.get(&tab.layout.first_pane()));
            let directory = first
                .and_then(|pane| pane.facts.cwd.as_deref())
                .map_or(workspace.cwd.as_path(), Path::new);
            if known.get(&workspace.id).is_none_or(|(old, _)| old != directory) {
                moved.push((workspace.id, directory.to_owned()));
            }
        }
        known.retain(|id, _| self.session().workspace(*id).is_some());
        self.branches.workspaces = known;
        for (id, directory) in moved {
            let root = self.follow_checkout(Location::around(&directory));
            self.branches.workspaces.insert(id, (directory, root));
            self.show_workspace_branch(id);
        }
        self.forget_checkouts();
    }

    /// `root` is the top of the checkout that the pane's work happens in.
    pub fn place_in_checkout(&mut self, pane: TerminalId, root: Option<&Path>) {
        if root.is_none() || self.branches.panes.get(&pane).map(PathBuf::as_path) != root {
            match self.follow_checkout(root.and_then(Location::at)) {
                Some(root) => drop(self.branches.panes.insert(pane, root)),
                None => drop(self.branches.panes.remove(&pane)),
            }
            self.show_pane_checkout(pane);
            self.forget_checkouts();
        }
    }

    fn follow_checkout(&mut self, location: Option<Location>) -> Option<PathBuf> {
        let (location, root) = location.map(|it| (it.clone(), it.root))?;
        if !self.branches.checkouts.contains_key(&root) {
            let (key, is_linked) =
                (location.common_dir.display().to_string(), location.linked_name().is_some());
            let shown =
                Checkout { key, repository: repository_name(&location), branch: None, is_linked };
            let task = self.spawn(move |handle| follow(handle, location));
            self.branches.checkouts.insert(
                root.clone(),
                Followed { shown, ahead_behind: None, is_known: false, task },
            );
        }
        Some(root)
    }

    fn forget_checkouts(&mut self) {
        let Branches { checkouts, workspaces, panes } = &mut self.branches;
        let used =
            BTreeSet::from_iter(workspaces.values().flat_map(|it| &it.1).chain(panes.values()));
        checkouts.extract_if(|root, _| !used.contains(root)).for_each(|(_, it)| it.task.abort());
    }

    fn show_workspace_branch(&mut self, id: WorkspaceId) {
        let followed = self
            .branches
            .workspaces
            .get(&id)
            .and_then(|it| self.branches.checkouts.get(it.1.as_ref()?));
        if followed.is_none_or(|it| it.is_known) {
            let now =
                followed.map(|it| (it.shown.branch.clone(), it.ahead_behind)).unwrap_or_default();
            self.update_workspace_facts(id, |facts| (facts.branch, facts.ahead_behind) = now);
        }
    }

    fn show_pane_checkout(&mut self, pane: TerminalId) {
        let followed =
            self.branches.panes.get(&pane).and_then(|root| self.branches.checkouts.get(root));
        let shown = followed.map(|it| it.shown.clone());
        self.update_facts(pane, |facts| facts.checkout = shown);
    }

    fn learn(&mut self, root: &Path, change: impl FnOnce(&mut Followed)) {
        let Some(followed) = self.branches.checkouts.get_mut(root) else { return };
        change(followed);
        let workspaces =
            self.branches.workspaces.iter().filter(|(_, it)| it.1.as_deref() == Some(root));
        Vec::from_iter(workspaces.map(|it| *it.0))
            .into_iter()
            .for_each(|id| self.show_workspace_branch(id));
        let panes = self.branches.panes.iter().filter(|(_, it)| *it == root);
        Vec::from_iter(panes.map(|it| *it.0))
            .into_iter()
            .for_each(|pane| self.show_pane_checkout(pane));
    }
}

/// The git folder is `.git` or `.bare` in the repository's own, or else is `NAME.git`.
fn repository_name(location: &Location) -> String {
    let place =
        if location.linked_name().is_some() { &location.common_dir } else { &location.root };
    let hides = |name: &&str| location.linked_name().is_some() && name.starts_with('.');
    let name =
        place.iter().rev().filter_map(|it| it.to_str()).find(|it| !hides(it)).unwrap_or_default();
    clean_label(name.strip_suffix(".git").unwrap_or(name)).unwrap_or_default()
}

async fn follow(handle: Handle, Location { root, git_dir, .. }: Location) {
    let changes = FolderChanges::default();
    loop {
        handle.with(|server| {
            server.files.add(&changes, &git_dir);
            server.files.add(&changes, &git_dir.join("reftable"));
        });
        let folder = root.clone();
        let name = off_loop(move || Ok(branch(&folder))).await.ok().flatten();
        handle
            .with(|server| server.learn(&root, |it| (it.shown.branch, it.is_known) = (name, true)));
        // Counting can take seconds, so the name does not wait for it.
        let folder = root.clone();
        let counts = off_loop(move || Ok(ahead_behind(&folder))).await.ok().flatten();
        handle.with(|server| server.learn(&root, |it| it.ahead_behind = counts));
        changes.next().await;
    }
}

fn ask(directory: &Path, args: &[&str]) -> Option<String> {
    Git::new(directory, args).time_limit(GIT_TIME_LIMIT).text().ok()
}

/// Its name, or the commit of a detached `HEAD`.
fn branch(directory: &Path) -> Option<String> {
    let name = clean_label(&ask(directory, &["branch", "--show-current"])?);
    name.or_else(|| ask(directory, &["rev-parse", "--short=7", "HEAD"]))
}

fn ahead_behind(directory: &Path) -> Option<(u32, u32)> {
    let counts = ask(directory, &["rev-list", "--left-right", "--count", "HEAD...@{upstream}"])?;
    let (ahead, behind) = counts.split_once('\t')?;
    Some((ahead.parse().ok()?, behind.parse().ok()?))
}
