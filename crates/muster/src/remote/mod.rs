//! Other machines. OpenSSH is the transport and the authentication; muster opens no port.

pub mod bridge;
mod command;
mod failure;
mod far;
mod host;
mod link;
pub mod machines;
mod ssh;

use std::ffi::OsString;

use anyhow::Context as _;
use muster_client::{Fleet, Listing, Machine, Options, Scope};

pub use self::host::Host;
use self::link::Link;
use self::machines::{Machines, Target};
use crate::context;
use crate::lifecycle;
use crate::{Context, Outcome};

/// ssh's flags for a command that ends soon, which has no use for the user's port forwardings.
const ONE_COMMAND: &[&str] = &["-T", "-o", "ClearAllForwardings=yes"];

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
    pub fn attach(self) -> Outcome {
        let mut link = Link::new(self.target.clone());
        let first = link.open_attended().with_context(|| self.target.host.to_string())?;
        let machines = vec![Machine { first: Some(first), ..machine(self.name, link) }];
        let paths = Context::default().paths()?;
        lifecycle::run_interface(Options { machines, fleet: None, paths, scope: Scope::Session })
    }

    /// Runs this process's command line there.
    pub fn run_command(self) -> Outcome {
        let mut words: Vec<OsString> = context::arguments();
        for option in ["--machine", "--session"] {
            context::find_option(&words, option).into_iter().for_each(|at| drop(words.drain(at)));
        }
        // This one counts only before the command; later it is one of the command's own words.
        if let Some(at) = context::find_option(&words, "--remote")
            .filter(|at| words[1..at.start].iter().all(|it| it == "--json"))
        {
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
