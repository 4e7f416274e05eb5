//! Other machines. OpenSSH is the transport and the authentication; muster opens no port.

mod bridge;
mod command;
mod failure;
mod far;
mod host;
mod link;
mod machines;
mod ssh;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context as _;
use muster_client::{Fleet, Listing, Machine, Options, Scope};

pub use self::host::Host;
use self::link::Link;
use self::machines::{Machines, Target};
use crate::context::{self, Context};
use crate::{call, lifecycle};

/// ssh's flags for a command that ends soon, which has no use for the user's port forwardings.
const ONE_COMMAND: &[&str] = &["-T", "-o", "ClearAllForwardings=yes"];

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Keep the hosts whose agents show beside this machine's
    #[command(subcommand)]
    Machine(machines::Command),
    /// Join standard input and output to the server; `--remote` runs this through ssh
    Bridge(bridge::Args),
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    match command {
        Command::Machine(command) => machines::run(command, context),
        Command::Bridge(args) => bridge::run(args, context),
    }
}

/// The session that `--remote` or `--machine` names, with what to call its machine.
pub struct Elsewhere {
    name: String,
    target: Target,
}

impl Elsewhere {
    pub fn find(remote: Option<Host>, context: &Context) -> anyhow::Result<Option<Self>> {
        let (name, saved) = match (remote, &context.machine) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => anyhow::bail!("give --remote or --machine, not both"),
            (Some(host), None) => (host.name().to_owned(), Target::new(host, None)?),
            (None, Some(name)) => (name.clone(), Machines::load()?.get(name)?.clone()),
        };
        let target = Target::new(saved.host, context.session.clone().or(saved.session))?;
        Ok(Some(Self { name, target }))
    }

    /// Runs the interface here, on that session alone.
    pub fn attach(self) -> anyhow::Result<ExitCode> {
        let mut link = Link::new(self.target.clone());
        let first = link.open_attended().with_context(|| self.target.host.to_string())?;
        let machines = vec![Machine { first: Some(first), ..machine(self.name, link) }];
        let paths = call::paths(&Context::default())?;
        lifecycle::run_interface(Options { machines, fleet: None, paths, scope: Scope::Session })
    }

    /// Runs this process's command line there.
    pub fn run_command(self) -> anyhow::Result<ExitCode> {
        let mut words: Vec<OsString> = context::arguments();
        for option in ["--machine", "--session"] {
            context::find_option(&words, option).into_iter().for_each(|at| drop(words.drain(at)));
        }
        // This one counts only before the command; later it is one of the command's own words.
        if let Some(at) = context::find_option(&words, "--remote").filter(|at| at.start == 1) {
            words.drain(at);
        }
        command::run(&self.target, &words[1..]).context(self.name)
    }
}

fn machine(name: String, link: Link) -> Machine {
    let open_in = Some("~".to_owned());
    Machine { name: Some(name), first: None, connector: Box::new(link), open_in }
}

/// The saved machines, for an interface to show beside the local session.
pub fn fleet() -> anyhow::Result<Fleet> {
    Ok(Fleet { file: machines::path()?, list: saved_machines })
}

fn saved_machines() -> Result<Listing, String> {
    let saved = Machines::load().map_err(|error| format!("{error:#}"))?.targets;
    let entry = |(name, target): (String, Target)| {
        (format!("{name} {target:?}"), machine(name, Link::new(target)))
    };
    Ok(saved.into_iter().filter(|it| !it.1.disabled).map(entry).collect())
}
