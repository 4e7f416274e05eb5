//! The main line, and moving it together with the checkout that has it.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_ledger::text;
use muster_os::child::{End, Running, Stream};
use muster_os::git::{self, Git};
use muster_protocol::api::LandingReason;
use muster_worktree::Repository;

use crate::branch::{self, paths};
use crate::error::tells_of_full_disk;
use crate::{Error, Result};

/// Paths that one git is given as arguments.
const PATHS_AT_ONCE: usize = 500;
/// How git says that it failed after it had begun to write a checkout's files.
const STOPPED_HALFWAY: [&str; 3] =
    ["unable to create file", "cannot create directory", "smudge filter"];
const LOCK_RETRIES: u32 = 10;
const LOCK_PAUSE: Duration = Duration::from_millis(200);

pub struct MainLine {
    pub name: String,
    folder: PathBuf,
    /// The checkout that is on it, if any is.
    checkout: Option<PathBuf>,
}

impl MainLine {
    pub fn of(repository: &Repository) -> Result<Self> {
        let folder = repository.main.path.clone();
        let name = repository.main_line().unwrap_or_default();
        if branch::commit(&folder, &format!("refs/heads/{name}"))?.is_none() {
            let advice = match name.split_once('/') {
                Some((_, local)) => format!("`git branch {local} {name}` makes one"),
                None => "make one that is called main".to_owned(),
            };
            return Err(Error::other(format!("there is no local branch to land on; {advice}")));
        }
        let mut checkouts = repository.checkouts().filter(|it| !it.is_bare && it.path.exists());
        let checkout = checkouts.find(|it| branch::name_of(it).as_ref() == Some(&name));
        Ok(Self { checkout: checkout.map(|it| it.path.clone()), name, folder })
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    pub fn tip(&self) -> Result<String> {
        Ok(git::run(&self.folder, &["rev-parse", "--verify", &self.reference()])?)
    }

    pub fn has(&self, commit: &str) -> Result<bool> {
        branch::is_ancestor(&self.folder, commit, &self.reference())
    }

    pub fn is_checked_out(&self) -> bool {
        self.checkout.is_some()
    }

    /// Fails if its checkout could not go from one commit to the other and keep all that is in it.
    pub fn require_way(&self, from: &str, to: &str) -> Result<()> {
        let Some(checkout) = &self.checkout else { return Ok(()) };
        let held = |why: String| Error::new(LandingReason::Checkout, why);
        let place = checkout.display();
        if let Some(operation) = branch::unfinished_operation(checkout) {
            return Err(held(format!(
                "a {operation} is in progress in {place}; finish or abort it"
            )));
        }
        let git = |args: &[&str]| paths(Git::new(checkout, args).args(["-z", "--name-only"]));
        let changed = BTreeSet::from_iter(git(&["diff-tree", "-r", from, to])?);
        let mut in_the_way =
            BTreeSet::from_iter(git(&["diff", "--no-renames", "--ignore-submodules"])?);
        in_the_way.extend(git(&["diff-index", "--cached", "HEAD"])?);
        in_the_way.retain(|path| changed.contains(path));
        let added = git(&["diff-tree", "-r", "--diff-filter=A", from, to])?;
        in_the_way.extend(untracked_at(checkout, &added)?);
        if in_the_way.is_empty() {
            return Ok(());
        }
        let names = text::some_of(in_the_way.iter().map(|it| it.display()), 5);
        Err(held(format!(
            "it would overwrite your uncommitted {names} in {place}; commit or move that first"
        )))
    }

    /// Moves it and its checkout, unless it is no longer at `from`. Says whether it did.
    pub fn advance(&self, from: &str, to: &str, reflog: &str) -> Result<bool> {
        // Editors and prompts take git's locks for a moment, and git does not wait for them.
        let is_locked =
            |Error(fault): &Error| fault.log.as_ref().is_some_and(|it| it.contains(".lock"));
        for _ in 0..LOCK_RETRIES {
            match self.advance_once(from, to, reflog) {
                Err(error) if is_locked(&error) => std::thread::sleep(LOCK_PAUSE),
                outcome => return outcome,
            }
        }
        self.advance_once(from, to, reflog)
    }

    /// git holds the branch's lock while the files change, so no commit can come between. The git
    /// that changes them also releases the lock, so both happen even if this process is killed.
    fn advance_once(&self, from: &str, to: &str, reflog: &str) -> Result<bool> {
        let folder = self.checkout.as_ref().unwrap_or(&self.folder);
        let (orders, mut order) = io::pipe()?;
        let mut git = Git::new(folder, ["update-ref", "-m", reflog, "--stdin"]);
        let mut update = git.holding(orders.into()).without_terminal().start()?;
        drop(git);
        write!(order, "start\nupdate {} {to} {from}\nprepare\n", self.reference())?;
        if let Err(error) = await_answer(&mut update, "prepare: ok") {
            return if self.tip()? == from { Err(error) } else { Ok(false) };
        }
        match &self.checkout {
            Some(checkout) if git::branch(checkout)?.as_ref() != Some(&self.name) => {
                return Ok(false);
            }
            Some(checkout) => {
                let script = format!(
                    "alias.follow=!git update-index -q --refresh >/dev/null; \
                     git read-tree -m -u {from} {to} && echo commit >&0"
                );
                let mut follow = Git::new(checkout, ["-c", &script, "follow"]);
                follow
                    .holding(order.into())
                    .without_terminal()
                    .time_limit(git::TRANSFER_TIME_LIMIT);
                let output = follow.output()?;
                if output.code != 0 {
                    let cause = output.stderr.lines().next().unwrap_or_default();
                    let mut detail = format!("{} cannot follow: {cause}", checkout.display());
                    let is_full = tells_of_full_disk(&output.stderr);
                    detail.extend(is_full.then_some("; the disk seems to be full"));
                    if (is_full || STOPPED_HALFWAY.iter().any(|it| output.stderr.contains(it)))
                        && let Err(Error(left)) = put_back(checkout, from, to)
                    {
                        detail += &format!("; some of its files are half updated: {}", left.detail);
                    }
                    return Err(
                        Error::new(LandingReason::Checkout, detail).with_log(&output.stderr)
                    );
                }
            }
            None => writeln!(order, "commit")?,
        }
        await_answer(&mut update, "commit: ok").map(|()| true)
    }
}

/// Undoes what git wrote before it failed. Nobody had edited those paths, or it would not have begun.
fn put_back(checkout: &Path, from: &str, to: &str) -> Result<()> {
    let changed = |filter| {
        paths(&mut Git::new(checkout, ["diff-tree", "-r", "-z", "--name-only", filter, from, to]))
    };
    for path in changed("--diff-filter=A")?.iter().map(|it| checkout.join(it)) {
        if path.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
            std::fs::remove_file(path)?;
        }
    }
    for some in changed("--diff-filter=a")?.chunks(PATHS_AT_ONCE) {
        Git::new(checkout, ["checkout-index", "--force", "--index", "--"]).args(some).bytes()?;
    }
    Ok(())
}

