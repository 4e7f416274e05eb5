//! The record of how an agent was launched, read from its process when that is first seen.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use muster_detect::{Catalog, Manifest};
use muster_os::env::Environment;
use muster_os::process::{self, Process};
use serde::{Deserialize, Serialize};

use super::presence::describe;

/// Longer arguments are not recorded, and the resume is then only offered.
const MAX_RECORDED_BYTES: usize = 256 << 10;
/// Programs that become the agent and leave it as it would have been.
const TRANSPARENT: [&str; 5] = ["env", "nice", "nohup", "time", "command"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Launched {
    /// The words before the arguments. Empty when they are not known.
    pub program: Vec<String>,
    /// The folder of `PATH` that had the program, which a new shell may lack.
    pub found_in: Option<PathBuf>,
    /// `None` when they could not be read.
    pub arguments: Option<Vec<String>>,
    pub directory: Option<PathBuf>,
    /// Where the agent was when it named its conversation.
    pub later_directory: Option<PathBuf>,
    /// Each variable that the manifest names, with `None` for one that was not set.
    pub variables: BTreeMap<String, Option<String>>,
    /// The names of the manifest's secrets that were set.
    pub secrets: Vec<String>,
    /// The system did not show its variables.
    pub has_hidden_variables: bool,
    /// A program through which it ran, such as a sandbox.
    pub wrapper: Option<String>,
}

impl Launched {
    /// `root` is the pane's own process.
    pub fn read(catalog: &Catalog, manifest: &Manifest, pid: u32, root: u32) -> Option<Self> {
        let agent = Process::inspect(pid)?;
        let environment = Environment::of_job(pid).unwrap_or_default();
        let text = |name: &str| environment.get(name).map(|it| it.to_string_lossy().into_owned());
        let mut launched = Self::of_words(catalog, manifest.id(), &agent.argv);
        let executable = process::executable(pid);
        if describe(&agent, executable.as_deref().and_then(Path::to_str)).hides_arguments()
            || agent.argv.iter().map(String::len).sum::<usize>() > MAX_RECORDED_BYTES
        {
            launched.arguments = None;
        }
        launched.directory = agent.cwd.clone().filter(|folder| folder.to_str().is_some());
        launched.read_variables(manifest, pid);
        if launched.wrapper.is_none() {
            launched.prefer_name(&text("PATH").unwrap_or_default());
            launched.find_wrapper(&agent, root);
        }
        // Shells put the command that they ran here, which tells of one that became the agent.
        let first_run =
            text("_").filter(|path| process::variable(root, &["_"]).as_ref() != Some(path));
        if let Some(path) =
            first_run.filter(|path| path.starts_with('/') && Path::new(path).is_file())
        {
            let name = base_name(&path);
            let is_harmless = TRANSPARENT.contains(&name)
                || catalog.resolve(name) == Some(manifest.id())
                || agent.argv.iter().take(2).any(|word| base_name(word) == name)
                || muster_detect::Process {
                    argv: std::slice::from_ref(&path),
                    ..Default::default()
                }
                .is_shell();
            launched.wrapper = launched.wrapper.or((!is_harmless).then(|| name.to_owned()));
        }
        Some(launched)
    }

    pub fn read_variables(&mut self, manifest: &Manifest, pid: u32) {
        let Some(shape) = manifest.launch() else { return };
        let environment = Environment::of_job(pid);
        self.has_hidden_variables = environment.is_none();
        let Some(environment) = environment else { return };
        let text = |name: &str| environment.get(name).map(|it| it.to_string_lossy().into_owned());
        self.variables = shape.variables.iter().map(|name| (name.clone(), text(name))).collect();
        self.secrets = shape.secrets.iter().filter(|name| text(name).is_some()).cloned().collect();
    }

    /// What a command's words alone tell.
    pub fn of_words(catalog: &Catalog, kind: &str, argv: &[String]) -> Self {
        let script = muster_detect::Process { argv, ..Default::default() }.script();
        let named = || argv.iter().position(|word| catalog.resolve(base_name(word)) == Some(kind));
        let scripted = script.and_then(|script| argv.iter().position(|word| word == script));
        let at = scripted.or_else(named).unwrap_or(0);
        let Some((program, arguments)) = argv.split_at_checked(at + 1) else {
            return Self::default();
        };
        let first = base_name(&program[0]);
        let is_wrapped = scripted.is_none() && at > 0 && !TRANSPARENT.contains(&first);
        Self {
            program: program.to_vec(),
            arguments: Some(arguments.to_vec()),
            wrapper: is_wrapped.then(|| first.to_owned()),
            ..Self::default()
        }
    }

    /// A program that was found on `PATH` is sought there again: an upgrade may have moved it, and
    /// a version manager's shim may stand before it.
    fn prefer_name(&mut self, search_path: &str) {
        let Some(word) = self.program.last().cloned() else { return };
        let name = base_name(&word);
        let folder = std::env::split_paths(search_path).find(|folder| folder.join(name).is_file());
        let is_bare = self.program.len() == 1 && name == word;
        if let Some(folder) =
            folder.filter(|folder| is_bare || folder.join(name) == Path::new(&word))
        {
            (self.program, self.found_in) = (vec![name.to_owned()], Some(folder));
        }
    }

    /// The outermost program other than a shell between the pane and the agent.
    fn find_wrapper(&mut self, agent: &Process, root: u32) {
        let below_root = process::ancestors(agent.pid).take_while(|&pid| pid != root);
        let above =
            below_root.chain([root]).filter(|_| agent.pid != root).filter_map(Process::inspect);
        let Some(wrapper) = above.filter(|it| !describe(it, None).is_shell()).last() else {
            return;
        };
        let before_arguments =
            self.arguments.as_ref().and_then(|it| wrapper.argv.strip_suffix(&it[..]));
        if let Some(words) =
            before_arguments.filter(|it| it.len() > 1 && wrapper.group == agent.group)
        {
            (self.program, self.found_in) = (words.to_vec(), None);
        }
        self.wrapper = Some(wrapper.name);
    }
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
