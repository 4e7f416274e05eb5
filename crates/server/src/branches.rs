//! Each workspace's git branch, and how far it is from its upstream.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use muster_os::file::read_text;
use muster_session::{WorkspaceId, clean_label};
use tokio::task::AbortHandle;

use crate::files::FolderChanges;
use crate::{Handle, Server};

const GIT_TIME_LIMIT: Duration = Duration::from_secs(10);
const SHORT_HASH_CHARS: usize = 7;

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
    let Some(git_dir) = find_git_dir(&directory) else {
        return handle.with(|server| {
            server.update_workspace_facts(id, |facts| {
                (facts.branch, facts.ahead_behind) = (None, None)
            })
        });
    };
    loop {
        handle.with(|server| {
            server.files.add(&changes, &git_dir);
            server.update_workspace_facts(id, |facts| facts.branch = branch(&git_dir));
        });
        let counts =
            tokio::time::timeout(GIT_TIME_LIMIT, ahead_behind(&directory)).await.ok().flatten();
        handle
            .with(|server| server.update_workspace_facts(id, |facts| facts.ahead_behind = counts));
        changes.next().await;
    }
}

fn find_git_dir(directory: &Path) -> Option<PathBuf> {
    directory.ancestors().find_map(|folder| {
        let dot_git = folder.join(".git");
        if dot_git.is_dir() {
            return Some(dot_git);
        }
        Some(folder.join(read_text(dot_git).ok()?.strip_prefix("gitdir:")?.trim()))
    })
}

fn branch(git_dir: &Path) -> Option<String> {
    let head = read_text(git_dir.join("HEAD")).ok()?;
    clean_label(head.strip_prefix("ref: refs/heads/").or_else(|| head.get(..SHORT_HASH_CHARS))?)
}

async fn ahead_behind(directory: &Path) -> Option<(u32, u32)> {
    let mut git = tokio::process::Command::new("git");
    git.args(["rev-list", "--left-right", "--count", "HEAD...@{upstream}"]).current_dir(directory);
    let output = git.stdin(Stdio::null()).kill_on_drop(true).output().await.ok()?;
    let (ahead, behind) = str::from_utf8(&output.stdout).ok()?.trim().split_once('\t')?;
    Some((ahead.parse().ok()?, behind.parse().ok()?))
}
