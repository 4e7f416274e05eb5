//! Each workspace's git branch, and how far it is from its upstream.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_os::git::{Git, Location};
use muster_session::{WorkspaceId, clean_label};
use tokio::task::AbortHandle;

use crate::files::FolderChanges;
use crate::handle::off_loop;
use crate::{Handle, Server};

const GIT_TIME_LIMIT: Duration = Duration::from_secs(10);

/// The directory that each workspace's branch is read from, and the task that does it.
#[derive(Default)]
pub struct Branches(HashMap<WorkspaceId, (PathBuf, AbortHandle)>);

impl Server {
    /// A workspace shows the branch of the directory that its first pane is in.
    pub fn follow_branches(&mut self) {
        let mut followed = std::mem::take(&mut self.branches.0);
        let mut wanted = HashMap::new();
        for workspace in self.session().workspaces() {
            let first =
                workspace.tabs.first().and_then(|tab| self.panes.get(&tab.layout.first_pane()));
            let directory = first
                .and_then(|pane| pane.facts.cwd.as_deref())
                .map_or(workspace.cwd.as_path(), Path::new);
            let id = workspace.id;
            if followed.get(&id).is_some_and(|(known, _)| known == directory) {
                wanted.extend(followed.remove_entry(&id));
            } else {
                let (known, directory) = (directory.to_owned(), directory.to_owned());
                wanted.insert(id, (known, self.spawn(move |handle| follow(handle, id, directory))));
            }
        }
        followed.values().for_each(|(_, task)| task.abort());
        self.branches.0 = wanted;
    }
}

async fn follow(handle: Handle, id: WorkspaceId, directory: PathBuf) {
    let changes = FolderChanges::default();
    let Some(Location { git_dir, .. }) = Location::around(&directory) else {
        return handle.with(|server| {
            server.update_workspace_facts(id, |facts| {
                (facts.branch, facts.ahead_behind) = (None, None)
            })
        });
    };
    loop {
        handle.with(|server| {
            server.files.add(&changes, &git_dir);
            server.files.add(&changes, &git_dir.join("reftable"));
        });
        let folder = directory.clone();
        let name = off_loop(move || Ok(branch(&folder))).await.ok().flatten();
        handle.with(|server| server.update_workspace_facts(id, |facts| facts.branch = name));
        // Counting can take seconds, so the name does not wait for it.
        let folder = directory.clone();
        let counts = off_loop(move || Ok(ahead_behind(&folder))).await.ok().flatten();
        handle
            .with(|server| server.update_workspace_facts(id, |facts| facts.ahead_behind = counts));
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
