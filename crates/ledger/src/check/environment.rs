//! Correcting the environment of a run, so that the code in its folder is what runs.

use std::{
    env::{join_paths, split_paths},
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use muster_os::{child, env::Environment, file};

use super::{
    node,
    python::{self, Redirect, VENV_NAMES, Venv},
};
use crate::{Project, checkouts::Checkouts};

const POETRY_TIME_LIMIT: Duration = Duration::from_secs(60);

/// Variables whose paths say where code is loaded from.
const CODE_PATHS: &[&str] = &[
    "PATH",
    "PYTHONPATH",
    "NODE_PATH",
    "RUBYLIB",
    "PERL5LIB",
    "CLASSPATH",
    "CPATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "GOWORK",
    "UV_PROJECT",
    "UV_PROJECT_ENVIRONMENT",
    "BUNDLE_GEMFILE",
    "PIPENV_PIPFILE",
];
const PYTHON_PROJECT_FILES: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg"];

/// Which virtual environment a worktree's check should have, when the pane names none of its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prefer {
    Own,
    MainCheckouts,
}

/// What one run of a check gets. It lasts for as long as that run.
#[derive(Default)]
pub(super) struct Surroundings {
    pub environment: Environment,
    /// Folders made for the run, which it has to write in.
    pub writable: Vec<PathBuf>,
    /// It uses the dependencies of another checkout.
    pub borrows: bool,
    /// Why it would run another checkout's code, which could not be corrected.
    pub foreign_code: Option<String>,
    redirect: Option<Redirect>,
    /// The same, should the redirect not be loaded.
    foreign_python: Option<String>,
}

impl Surroundings {
    /// `script` is the check's command with the scripts that it names.
    pub fn arrange(
        project: &Project,
        folder: &Path,
        script: &str,
        inherited: Environment,
        prefer: Prefer,
    ) -> io::Result<Self> {
        let checkouts = Checkouts::seen_from(folder, project);
        let mut it = Self { environment: corrected(inherited, &checkouts), ..Self::default() };
        let is_copy = checkouts.own != project.root;
        if is_copy {
            it.lend_dependencies(project, &checkouts.own, script)?;
        }
        let is_shared = !checkouts.others.is_empty();
        if is_shared && (script.contains("cargo") || folder.join("Cargo.toml").exists()) {
            it.separate_cargo_target(project, is_copy)?;
        }
        if is_shared && let Some((name, checkout)) = node::foreign_package(&checkouts) {
            let (name, checkout) = (name.display(), checkout.display());
            let runs_node = ["npm", "npx", "yarn", "bun", "node", "jest", "vitest", ".sh"];
            it.foreign_code = (runs_node.iter().any(|word| script.contains(word))).then(|| {
                format!("node_modules would load {name} from another checkout, {checkout}")
            });
        }
        it.choose_venv(project, &checkouts, script, prefer);
        it.redirect_python(checkouts, script)?;
        Ok(it)
    }

    /// Why the run that just ended may have run another checkout's Python code.
    pub fn ran_foreign_python(&self) -> Option<String> {
        self.foreign_python
            .clone()
            .filter(|_| !self.redirect.as_ref().is_some_and(Redirect::was_loaded))
    }

    fn choose_venv(
        &mut self,
        project: &Project,
        checkouts: &Checkouts,
        script: &str,
        prefer: Prefer,
    ) {
        let active = Venv::active_in(&self.environment);
        if active.as_ref().is_some_and(|venv| checkouts.other_with(&venv.0).is_none()) {
            return;
        }
        let own = Venv::of(&project.root);
        let usable = own.clone().filter(|venv| prefer == Prefer::Own && !venv.is_bare());
        let of_main = || Venv::of(&project.main_checkout()?);
        // An install would point the lender's environment at this worktree.
        let borrowed = active.or_else(of_main).filter(|_| usable.is_none() && !installs(script));
        self.borrows = borrowed.is_some() && borrowed != own;
        match usable.or(borrowed).or(own) {
            Some(venv) => venv.activate(&mut self.environment),
            None => python::deactivate(&mut self.environment),
        }
    }

