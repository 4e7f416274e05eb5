//! Which Python environment a check gets, and making it import the code that is being checked.

use std::{
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use muster_declare::patterns;
use muster_os::{env::Environment, file};
use tempfile::TempDir;

use super::environment;
use crate::{Project, checkouts::Checkouts};
use muster_os::folder;

pub(crate) const VENV_NAMES: &[&str] = &[".venv", "venv", "env", ".env"];
/// The starts of the names in a virtual environment that nothing was installed in.
const SEEDS: &[&str] = &[
    "pip-",
    "setuptools",
    "wheel",
    "pkg_resources",
    "_distutils",
    "distutils",
    "_virtualenv",
    "__pycache__",
];

/// A virtual environment, or one of conda's.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Venv(pub PathBuf);

impl Venv {
    /// The one at the top of a checkout.
    pub fn of(checkout: &Path) -> Option<Self> {
        let mut folders = VENV_NAMES.iter().map(|name| checkout.join(name));
        folders.find(|folder| folder.join("pyvenv.cfg").is_file()).map(Self)
    }

    pub fn active_in(environment: &Environment) -> Option<Self> {
        environment.get("VIRTUAL_ENV").map(|folder| Self(folder.into()))
    }

    /// What its `site-packages` holds.
    fn packages(&self) -> impl Iterator<Item = PathBuf> {
        folder::paths(&self.0.join("lib"))
            .flat_map(|version| folder::paths(&version.join("site-packages")))
    }

    pub fn has_package(&self, name: &str) -> bool {
        self.packages().any(|path| path.ends_with(name))
    }

    /// Whether it has what a line of a requirements file names, in any version.
    pub fn meets(&self, requirement: &str) -> bool {
        let name = |text: &str| {
            let is_in_name = |c: &char| c.is_alphanumeric() || "-_.".contains(*c);
            String::from_iter(text.chars().take_while(is_in_name))
                .to_lowercase()
                .replace(['-', '.'], "_")
        };
        self.packages().any(|path| {
            let folder = path.file_name().unwrap_or_default().to_string_lossy();
            folder
                .split_once('-')
                .is_some_and(|(installed, _)| name(installed) == name(requirement))
        })
    }

    pub fn has_copy_of_a_package_in(&self, folder: &Path) -> bool {
        let is_package = |path: &PathBuf| path.join("__init__.py").exists();
        let is_installed = |own: PathBuf| {
            self.packages().filter(|it| it.file_name() == own.file_name()).any(|it| is_package(&it))
        };
        folder::paths(folder).filter(is_package).any(is_installed)
    }

    /// Whether nothing is installed, as after a set-up that failed halfway.
    pub fn is_bare(&self) -> bool {
        let is_seed = |path: PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            name == "pip" || SEEDS.iter().any(|seed| name.starts_with(seed))
        };
        self.packages().all(is_seed) && !self.0.join("bin/pytest").exists()
    }

    pub fn activate(&self, environment: &mut Environment) {
        if Self::active_in(environment).as_ref() != Some(self) {
            deactivate(environment);
        }
        environment::prepend(environment, "PATH", self.0.join("bin"));
        environment.set("VIRTUAL_ENV", &self.0);
    }

    /// The source folders that editable installs lead to.
    pub fn editable_sources(&self) -> Vec<PathBuf> {
        patterns! {
            PATH = r#"(?m)^(/[^\r\n]+)|['"](/[^'"\r\n]+)['"]"#;
        }
        let is_pointer = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".pth") || name.starts_with('_') && name.contains("editable")
        };
        let texts =
            self.packages().filter(is_pointer).filter_map(|path| file::read_text(path).ok());
        let paths_in = |text: String| {
            let found = PATH.captures_iter(&text).map(|it| PathBuf::from(it.extract::<1>().1[0]));
            found.collect::<Vec<_>>()
        };
        texts.flat_map(paths_in).collect()
    }

    /// The folders of which `pip install FOLDER` installed a copy, which no edit reaches (PEP 610).
    pub fn copied_sources(&self) -> Vec<PathBuf> {
        let source = |package: PathBuf| {
            let origin = file::read_text(package.join("direct_url.json")).ok()?;
            let origin: serde_json::Value = serde_json::from_str(&origin).ok()?;
            origin.get("dir_info").filter(|it| it["editable"] != true)?;
            url::Url::parse(origin["url"].as_str()?).ok()?.to_file_path().ok()
        };
        let records =
            self.packages().filter(|it| it.extension().is_some_and(|it| it == "dist-info"));
        records.filter_map(source).collect()
    }
}

pub(super) fn deactivate(environment: &mut Environment) {
    if let Some(Venv(folder)) = Venv::active_in(environment) {
        environment::map_list(environment, "PATH", |path| {
            (path != folder.join("bin")).then_some(path)
        });
        environment.remove("VIRTUAL_ENV");
    }
}

/// The separate clone that `source` lies in, if that has modules which `own` has in the same place.
pub(super) fn clone_with(source: &Path, own: &Path) -> Option<PathBuf> {
    let clone = source.ancestors().find_map(Project::repository_at)?.root.canonicalize().ok()?;
    let is_package = |path: &Path| path.join("__init__.py").exists();
    let is_shared = |path: PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let is_everywhere = [
            "setup", "conftest", "noxfile", "test", "tests", "docs", "examples", "scripts", "tools",
        ];
        (is_package(&path) || path.extension().is_some_and(|it| it == "py"))
            && !is_everywhere.contains(&name.as_str())
            && path.strip_prefix(&clone).is_ok_and(|relative| own.join(relative).exists())
    };
    let source = source.canonicalize().ok()?;
    let is_clone =
        if is_package(&source) { is_shared(source) } else { folder::paths(&source).any(is_shared) };
    (is_clone && !clone.starts_with(own)).then_some(clone)
}

/// `redirect.py`, in place for one run.
pub(super) struct Redirect(TempDir);

impl Redirect {
    pub fn install(checkouts: &Checkouts, environment: &mut Environment) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("muster-python-").tempdir()?;
        let all = [&checkouts.own].into_iter().chain(&checkouts.others);
        let all: Vec<_> = all.map(|path| path.as_os_str().as_bytes()).collect();
        fs::write(folder.path().join("checkouts"), all.join(&0))?;
        fs::write(folder.path().join("sitecustomize.py"), include_str!("redirect.py"))?;
        environment::prepend(environment, "PYTHONPATH", folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// It is not if the check replaces `PYTHONPATH`, or has Python ignore that.
    pub fn was_loaded(&self) -> bool {
        self.folder().join("loaded").exists()
    }
}
