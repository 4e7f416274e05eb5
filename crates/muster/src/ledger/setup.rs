//! Running a project's set-up where a person can watch it.

use std::process::{Command, ExitStatus, Stdio};

use muster_ledger::{Observer, Project, Setup};
use muster_os::env::Environment;

/// Runs a trusted set-up in the project's top folder. Checks there wait for it.
pub fn run_here(project: &Project, setup: &Setup, output: Stdio) -> anyhow::Result<ExitStatus> {
    let turn = project.take_setup_turn(setup, &Observer::default())?;
    project.furnish_once();
    let environment = project.setup_environment(Environment::current())?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &setup.command]).current_dir(&project.root);
    // What is typed meanwhile is meant for the prompt that follows.
    shell.env_clear().envs(environment.iter()).stdin(Stdio::null()).stdout(output);
    let status = shell.status()?;
    turn.end(status.success())?;
    Ok(status)
}
