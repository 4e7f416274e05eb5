//! Running git so that it reads the repository and writes only in the ledger's folder.

use std::{
    ffi::OsStr,
    fs,
    io::{self, Write},
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use crate::{Error, Project, Result};

impl Project {
    /// Holds the objects of snapshots, so that uncommitted files never enter the repository.
    fn objects_dir(&self) -> PathBuf {
        self.ledger_dir.join("objects")
    }

    pub(crate) fn prepare_objects(&self) -> Result<()> {
        let info = self.objects_dir().join("info");
        let alternates = info.join("alternates");
        if alternates.exists() {
            return Ok(());
        }
        fs::create_dir_all(&info).map_err(Error::at(&info))?;
        crate::replace_file(&alternates, b"../../objects\n")
    }

    pub(crate) fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut git = muster_os::git::command(&self.root);
        git.args(args);
        if self.objects_dir().exists() {
            git.env("GIT_OBJECT_DIRECTORY", self.objects_dir());
        }
        git
    }

    pub(crate) fn git_bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        output(self.git(args), &[])
    }

    pub(crate) fn git_text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git_bytes(args)?).trim_end().to_owned())
    }

    /// The tree of a revision.
    pub(crate) fn tree_of(&self, revision: &str) -> Result<String> {
        self.git_text(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{tree}}"),
        ])
    }

    /// The tree of `HEAD`; the empty tree before the first commit.
    pub(crate) fn committed_tree(&self) -> Result<String> {
        self.tree_of("HEAD").or_else(|_| self.git_text(&["hash-object", "-t", "tree", "--stdin"]))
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

pub(crate) fn failed(error: io::Error) -> Error {
    Error::new("git_failed", format!("cannot run git: {error}"))
}

pub(crate) fn output(mut git: Command, input: &[u8]) -> Result<Vec<u8>> {
    git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = git.spawn().map_err(failed)?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    let output = std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            // If git stops reading, its exit status says why.
            crate::tree::spawn(scope, move || stdin.write_all(input))?;
        }
        child.wait_with_output().map_err(failed)
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let name = git.get_args().next().unwrap_or_default().display();
    let reason = String::from_utf8_lossy(&output.stderr);
    Err(Error::new("git_failed", format!("git {name} failed: {}", reason.trim())))
}

/// The items of git's `-z` output.
pub(crate) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}