fn await_answer(update: &mut Running, answer: &str) -> Result<()> {
    let (mut stdout, mut stderr) = (String::new(), String::new());
    loop {
        let end = update.step(Duration::MAX, None, |stream, bytes| {
            let text = if stream == Stream::Out { &mut stdout } else { &mut stderr };
            *text += &String::from_utf8_lossy(bytes);
        })?;
        let code = match end {
            _ if stdout.contains(answer) => return Ok(()),
            None => continue,
            Some(End::Exited(code)) => code,
            Some(_) => return Err(Error::other("git update-ref did not answer")),
        };
        return Err(git::Error::Failed { name: "update-ref".into(), code, stderr }.into());
    }
}

/// The files that git does not track and that these new paths would replace. git itself would
/// overwrite those that it ignores, such as a `.env`.
fn untracked_at(checkout: &Path, added: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let kind = |path: &Path| checkout.join(path).symlink_metadata().ok();
    let occupied = added.iter().filter_map(|path| {
        let is_file = |above: &&Path| kind(above).is_some_and(|it| !it.is_dir());
        let mut above = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        above.find(is_file).or(kind(path).map(|_| path.as_path()))
    });
    let mut found = Vec::new();
    for some in Vec::from_iter(BTreeSet::from_iter(occupied)).chunks(PATHS_AT_ONCE) {
        let list = ["--literal-pathspecs", "ls-files", "-z", "--others", "--"];
        found.extend(paths(Git::new(checkout, list).args(some))?);
    }
    Ok(found)
}
