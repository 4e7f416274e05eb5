//! The environment that a fresh pane has in a folder, once its shell has read its start-up files.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use muster_os::child::Bounded;
use muster_os::env::Environment;

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Start-up files may print, so the variables follow a mark. Every shell can run this line.
const PRINT: &str = r#"exec /bin/sh -c 'printf "\000variables\000"; exec env -0'"#;
const MARK: &[u8] = b"variables";

/// How a pane starts.
#[derive(Clone)]
pub struct Shell {
    pub command: Vec<String>,
    pub environment: Environment,
}

impl Shell {
    /// A shell that never gets to a prompt adds nothing to what it was given.
    pub(crate) fn environment_in(&self, folder: &Path, more: &[(String, String)]) -> Environment {
        let mut given = self.environment.clone();
        given.set("PWD", folder);
        more.iter().for_each(|(name, value)| given.set(name, value));
        let mut found = self.ask(folder, &given).unwrap_or(given);
        muster_os::git::LOCATIONS.iter().for_each(|name| found.remove(name));
        found
    }

    fn ask(&self, folder: &Path, given: &Environment) -> Option<Environment> {
        let (program, options) = self.command.split_first()?;
        let mut shell = Command::new(program);
        shell.args(options).args(["-i", "-c", PRINT]).current_dir(folder);
        shell.env_clear().envs(given.iter());
        let printed = Bounded::new(shell, TIME_LIMIT).own_session().run().ok()?.stdout;
        let entries = printed.split(|&byte| byte == 0).skip_while(|entry| *entry != MARK);
        Some(Environment::parse(entries)).filter(|found| found.get("PATH").is_some())
    }
}
