//! Reading a folder of settings files.

use std::io;
use std::path::{Path, PathBuf};

use crate::file::read_text_up_to;

/// A larger file is not one that a person wrote.
const MAX_FILE_BYTES: u64 = 2 << 20;

/// The text of each `*.toml` file, by name. A missing folder has none. Hidden files, which editors
/// make for themselves, are left out.
pub fn read_toml_files(folder: &Path) -> Vec<(PathBuf, io::Result<String>)> {
    let is_visible = |path: &PathBuf| {
        path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
    };
    let mut paths: Vec<_> = (folder.read_dir().into_iter().flatten().flatten())
        .map(|entry| entry.path())
        .filter(|path| {
            is_visible(path) && path.extension().is_some_and(|extension| extension == "toml")
        })
        .collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), read_text_up_to(&path, MAX_FILE_BYTES))).collect()
}
