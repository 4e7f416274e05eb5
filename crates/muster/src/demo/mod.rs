//! `muster demo`: an ordinary session in a scratch home, with scripts in place of agents.
//!
//! This process makes the home and deletes it. All else is this binary again, run inside that
//! home as one of the [`Part`]s, and uses only what any script or agent could.

mod guide;
mod page;
mod shop;
mod stand_in;

use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

use anyhow::{Context as _, ensure};
use muster_os::process::{self, Signal};
use muster_os::signals::Signals;
use muster_os::{file, poll};
use muster_protocol::api::*;

use crate::call::Api;
use crate::lifecycle;
use crate::{Context, Outcome, output::exit};

/// Variables that would lead out of the scratch home, or into the user's own session.
const FOREIGN_PREFIXES: [&str; 5] = ["MUSTER_", "HERDR_", "GIT_", "XDG_CONFIG_", "XDG_STATE_"];
/// Not `exec`, so that the pane has a process of the script's name.
const PART_SCRIPT: &str = r#"#!/bin/sh
stty -icanon -echo
"$MUSTER_BIN_PATH" demo "${0##*/}" "$@"
"#;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(clap::Subcommand)]
enum Part {
    #[command(hide = true)]
    Interface,
    #[command(hide = true)]
    Guide,
    #[command(hide = true)]
    StandIn { role: String },
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let Some(part) = args.part else { return host() };
    // A stand-in overwrites files, which it must never do in a real project.
    ensure!(muster_os::env::var("DEMO").is_some(), "this is for `muster demo`'s own use");
    match part {
        Part::Interface => show_interface(context)?,
        Part::Guide => guide::run(&context.api()?)?,
        Part::StandIn { role } => stand_in::run(&role)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn host() -> Outcome {
    ensure!(io::stdin().is_terminal() && io::stdout().is_terminal(), "the demo needs a terminal");
    let signals = Signals::new(&[Signal::CHILD, Signal::HUP, Signal::INT, Signal::TERM])?;
    let folder = tempfile::Builder::new().prefix("muster-demo-").tempdir()?;
    let home = Home { path: folder.path().canonicalize()?, muster: process::binary_path()? };
    home.furnish()?;
    let shown =
        run_until_signalled(home.command(&home.muster).args(["demo", "interface"]), signals);
    // It may never have started, or the user may have stopped it.
    let _ = home.run(&home.muster, &["server", "stop"]);
    folder.close().with_context(|| format!("cannot delete {}", home.path.display()))?;
    // After a hang-up there is no terminal to write to.
    let _ = writeln!(
        io::stdout(),
        "The demo is over, and its files are gone. In a project of your own:\n\n  \
         muster init          names the checks that \"done\" has to pass\n  \
         muster new \"TASK\"    gives a task to an agent, on a branch of its own\n  \
         muster               opens the interface\n  \
         muster land --all    puts what is verified on main"
    );
    exit(shown?.success())
}

/// Passes on a signal that would end this process, which still has to clean up.
fn run_until_signalled(command: &mut Command, mut signals: Signals) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    loop {
        if signals.take().iter().any(|&signal| signal != Signal::CHILD) {
            process::signal(child.id(), Signal::TERM)?;
        }
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        poll::readable(&signals, None)?;
    }
}

fn show_interface(context: &Context) -> anyhow::Result<()> {
    let paths = context.paths()?;
    let options = lifecycle::local_interface(&paths)?;
    Api::at(&paths).call(op::WorkspaceCreate(WorkspaceCreate {
        label: Some("demo".to_owned()),
        command: Some(vec!["guide".to_owned()]),
        focus: true,
        ..WorkspaceCreate::default()
    }))?;
    muster_client::run(options)?;
    Ok(())
}

struct Home {
    path: PathBuf,
    muster: PathBuf,
}

impl Home {
    fn furnish(&self) -> anyhow::Result<()> {
        self.write(".config/muster/config.toml", include_str!("config.toml"))?;
        self.write(".config/muster/agent-detection/stand-in.toml", include_str!("stand-in.toml"))?;
        self.write(".gitconfig", "[user]\nname = Demo\nemail = demo@example.com\n")?;
        for name in ["bin/guide", "bin/stand-in"] {
            fs::set_permissions(self.write(name, PART_SCRIPT)?, PermissionsExt::from_mode(0o700))?;
        }
        std::os::unix::fs::symlink(&self.muster, self.path.join("bin/muster"))?;
        for (name, text) in shop::FILES {
            self.write(&format!("{}/{name}", shop::FOLDER), text)?;
        }
        let git = Path::new("git");
        self.run(git, &["-c", "init.defaultBranch=main", "init"])?;
        self.run(&self.muster, &["init", "--check", shop::CHECK])?;
        self.run(git, &["add", "--all"])?;
        self.run(git, &["commit", "--message", "Open the shop"])
    }

    fn write(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        file::create_private_dir(path.parent().unwrap_or(&self.path))?;
        fs::write(&path, text).map(|()| path)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if FOREIGN_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        let mut search = self.path.join("bin").into_os_string();
        search.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
        command.env("HOME", &self.path).env("PATH", search).env("PS1", "$ ");
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("MUSTER_DEMO", "1");
        command.current_dir(self.path.join(shop::FOLDER));
        command
    }

    fn run(&self, program: &Path, args: &[&str]) -> anyhow::Result<()> {
        let name = program.display();
        let ran = self.command(program).args(args).output();
        let ran = ran.with_context(|| format!("the demo needs {name}"))?;
        ensure!(ran.status.success(), "{name}: {}", String::from_utf8_lossy(&ran.stderr).trim());
        Ok(())
    }
}
