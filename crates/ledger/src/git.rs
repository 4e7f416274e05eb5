//! The ledger's git, which reads the repository and writes only in the ledger's folder.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::PathBuf, time::Duration};

pub(crate) use muster_os::git::items;
use muster_os::git::{self, Git};

use crate::{Error, Project, Result, text};

/// A git that takes longer is taken to hang.
const GIT_TIME_LIMIT: Duration = Duration::from_secs(20);

impl Project {
    /// A git that also sees the objects of snapshots.
    pub(crate) fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let settings = ["-c", "core.fsmonitor=false", "-c", "core.sharedRepository=0600"];
        let mut git = Git::new(&self.root, settings);
        git.args(args).time_limit(GIT_TIME_LIMIT).env("GIT_NO_REPLACE_OBJECTS", "1");
        // A partial clone would ask its remote for each object of a file that was not kept.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        let objects = self.objects_dir();
        if objects.join("info/alternates").exists() {
            git.env("GIT_OBJECT_DIRECTORY", objects);
        }
        git
    }

    pub(crate) fn git_bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        Ok(self.git(args).bytes()?)
    }

    pub(crate) fn git_text(&self, args: &[&str]) -> Result<String> {
        Ok(self.git(args).text()?)
    }

    /// For the commands whose exit code 1 means "none".
    pub(crate) fn git_answer(&self, args: &[&str]) -> Result<Option<String>> {
        Ok(self.git(args).answer()?.map(|it| String::from_utf8_lossy(&it).trim_end().to_owned()))
    }

    /// The object that a revision names, if it names one.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.git_answer(&["rev-parse", "--verify", "--quiet", "--end-of-options", revision])
    }

    /// The tree of a revision.
    pub fn tree_of(&self, revision: &str) -> Result<String> {
        self.resolve(&format!("{revision}^{{tree}}"))?.ok_or_else(|| {
            Error::new("git_failed", format!("git knows no revision named {revision:?}"))
        })
    }

    /// The tree of `HEAD`; the empty tree before the first commit.
    pub(crate) fn committed_tree(&self) -> Result<String> {
        self.resolve("HEAD^{tree}")?.map_or_else(|| self.empty_tree(), Ok)
    }

    pub(crate) fn empty_tree(&self) -> Result<String> {
        self.git_text(&["hash-object", "-t", "tree", "--stdin"])
    }

    /// Folders that the ignore rules alone would pass over, although files in them count.
    pub fn folders_tracked_though_ignored(&self) -> Vec<PathBuf> {
        let files = self.git_bytes(&["ls-files", "-zci", "--exclude-standard"]).unwrap_or_default();
        let folder = |file| Some(self.root.join(OsStr::from_bytes(file)).parent()?.to_owned());
        items(&files).filter_map(folder).collect()
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.git_bytes(&["check-ignore", "-q", "--", path]).is_ok()
    }
}

impl From<git::Error> for Error {
    fn from(error: git::Error) -> Self {
        let code = match error {
            git::Error::CannotRun(_) | git::Error::Failed { .. } => "git_failed",
            git::Error::TimedOut { .. } => "git_timed_out",
            git::Error::TooLarge { .. } => "too_large",
        };
        Self::new(code, text::one_line(&error.to_string(), 300))
    }
}