    fn redirect_python(&mut self, mut checkouts: Checkouts, script: &str) -> io::Result<()> {
        let conda = || self.environment.get("CONDA_PREFIX").map(|folder| Venv(folder.into()));
        let venv = Venv::active_in(&self.environment).or_else(conda);
        // A copy of the project that pip installed would be imported in place of its source.
        let copied = venv.iter().flat_map(Venv::copied_sources).filter_map(|source| {
            let own = source.strip_prefix(&checkouts.own).ok().map(Path::to_owned);
            let source = checkouts.own.join(checkouts.within_other(&source).or(own)?);
            Some(Some(source.join("src")).filter(|it| it.is_dir()).unwrap_or(source))
        });
        let src = checkouts.own.join("src");
        let is_released = venv.as_ref().is_some_and(|venv| venv.has_copy_of_a_package_in(&src));
        for code in copied.chain(is_released.then_some(src)).filter(|_| !installs(script)) {
            prepend(&mut self.environment, "PYTHONPATH", code);
        }
        let sources: Vec<_> = venv.iter().flat_map(Venv::editable_sources).collect();
        let unknown = sources.iter().filter(|source| checkouts.other_with(source).is_none());
        let clones: Vec<_> =
            unknown.filter_map(|it| python::clone_with(it, &checkouts.own)).collect();
        checkouts.others.extend(clones);
        let names_python = ["python", "pytest"].iter().any(|it| script.to_lowercase().contains(it));
        let may_run_python = names_python
            || venv.is_some()
            || PYTHON_PROJECT_FILES.iter().any(|name| checkouts.own.join(name).exists());
        if checkouts.others.is_empty() || !may_run_python {
            return Ok(());
        }
        let is_source = |path: &&PathBuf| !path.to_string_lossy().contains("site-packages");
        let foreign = sources.iter().filter(is_source).find_map(|it| checkouts.other_with(it));
        self.foreign_python = foreign.filter(|_| names_python).map(|checkout| {
            let checkout = checkout.display();
            format!("Python's editable install leads to another checkout, {checkout}")
        });
        let redirect = Redirect::install(&checkouts, &mut self.environment)?;
        self.writable.push(redirect.folder().to_owned());
        self.redirect = Some(redirect);
        Ok(())
    }

    /// Cargo knows a package by its path within the workspace and a file by its age, so in a
    /// shared folder one checkout's build passes for another's.
    fn separate_cargo_target(&mut self, project: &Project, is_copy: bool) -> io::Result<()> {
        let variables = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
        let named =
            variables.iter().filter_map(|name| self.environment.get(name)).map(PathBuf::from);
        let cargo_home = self.environment.get("CARGO_HOME").map(PathBuf::from);
        let cargo_home =
            cargo_home.or_else(|| Some(Path::new(self.environment.get("HOME")?).join(".cargo")));
        let configured =
            project.root.ancestors().map(|folder| folder.join(".cargo")).chain(cargo_home);
        let mut targets = named
            .chain(configured.flat_map(|folder| configured_targets(&folder)))
            .chain(["target".into()]);
        let checkouts = Checkouts::seen_from(&project.root, project);
        let is_elsewhere = |target: PathBuf| {
            let target = muster_os::folder::real(&project.root.join(target));
            !target.starts_with(&project.root) || checkouts.other_with(&target).is_some()
        };
        if !is_copy && !targets.any(is_elsewhere) {
            return Ok(());
        }
        let usual = project.root.join("target");
        let name = if is_copy { "muster-copy" } else { "muster" };
        let parent = if usual.is_symlink() { project.root.join(".target") } else { usual };
        let target = parent.join(name);
        fs::create_dir_all(&target)?;
        crate::setup::hide_from_git(&target)?;
        variables.iter().for_each(|name| self.environment.set(name, &target));
        self.writable.push(target);
        Ok(())
    }

    /// Gives a scratch copy what is installed in the worktree, and keeps tools from changing that.
    fn lend_dependencies(
        &mut self,
        project: &Project,
        copy: &Path,
        script: &str,
    ) -> io::Result<()> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let ignored = muster_os::git::run(&project.root, &list)?;
        let ignored =
            ignored.split_terminator('\0').map(|name| Path::new(name.trim_end_matches('/')));
        let usual = VENV_NAMES.iter().chain(&[node::MODULES]).map(Path::new);
        for relative in ignored.chain(usual) {
            let (from, to) = (project.root.join(relative), copy.join(relative));
            if !from.is_dir()
                || to.symlink_metadata().is_ok()
                || !to.parent().is_some_and(Path::is_dir)
            {
                continue;
            }
            if relative.ends_with(node::MODULES) {
                node::lend(&from, &to, &project.root, copy)?;
            } else if from.join("pyvenv.cfg").exists() {
                symlink(from, to)?;
            }
        }
        self.environment.set("UV_NO_SYNC", "1");
        for prefix in ["npm", "pnpm"] {
            self.environment.set(format!("{prefix}_config_verify_deps_before_run"), "false");
        }
        // Poetry names an environment after the project's path.
        if script.contains("poetry") && Venv::of(&project.root).is_none() {
            let mut poetry = Command::new("poetry");
            poetry.args(["env", "info", "--path"]).current_dir(&project.root);
            poetry.env_clear().envs(self.environment.iter());
            if let Some(folder) = child::ask(poetry, POETRY_TIME_LIMIT) {
                Venv(folder.into()).activate(&mut self.environment);
            }
        }
        Ok(())
    }
}

