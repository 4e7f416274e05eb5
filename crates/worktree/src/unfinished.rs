//! Notes of additions and removals under way, so that one cut short by a crash is tidied up.

use std::path::{Path, PathBuf};
use std::{fs, io};

use muster_os::{file, folder, git};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::remove::Care;
use crate::{Checkout, Repository, Result, Trash};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    /// `made_at` is the commit of a branch that is made for the worktree.
    Adding {
        branch: String,
        made_at: Option<String>,
    },
    Removing {
        aside: PathBuf,
    },
}

#[derive(Serialize, Deserialize)]
struct Stored<S> {
    path: PathBuf,
    step: S,
}

/// The file that stands for a step until [`Note::end`].
pub(crate) struct Note(PathBuf);

impl Note {
    pub fn end(self) {
        let _ = fs::remove_file(self.0);
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }
}

impl Repository {
    pub(crate) fn note_on(&self, path: &Path) -> Note {
        let name = Sha256::digest(path.as_os_str().as_encoded_bytes());
        Note(self.notes().join(format!("{name:x}.json")))
    }

    /// The caller holds the lock.
    pub(crate) fn begin(&self, path: &Path, step: &Step) -> io::Result<Note> {
        let note = self.note_on(path);
        let stored = Stored { path: path.to_owned(), step };
        file::write_atomically(&note.0, serde_json::to_vec(&stored)?)?;
        Ok(note)
    }

    fn notes(&self) -> PathBuf {
        self.own_dir().join("unfinished-worktrees")
    }

    /// The repository once what a crash left halfway is undone or finished. It does not wait for
    /// a step that is still under way.
    pub fn tidied(self, trash: &Trash) -> Result<Self> {
        let has_notes = self.notes().read_dir().is_ok_and(|mut notes| notes.next().is_some());
        match has_notes.then(|| file::Lock::try_acquire(self.lock_file())) {
            Some(Ok(Some(_turn))) => self.tidy(trash),
            _ => Ok(self),
        }
    }

    /// The caller holds the lock, so every note is of a step that nobody works on.
    pub(crate) fn tidy(&self, trash: &Trash) -> Result<Self> {
        for entry in self.notes().read_dir().into_iter().flatten().flatten() {
            let (note, now) = (Note(entry.path()), Self::find(&self.source)?);
            let stored = file::read_text(&note.0).map(|text| serde_json::from_str(&text));
            match stored {
                Ok(Ok(Stored { path, step: Step::Adding { branch, made_at } })) => {
                    // A whole one keeps its note, so that asking for it again succeeds.
                    if now.at(&path).is_ok_and(|checkout| now.is_whole(checkout)) {
                        continue;
                    }
                    now.undo_adding(&path, &branch, made_at.as_deref(), trash);
                }
                Ok(Ok(Stored { path, step: Step::Removing { aside } })) => {
                    if !path.exists() {
                        let path = path.to_string_lossy();
                        let _ = git::run(
                            &self.git_dir,
                            &["worktree", "remove", "--force", "--", &path],
                        );
                    }
                    let _ = folder::delete(&aside);
                }
                _ => {}
            }
            note.end();
        }
        Self::find(&self.source)
    }

    /// git writes the index after the last file.
    pub(crate) fn is_whole(&self, checkout: &Checkout) -> bool {
        checkout.path.exists()
            && self.record_of(checkout).is_ok_and(|record| record.join("index").exists())
    }

    pub(crate) fn undo_adding(
        &self,
        path: &Path,
        branch: &str,
        made_at: Option<&str>,
        trash: &Trash,
    ) {
        if let Ok(checkout) = self.at(path) {
            // git locks a worktree while it fills it.
            let _ = git::run(&self.git_dir, &["worktree", "unlock", "--", &path.to_string_lossy()]);
            let _ = self.delete(checkout, trash, Care::KeepWhatCanBe);
        }
        let tip =
            git::run(&self.git_dir, &["rev-parse", "--verify", &format!("refs/heads/{branch}")]);
        if tip.is_ok_and(|tip| Some(&*tip) == made_at) {
            let _ = git::run(&self.git_dir, &["branch", "--delete", "--force", "--", branch]);
        }
    }
}
