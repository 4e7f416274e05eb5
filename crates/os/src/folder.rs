//! Finding, reading and deleting whole folders.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::explain;
use crate::file::read_text_up_to;

/// A larger file is not one that a person wrote.
const MAX_FILE_BYTES: u64 = 2 << 20;
/// Of all the files of one folder together.
const MAX_FOLDER_BYTES: usize = 8 << 20;
const MAX_FILES: usize = 256;

/// The text of each `*.toml` file, by name. A missing folder has none. Hidden files, which editors
/// make for themselves, are left out.
pub fn read_toml_files(folder: &Path) -> Vec<(PathBuf, io::Result<String>)> {
    let is_visible = |path: &PathBuf| {
        path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
    };
    let mut paths: Vec<_> = paths(folder)
        .filter(|path| {
            is_visible(path) && path.extension().is_some_and(|extension| extension == "toml")
        })
        .collect();
    paths.sort();
    let mut total = 0;
    let read = |(index, path): (usize, PathBuf)| {
        let text = if index < MAX_FILES && total < MAX_FOLDER_BYTES {
            read_text_up_to(&path, MAX_FILE_BYTES).inspect(|text| total += text.len())
        } else {
            let size = MAX_FOLDER_BYTES >> 20;
            Err(io::Error::other(format!(
                "it and the files after it are past the folder's limit of {MAX_FILES} files or {size} MiB"
            )))
        };
        (path, text)
    };
    paths.into_iter().take(MAX_FILES + 1).enumerate().map(read).collect()
}

/// The paths in a folder; none if it cannot be read.
pub fn paths(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// With links followed, as far as the path exists.
pub fn real(path: &Path) -> PathBuf {
    let resolved = |base: &Path| {
        let mut real = base.canonicalize().ok()?;
        real.extend(path.strip_prefix(base).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}

/// The names in a folder. One of the user's own that is closed to them is opened first.
pub fn entries(folder: &Path) -> io::Result<Vec<OsString>> {
    permit(folder, 0o500);
    folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Deletes a folder with all in it, read-only folders too. It follows no link, and deletes all
/// that it can before it reports what it could not.
pub fn delete(folder: &Path) -> io::Result<()> {
    if fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    let (mut waiting, mut opened) = (vec![folder.to_owned()], Vec::new());
    while let Some(path) = waiting.pop() {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            permit(&path, 0o700);
            waiting.extend(entries(&path).into_iter().flatten().map(|name| path.join(name)));
            opened.push(path);
        } else {
            let _ = fs::remove_file(path);
        }
    }
    opened.iter().rev().for_each(|path| drop(fs::remove_dir(path)));
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(explain(error, format_args!("cannot delete {}", folder.display())))
        }
        _ => Ok(()),
    }
}

fn permit(folder: &Path, access: u32) {
    let mode = folder.symlink_metadata().map_or(access, |found| found.permissions().mode());
    if mode & access != access {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(mode | access));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_followed_whatever_is_missing_after_it() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::os::unix::fs::symlink(&root, root.join("link")).unwrap();
        for rest in ["missing/file", "missing/../file"] {
            assert_eq!(real(&root.join("link").join(rest)), root.join(rest));
        }
    }
}