fn installs(script: &str) -> bool {
    [" install", " sync", " develop", "uv run"].iter().any(|it| script.contains(it))
}

fn configured_targets(cargo_folder: &Path) -> Vec<PathBuf> {
    let text = file::read_text(cargo_folder.join("config.toml"))
        .or_else(|_| file::read_text(cargo_folder.join("config")));
    let config: toml::Table = text.ok().and_then(|text| text.parse().ok()).unwrap_or_default();
    let target = |key| Some(cargo_folder.parent()?.join(config.get("build")?.get(key)?.as_str()?));
    ["target-dir", "build-dir"].into_iter().filter_map(target).collect()
}

/// The environment for a set-up, which must install into nothing of another checkout's.
pub(crate) fn for_setup(project: &Project, inherited: Environment) -> Environment {
    let checkouts = Checkouts::seen_from(&project.root, project);
    let mut environment = corrected(inherited, &checkouts);
    if Venv::active_in(&environment).is_some_and(|venv| checkouts.other_with(&venv.0).is_some()) {
        python::deactivate(&mut environment);
    }
    environment.set("MUSTER_WORKTREE", &project.root);
    environment.set("MUSTER_REPO_ROOT", project.main_checkout().unwrap_or(project.root.clone()));
    environment
}

/// With each path into another checkout's code moved to this one's.
fn corrected(mut environment: Environment, checkouts: &Checkouts) -> Environment {
    muster_os::git::LOCATIONS.iter().for_each(|name| environment.remove(name));
    environment.set("PWD", &checkouts.own);
    if checkouts.others.is_empty() {
        return environment;
    }
    let active = Venv::active_in(&environment).map(|venv| venv.0.join("bin"));
    for name in CODE_PATHS {
        map_list(&mut environment, name, |path| {
            let relative = checkouts.within_other(&path).filter(|_| path.is_absolute());
            let Some(relative) = relative.filter(|_| Some(&path) != active.as_ref()) else {
                return Some(path);
            };
            // Tools that are installed in the other checkout are still of use.
            let holds_tools = |part: &str| {
                part.starts_with('.') || part == node::MODULES || VENV_NAMES.contains(&part)
            };
            let is_installed = name.ends_with("PATH")
                && relative.iter().filter_map(|it| it.to_str()).any(holds_tools);
            let own = checkouts.own.join(relative);
            Some(if is_installed && !own.exists() { path } else { own })
        });
    }
    let nearest_go_work =
        checkouts.own.ancestors().map(|it| it.join("go.work")).find(|it| it.exists());
    if environment.get("GOWORK").is_none()
        && nearest_go_work.is_some_and(|it| checkouts.other_with(&it).is_some())
    {
        environment.set("GOWORK", "off");
    }
    environment
}

/// Changes or drops each entry of a variable such as `PATH`.
pub(super) fn map_list(
    environment: &mut Environment,
    name: &str,
    change: impl Fn(PathBuf) -> Option<PathBuf>,
) {
    let changed =
        environment.get(name).map(|list| join_paths(split_paths(list).filter_map(change)));
    if let Some(Ok(list)) = changed {
        environment.set(name, list);
    }
}

pub(super) fn prepend(environment: &mut Environment, name: &str, first: PathBuf) {
    let rest = environment.get(name).into_iter().flat_map(split_paths);
    if let Ok(list) = join_paths([first].into_iter().chain(rest)) {
        environment.set(name, list);
    }
}

/// Where `PATH` finds a program.
pub(crate) fn find_program(environment: &Environment, name: &str) -> Option<PathBuf> {
    split_paths(environment.get("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}
