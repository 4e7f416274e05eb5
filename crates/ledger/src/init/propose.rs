//! The checks and the set-up that a project's files suggest. Nothing of the project's is run.

use std::path::{Path, PathBuf};

use muster_os::{env::Environment, file, folder};
use serde_json::Value;

use crate::{
    Project,
    check::{environment::find_program, python::Venv},
    scripts::{JUSTFILES, MAKEFILES},
};

/// Folders whose projects are not the repository's own.
const NOT_PARTS: &[&str] = &[
    "example",
    "examples",
    "docs",
    "vendor",
    "third_party",
    "node_modules",
    "test",
    "tests",
    "fuzz",
];
/// What projects call the dependencies of their tests, the likeliest first.
const TEST_GROUPS: &[&str] = &["test", "tests", "testing", "dev", "develop"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proposal {
    pub checks: Vec<String>,
    pub setup: Option<String>,
}

/// One toolchain's part of a proposal.
struct Recipe {
    check: String,
    setup: Option<String>,
}

pub fn propose(project: &Project, environment: &Environment) -> Proposal {
    let at = |path: PathBuf| Folder { path, project, environment };
    let top = at(project.root.clone());
    let mut recipes = top.recipes();
    if recipes.is_empty() {
        recipes.extend(top.task_runner());
    }
    if recipes.is_empty() {
        let mut parts: Vec<_> = folder::paths(&project.root).filter(|path| path.is_dir()).collect();
        parts.sort();
        for part in parts {
            let name = part.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if name.starts_with(['.', '-']) || NOT_PARTS.contains(&name.as_str()) {
                continue;
            }
            let found = at(part).recipes();
            if found.is_empty() || project.ignores(&name) {
                continue;
            }
            recipes.extend(found.into_iter().map(|Recipe { check, setup }| Recipe {
                check: format!("cd {} && {check}", quoted(&name)),
                setup: setup.map(|setup| format!("(cd {} && {setup})", quoted(&name))),
            }));
        }
    }
    let submodules =
        lacks_submodules(&project.root).then(|| "git submodule update --init --recursive".into());
    let steps = submodules.into_iter().chain(recipes.iter().filter_map(|it| it.setup.clone()));
    let setup = Some(steps.collect::<Vec<_>>().join(" && ")).filter(|it| !it.is_empty());
    Proposal { checks: recipes.into_iter().map(|recipe| recipe.check).collect(), setup }
}

/// A worktree gets the submodules that the main checkout has without any set-up.
pub fn lacks_submodules(root: &Path) -> bool {
    let status = || muster_os::git::run(root, &["submodule", "status"]).unwrap_or_default();
    root.join(".gitmodules").exists() && status().lines().any(|line| line.starts_with('-'))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

struct Folder<'a> {
    path: PathBuf,
    project: &'a Project,
    environment: &'a Environment,
}

impl Folder<'_> {
    fn recipes(&self) -> Vec<Recipe> {
        [self.cargo(), self.node(), self.python(), self.go()].into_iter().flatten().collect()
    }

    fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    fn read(&self, name: &str) -> String {
        file::read_text(self.path.join(name)).unwrap_or_default()
    }

    fn toml(&self, name: &str) -> Value {
        toml::from_str(&self.read(name)).unwrap_or_default()
    }

    /// The files that match, tracked or not, but not ignored.
    fn files(&self, patterns: &[&str]) -> Vec<String> {
        let list = [&["ls-files", "-zco", "--exclude-standard", "--"], patterns].concat();
        let listed = muster_os::git::run(&self.path, &list).unwrap_or_default();
        listed.split_terminator('\0').map(str::to_owned).collect()
    }

    fn any_contains(&self, pattern: &str, files: &[&str]) -> bool {
        let search = [&["grep", "-qIE", "--untracked", "-e", pattern, "--"], files].concat();
        muster_os::git::run(&self.path, &search).is_ok()
    }

    fn cargo(&self) -> Option<Recipe> {
        let is_workspace = self.toml("Cargo.toml").get("workspace").is_some();
        let check = if is_workspace { "cargo test --workspace" } else { "cargo test" };
        self.has("Cargo.toml").then(|| Recipe { check: check.into(), setup: None })
    }

    fn go(&self) -> Option<Recipe> {
        // `./...` stops at the edge of a module.
        let work = self.read("go.work");
        let lines = work.lines().map(|line| line.split("//").next().unwrap_or_default());
        let used = lines.map(|line| {
            line.trim().trim_start_matches("use").trim_matches([' ', '\t', '(', ')', '"'])
        });
        let used = used.filter(|it| *it == "." || it.starts_with("./") && !it.contains("=>"));
        let mut packages: Vec<_> =
            used.map(|it| quoted(&format!("{}/...", it.trim_end_matches('/')))).collect();
        if packages.is_empty() && self.has("go.mod") {
            packages.push("./...".into());
        }
        (!packages.is_empty())
            .then(|| Recipe { check: format!("go test {}", packages.join(" ")), setup: None })
    }

    fn task_runner(&self) -> Option<Recipe> {
        let defines = |files: &[&str], target: &str| {
            let is_rule = |line: &str| {
                let rule = line.split_once(':').filter(|(_, rest)| !rest.starts_with('='));
                !line.starts_with([' ', '\t', '#'])
                    && rule.is_some_and(|(names, _)| names.split(' ').next() == Some(target))
            };
            files.iter().any(|name| self.read(name).lines().any(is_rule))
        };
        let runners = [("make", MAKEFILES), ("just", JUSTFILES)];
        let mut choices = ["test", "tests", "check"]
            .into_iter()
            .flat_map(|target| runners.map(|runner| (runner, target)));
        let ((program, _), target) = choices.find(|((_, files), target)| defines(files, target))?;
        Some(Recipe { check: format!("{program} {target}"), setup: None })
    }

    fn node(&self) -> Option<Recipe> {
        let package: Value = serde_json::from_str(&self.read("package.json")).ok()?;
        let declared = package["packageManager"].as_str().unwrap_or_default();
        let locks = [
            ("pnpm", "pnpm-lock.yaml"),
            ("yarn", "yarn.lock"),
            ("bun", "bun.lock"),
            ("bun", "bun.lockb"),
            ("npm", "package-lock.json"),
            ("npm", "npm-shrinkwrap.json"),
        ];
        let named = locks.iter().find(|(name, _)| declared.starts_with(&format!("{name}@")));
        let locked = || locks.iter().find(|(_, lock)| self.has(lock));
        let unlocked = if self.has("pnpm-workspace.yaml") { "pnpm" } else { "npm" };
        let manager = named.or_else(locked).map_or(unlocked, |(name, _)| name);
        // A worktree has no lock file that git ignores.
        let is_locked =
            locks.iter().any(|(name, lock)| *name == manager && !self.files(&[lock]).is_empty());
        let is_berry = self.has(".yarnrc.yml") || self.read("yarn.lock").contains("__metadata:");

        let is_workspace = !package["workspaces"].is_null()
            || self.read("pnpm-workspace.yaml").contains("packages:");
        let members = if is_workspace { self.files(&["*/package.json"]) } else { Vec::new() };
        let members: Vec<(&String, Value)> = members
            .iter()
            .filter_map(|it| Some((it, serde_json::from_str(&self.read(it)).ok()?)))
            .collect();
        let script = |package: &Value, name: &str| {
            package["scripts"][name]
                .as_str()
                .filter(|it| !it.contains("no test specified"))
                .map(str::to_owned)
        };
        let run = |name: &str| match (manager, script(&package, name)) {
            ("bun", Some(_)) => Some(format!("bun run {name}")),
            (_, Some(_)) if name == "test" => Some(format!("{manager} test")),
            (_, Some(_)) => Some(format!("{manager} run {name}")),
            _ if members.iter().all(|(_, member)| script(member, name).is_none()) => None,
            ("pnpm", _) => Some(format!("pnpm -r run {name}")),
            ("yarn", _) if is_berry => Some(format!("yarn workspaces foreach -At run {name}")),
            ("bun", _) => Some(format!("bun run --filter '*' {name}")),
            _ => Some(format!("npm run {name} --workspaces --if-present")),
        };
        let mut check = run("test")?;
        let own_test =
            ["pretest", "test"].map(|name| script(&package, name).unwrap_or_default()).join(" ");
        if own_test.contains("react-scripts") {
            // It would wait for changes.
            check = format!("CI=true {check}");
        }
        // Tests that load build products would pass on the last build's code.
        let is_built = |file: &str, package: &Value| {
            let entry = [&package["main"], &package["exports"]].into_iter().find_map(first_string);
            let folder = self.path.join(Path::new(file).parent().unwrap_or(Path::new("")));
            entry.is_some_and(|entry| self.project.ignores(&folder.join(entry).to_string_lossy()))
        };
        let loads_products = members.iter().any(|(file, member)| is_built(file, member))
            || is_built("package.json", &package)
                && self.any_contains(r#"(from |require\()['"](\.\.?/)+(dist|lib|build)[/'"]|(from |require\()['"]\.\./?['"]"#, &["test", "tests", "*.test.*", "*.spec.*"]);
        if loads_products
            && !own_test.contains("build")
            && let Some(build) = run("build")
        {
            check = format!("{build} && {check}");
        }

        let install = match (manager, is_locked) {
            ("npm", true) => "npm ci",
            ("npm", false) => "npm install --no-package-lock",
            ("yarn", true) if is_berry => "yarn install --immutable",
            (_, true) => &format!("{manager} install --frozen-lockfile"),
            ("pnpm", false) => "pnpm install --no-lockfile",
            ("bun", false) => "bun install --no-save",
            (_, false) => "yarn install",
        };
        let needs = |key: &str| package[key].as_object().is_some_and(|it| !it.is_empty());
        let has_dependencies =
            is_workspace || is_berry || needs("dependencies") || needs("devDependencies");
        Some(Recipe { check, setup: has_dependencies.then(|| install.into()) })
    }

    /// The development tools of a list that the person has installed, if that is not all of them.
    /// The rest may no longer work together, and the tests run without them.
    fn part_in_use(&self, list: &str, venv: &Venv) -> Option<Vec<String>> {
        let text = self.read(list);
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let (used, unused): (Vec<_>, Vec<_>) =
            lines.filter(|it| !it.is_empty()).partition(|it| it.contains(';') || venv.meets(it));
        let is_plain = |line: &&str| !line.starts_with('-') && !line.contains(['/', '\\']);
        (list != "requirements.txt"
            && !unused.is_empty()
            && used.iter().chain(&unused).all(is_plain))
        .then(|| used.into_iter().map(quoted).collect())
    }

    fn python(&self) -> Option<Recipe> {
        let is_top = self.path == self.project.root;
        let manifests = [
            "pyproject.toml",
            "setup.py",
            "setup.cfg",
            "requirements.txt",
            "tox.ini",
            "pytest.ini",
        ];
        let has_manifest = manifests.iter().any(|name| self.has(name));
        let near = [
            ":(glob)test_*.py",
            ":(glob)test/**/test_*.py",
            ":(glob)tests/**/test_*.py",
            "tests.py",
        ];
        let anywhere = [":(glob)**/test_*.py", ":(glob)**/*_test.py", ":(glob)**/tests.py"];
        let tests = self.files(if has_manifest { &anywhere } else { &near });
        let names_pytest = self.has("pytest.ini")
            || self.has("conftest.py")
            || manifests.iter().any(|it| self.read(it).contains("pytest"));
        if tests.is_empty() && !names_pytest || !is_top && !has_manifest {
            return None;
        }
        let project = self.toml("pyproject.toml");
        let external =
            ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().find_map(|name| self.environment.get(name));
        let is_base = self.environment.get("CONDA_DEFAULT_ENV").is_some_and(|it| it == "base");
        let external =
            external.filter(|_| !is_base || self.environment.get("VIRTUAL_ENV").is_some());
        let own = Venv::of(&self.path);
        let venv = own.clone().or(external.map(|folder| Venv(folder.into())));
        let wants_pytest = names_pytest
            || venv.as_ref().is_some_and(|venv| venv.0.join("bin/pytest").exists())
            || !tests.is_empty()
                && self.any_contains("^(async )?def test|import pytest", &anywhere)
            || self.any_contains("pytest", &["*requirements*.txt"]);
        let module = match tests.first().and_then(|path| path.split_once('/')) {
            _ if self.has("manage.py") && !wants_pytest => "manage.py test".into(),
            _ if wants_pytest => "-m pytest".into(),
            Some((folder, _)) if !self.has(&format!("{folder}/__init__.py")) => {
                format!("-m unittest discover -s {}", quoted(folder))
            }
            _ => "-m unittest".to_owned(),
        };

        let groups = &project["dependency-groups"];
        let extras = &project["project"]["optional-dependencies"];
        let for_tests = |table: &Value| {
            let has_pytest = |name: &&&str| table[**name].to_string().contains("pytest");
            TEST_GROUPS
                .iter()
                .find(has_pytest)
                .or(TEST_GROUPS[..3].iter().find(|it| table[**it].is_array()))
                .copied()
        };
        if self.has("uv.lock") {
            let group = for_tests(groups).map(|name| format!(" --group {name}"));
            let wanted = group.or(for_tests(extras).map(|name| format!(" --extra {name}")));
            let wanted = wanted.filter(|it| it != " --group dev").unwrap_or_default();
            let with = if wants_pytest && !self.read("uv.lock").contains("name = \"pytest\"") {
                " --with pytest"
            } else {
                ""
            };
            let frozen = if self.files(&["uv.lock"]).is_empty() { "" } else { " --frozen" };
            let check = format!("uv run{frozen}{wanted}{with} python {module}");
            return Some(Recipe { check, setup: Some(format!("uv sync{frozen}{wanted}")) });
        }
        if self.has("poetry.lock") || project["tool"]["poetry"].is_object() {
            let optional = &project["tool"]["poetry"]["group"];
            let group = TEST_GROUPS.iter().find(|name| optional[**name]["optional"] == true);
            let wanted = group.map(|name| format!(" --with {name}"));
            let wanted = wanted
                .or(for_tests(extras).map(|name| format!(" --extras {name}")))
                .unwrap_or_default();
            // Inside the worktree it goes away with that, and a confined run may make it.
            let setup = format!("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install{wanted}");
            return Some(Recipe {
                check: format!("poetry run python {module}"),
                setup: Some(setup),
            });
        }
        if venv.is_none()
            && self.read("tox.ini").contains("[testenv]")
            && find_program(self.environment, "tox").is_some()
        {
            return Some(Recipe { check: "tox -e py".into(), setup: None });
        }

        let is_package = self.has("setup.py")
            || project["project"].is_object()
            || project["build-system"].is_object();
        let mut wanted = Vec::new();
        if is_package {
            let legacy = self.read("setup.py") + &self.read("setup.cfg");
            let in_legacy = |name: &&&str| {
                legacy.contains("extras_require")
                    && [format!("\"{name}\":"), format!("'{name}':"), format!("\n{name} =")]
                        .iter()
                        .any(|it| legacy.contains(it))
            };
            let extra = for_tests(extras).or(TEST_GROUPS.iter().find(in_legacy).copied());
            wanted.push(extra.map_or("-e .".into(), |name| format!("-e '.[{name}]'")));
        }
        // Named one by one, since only a recent pip knows dependency groups.
        let group = for_tests(groups).and_then(|name| groups[name].as_array());
        wanted.extend(group.into_iter().flatten().filter_map(Value::as_str).map(quoted));
        let lists = self.files(&[
            ":(glob)*requirements*.txt",
            ":(glob)requirements/*.txt",
            ":(glob)tests/requirements*.txt",
        ]);
        let for_running = |name: &&String| {
            *name == "requirements.txt" || name.contains("test") || name.contains("dev")
        };
        let in_use = own.as_ref().filter(|venv| !venv.is_bare());
        for list in lists.iter().filter(for_running) {
            let part = in_use.and_then(|venv| self.part_in_use(list, venv));
            wanted.extend(part.unwrap_or_else(|| vec![format!("-r {}", quoted(list))]));
        }
        let installed = find_program(self.environment, "pytest");
        let needs_venv =
            !wanted.is_empty() || wants_pytest && venv.is_none() && installed.is_none();
        if wants_pytest && !wanted.iter().any(|it| it == "pytest") {
            wanted.push("pytest".into());
        }
        let name = own.as_ref().and_then(|venv| venv.0.file_name()?.to_str()).unwrap_or(".venv");
        let setup = (needs_venv && (own.is_some() || venv.is_none())).then(|| {
            format!(
                "python3 -m venv {name} && {name}/bin/python -m pip install {}",
                wanted.join(" ")
            )
        });
        // `python -m` also finds the modules at the top, but pytest may be installed apart.
        let is_apart = match &venv {
            Some(venv) => !venv.has_package("pytest") && venv.0.join("bin/pytest").exists(),
            None => {
                setup.is_none()
                    && installed.as_ref().map(|it| it.with_file_name("python3"))
                        != find_program(self.environment, "python3")
            }
        };
        let check = match () {
            _ if !is_top && (own.is_some() || setup.is_some()) => {
                format!("{name}/bin/python {module}")
            }
            _ if wants_pytest && is_apart => "pytest".into(),
            _ => format!("python3 {module}"),
        };
        Some(Recipe { check, setup })
    }
}

/// The first path among a package's `exports`.
fn first_string(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| value.as_object()?.values().find_map(first_string))
}
