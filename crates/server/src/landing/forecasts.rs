//! Keeping each repository's forecast up to date: after a turn, and when a branch moves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use muster_landing::{Forecast, Outlook, Prospect};
use muster_session::TerminalId;
use tokio::task::AbortHandle;

use crate::files::FolderChanges;
use crate::handle::off_loop;
use crate::{Handle, Server, assignments, moments, work};

/// By the git folder that a repository's worktrees share.
#[derive(Default)]
pub struct Forecasts(BTreeMap<PathBuf, Followed>);

struct Followed {
    changes: Rc<FolderChanges>,
    edited: BTreeSet<PathBuf>,
    /// The worktrees that are being looked at now.
    being_read: BTreeSet<PathBuf>,
    prospects: BTreeMap<PathBuf, Prospect>,
    task: AbortHandle,
}

/// The pane's worktree has new files, or has just got or lost this pane.
pub fn renew(server: &mut Server, repository: &Path, worktree: &Path) {
    if !server.landings.forecasts.0.contains_key(repository) {
        let (changes, key) = (Rc::new(FolderChanges::default()), repository.to_owned());
        let task = server.spawn({
            let changes = Rc::clone(&changes);
            |handle| follow(handle, key, changes)
        });
        let followed = Followed {
            changes,
            task,
            edited: BTreeSet::new(),
            being_read: BTreeSet::new(),
            prospects: BTreeMap::new(),
        };
        server.landings.forecasts.0.insert(repository.to_owned(), followed);
    }
    if let Some(followed) = server.landings.forecasts.0.get_mut(repository) {
        followed.edited.insert(worktree.to_owned());
        followed.changes.announce();
    }
}

fn followed(server: &Server, pane: TerminalId) -> Option<(&Followed, &PathBuf)> {
    let project = work::project_of(server, pane)?;
    Some((server.landings.forecasts.0.get(project.common_dir()?)?, &project.root))
}

pub fn prospect_of(server: &Server, pane: TerminalId) -> Option<&Prospect> {
    followed(server, pane).and_then(|(followed, worktree)| followed.prospects.get(worktree))
}

/// Whether the pane's prospect takes in its last turn.
pub fn is_current(server: &Server, pane: TerminalId) -> bool {
    followed(server, pane).is_none_or(|(it, worktree)| {
        !it.edited.contains(worktree) && !it.being_read.contains(worktree)
    })
}

fn panes_in(server: &Server, repository: &Path) -> Vec<(TerminalId, PathBuf)> {
    let place = |pane| {
        let project = work::project_of(server, pane).filter(|it| it.is_linked());
        project.filter(|it| it.common_dir() == Some(repository)).map(|it| (pane, it.root.clone()))
    };
    server.session().panes().filter_map(place).collect()
}

async fn follow(handle: Handle, repository: PathBuf, changes: Rc<FolderChanges>) {
    let mut forecast = Forecast::default();
    loop {
        changes.next().await;
        let asked = handle.with(|server| {
            let live =
                BTreeSet::from_iter(panes_in(server, &repository).into_iter().map(|it| it.1));
            if live.is_empty() {
                server.landings.forecasts.0.remove(&repository)?.task.abort();
            }
            ["refs/heads", "reftable"]
                .iter()
                .map(|it| repository.join(it))
                .filter(|it| it.exists())
                .for_each(|it| server.files.add(&changes, &it));
            let races = assignments::races(server, &repository);
            let followed = server.landings.forecasts.0.get_mut(&repository)?;
            followed.being_read = std::mem::take(&mut followed.edited);
            Some((live, followed.being_read.clone(), races))
        });
        let Some((live, edited, races)) = asked else { return };
        let folder = repository.clone();
        let updated = off_loop(move || {
            let are_rivals =
                |a: &str, b: &str| races.get(a).is_some_and(|race| races.get(b) == Some(race));
            let outlook = forecast.update(&folder, (&live, &edited), are_rivals);
            Ok((forecast, outlook.map_err(|error| error.0.detail)))
        });
        let outlook;
        (forecast, outlook) =
            updated.await.unwrap_or_else(|error| (Forecast::default(), Err(error.message)));
        handle.with(|server| publish(server, &repository, outlook));
    }
}

fn publish(server: &mut Server, repository: &Path, outlook: Result<Outlook, String>) {
    let Outlook { prospects, unchecked_main, troubles } = outlook.unwrap_or_else(|trouble| {
        Outlook { prospects: BTreeMap::new(), unchecked_main: None, troubles: vec![trouble] }
    });
    troubles.iter().for_each(|it| log::warn!("no forecast in {}: {it}", repository.display()));
    let Some(followed) = server.landings.forecasts.0.get_mut(repository) else { return };
    followed.being_read.clear();
    let before = std::mem::replace(&mut followed.prospects, prospects.clone());
    for (pane, _) in panes_in(server, repository) {
        work::show(server, pane);
    }
    for (worktree, prospect) in prospects.iter().filter(|(_, it)| it.standing.merged) {
        if before.get(worktree).is_none_or(|it| !it.standing.merged) {
            moments::branch_landed(server, repository, &prospect.branch);
        }
    }
    unchecked_main.into_iter().for_each(|main| work::check_unless_known(server, &main));
    server.events.watchers.wake();
}

/// Adds how the pane's branch stands. An untouched worktree has nothing to say.
pub fn describe_work(server: &Server, pane: TerminalId, work: &mut Option<muster_session::Work>) {
    let prospect = prospect_of(server, pane).cloned();
    if prospect.as_ref().is_some_and(|it| it.standing.size.file_count > 0) {
        work.get_or_insert_default();
    }
    if let Some(work) = work {
        let (conflicts, branch) = prospect.map(|it| (it.conflicts_with, it.standing)).unzip();
        (work.conflicts_with, work.branch) = (conflicts.unwrap_or_default(), branch);
    }
}
