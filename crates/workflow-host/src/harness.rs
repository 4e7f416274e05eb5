//! The reading and writing around `muster_workflow::harness`.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context as _, bail};
use muster_os::file::{MAX_TEXT_BYTES, read, write_atomically};
use muster_os::now_unix_ms;
use muster_workflow::harness::{Changes, Draft, FOLDERS, Files, MANIFEST, POINTER, Survey};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::PendingRun;
use crate::library::files_under;

/// The texts in the places where a harness may live.
pub fn read_project(root: &Path) -> anyhow::Result<Files> {
    let found = FOLDERS.iter().flat_map(|folder| files_under(&root.join(folder)));
    let is_text =
        |path: &Path| path.extension().is_some_and(|e| e == "md" || e == "js" || e == "json");
    let mut files = Files::new();
    for path in found.filter(|path| is_text(path)).chain([MANIFEST, POINTER].map(|p| root.join(p)))
    {
        let name = path.strip_prefix(root)?.to_string_lossy().into_owned();
        let text = match read(&path, MAX_TEXT_BYTES) {
            // It is written back, so not a byte of it may be guessed at.
            Ok(bytes) if name == POINTER => {
                String::from_utf8(bytes).context("CLAUDE.md is not UTF-8")?
            }
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => return Err(error.into()),
        };
        files.insert(name, text);
    }
    Ok(files)
}

/// The services that `harness.js` calls.
pub(crate) fn serve(name: &str, input: Value, request: &PendingRun) -> anyhow::Result<Value> {
    let survey = Survey::deserialize(request.args.clone().unwrap_or_default())?;
    let draft = Draft::deserialize(input)?;
    let root = &request.library.project.root;
    match name {
        "draft" => Ok(match survey.files(&draft) {
            Ok(files) => json!({"problems": survey.problems(&draft, &files), "files": files}),
            Err(problem) => json!({ "problems": [problem] }),
        }),
        "register" => {
            // Two builds must not each write a manifest that lacks the other.
            let _alone =
                muster_os::file::Lock::acquire(request.run.folder.with_file_name("register.lock"))?;
            let changes = survey.register(&draft, &read_project(root)?);
            let backup = request.run.folder.join(format!("replaced-{}", now_unix_ms()));
            apply(&changes.map_err(anyhow::Error::msg)?, root, &backup)
        }
        _ => bail!("there is no service {name:?}"),
    }
}

fn apply(changes: &Changes, root: &Path, backup: &Path) -> anyhow::Result<Value> {
    let written = Vec::from_iter(changes.write.iter().map(|(path, _)| path));
    for path in written.iter().copied().chain(&changes.remove) {
        match read(root.join(path), MAX_TEXT_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            bytes => write_atomically(backup.join(path), bytes?)?,
        }
    }
    for (path, text) in &changes.write {
        let path = root.join(path);
        if path.exists() {
            write_atomically(&path, text)?;
        } else {
            // These are the project's files, so they get the usual permissions, not private ones.
            fs::create_dir_all(path.parent().unwrap_or(root))
                .and_then(|()| fs::write(&path, text))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    changes.remove.iter().try_for_each(|path| fs::remove_file(root.join(path)))?;
    Ok(json!({
        "written": written,
        "removed": changes.remove,
        "kept_as_found": changes.kept,
        "backup": backup.exists().then_some(backup),
    }))
}
