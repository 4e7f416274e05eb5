//! Finding workflows and roles: from the working folder up to the project's root, then in the
//! home folder, then among muster's own.

use std::path::{Path, PathBuf};

use anyhow::bail;
use muster_ledger::Project;
use muster_os::file::read_text_up_to;
use muster_os::paths::Paths;
use muster_workflow::lint::MAX_SCRIPT_CHARS;
use muster_workflow::{Reference, Role, Script, Source, bundled};

const MAX_FILE_BYTES: u64 = 4 * MAX_SCRIPT_CHARS as u64;

#[derive(Clone)]
pub struct Library {
    pub paths: Paths,
    pub cwd: PathBuf,
    pub project: Project,
}

impl Library {
    pub fn open(paths: Paths, cwd: &Path) -> anyhow::Result<Self> {
        let project = Project::locate(cwd, &paths.state_dir)?;
        Ok(Self { paths, cwd: cwd.canonicalize()?, project })
    }

    /// Every script on offer, the nearest first. A name may occur twice.
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        let saved = self.files("workflows", "js").into_iter();
        saved.filter_map(|path| read_script(&path).ok()).chain(bundled::offered())
    }

    /// A file, or a workflow by its `meta.name` or its file's name.
    pub fn find(&self, target: &str) -> anyhow::Result<Source> {
        if let Some(source) = bundled::at(target) {
            return Ok(source);
        }
        let path = self.cwd.join(target);
        if target.contains('/') || target.ends_with(".js") {
            return read_script(&path);
        }
        let is_named = |source: &Source| {
            Path::new(&source.origin).file_stem().is_some_and(|stem| stem == target)
                || Script::parse(source.clone()).is_ok_and(|script| script.meta.name == target)
        };
        match self.sources().find(is_named) {
            Some(source) => Ok(source),
            None if path.is_file() => read_script(&path),
            None => bail!("no workflow is named {target:?}; `muster workflow list` shows them"),
        }
    }

    pub fn load(&self, reference: &Reference) -> Result<Source, String> {
        let source = match reference {
            Reference::Name(name) => self.find(name),
            Reference::Path { script_path } => read_script(&self.cwd.join(script_path)),
        };
        source.map_err(|error| format!("{error:#}"))
    }

    pub fn role(&self, name: &str) -> Result<Role, String> {
        for path in self.files("agents", "md") {
            let is_its_file = path.file_stem().is_some_and(|stem| stem == name);
            match read_small(&path) {
                Ok(text)
                    if is_its_file || Role::declared_name(&text).is_some_and(|n| n == name) =>
                {
                    return Ok(Role::parse(&text));
                }
                Err(error) if is_its_file => return Err(format!("{error:#}")),
                _ => {}
            }
        }
        Role::built_in(name)
            .ok_or_else(|| format!("unknown agentType {name:?}: .claude/agents does not define it"))
    }

    fn files(&self, kind: &str, extension: &str) -> Vec<PathBuf> {
        let inside = self.cwd.ancestors().take_while(|dir| dir.starts_with(&self.project.root));
        let bases = inside.map(Path::to_owned).chain(muster_os::env::home().ok());
        let files = bases.flat_map(|base| files_under(&base.join(".claude").join(kind)));
        files.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
    }
}

/// The files in a folder and its subfolders, by name.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    const MAX_DEPTH: usize = 3;
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .max_depth(Some(MAX_DEPTH))
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

pub fn read_small(path: &Path) -> anyhow::Result<String> {
    Ok(read_text_up_to(path, MAX_FILE_BYTES)?)
}

fn read_script(path: &Path) -> anyhow::Result<Source> {
    let tidy: PathBuf = path.components().collect();
    Ok(Source::new(tidy.to_string_lossy(), &read_small(path)?))
}
