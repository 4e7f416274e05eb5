//! The jobs that the landing queue asks for, carried out with git and the ledger.
//!
//! Everything here blocks, so the server calls it off its event loop. Any job may be cut off and
//! done again: each finds out from the repository what has happened already.

#[macro_use]
extern crate muster_protocol;

mod branch;
mod cleaning;
mod combine;
mod error;
mod examine;
mod forecast;
mod history;
mod main_line;
mod prompt;
mod pull_request;
mod questions;
mod screen;
mod shell;
mod site;
mod targets;
mod trial;
mod uncommitted;

use muster_queue::{Event, Finding, Job, Moved};

pub use self::cleaning::{Leftover, leftovers};
pub use self::error::Error;
pub use self::forecast::{Forecast, Outlook, Prospect};
pub use self::history::{Landed, landed, undo};
pub use self::prompt::{PROMPT_START, prompt};
pub use self::questions::withdraw_questions;
pub use self::shell::Shell;
use self::site::Site;
pub use self::site::{Room, Runner};
pub use self::targets::{Target, offer, survey};

type Result<T> = std::result::Result<T, Error>;

/// Does a job, and returns the event that answers it.
pub fn perform(job: &Job, runner: &Runner) -> Event {
    match Site::open(runner) {
        Ok(site) => attempt(job, &site).unwrap_or_else(|error| failure(job, error)),
        Err(error) => failure(job, error),
    }
}

fn attempt(job: &Job, site: &Site) -> Result<Event> {
    Ok(match job {
        Job::Consult(request) => Event::Consulted(examine::consult(site, request)?),
        Job::Examine(asked) => {
            let finding = examine::examine(site, asked);
            let finding = finding.unwrap_or_else(|Error(fault)| Finding::Fault(fault));
            Event::Examined { version: branch::version(&asked.request.worktree), finding }
        }
        Job::Glance(request) => Event::Glanced { version: branch::version(&request.worktree) },
        Job::Try(batch) => Event::Tried(trial::try_batch(site, batch)?),
        Job::TryMain(commit) => Event::TriedMain(trial::try_main(site, commit).map_err(|it| it.0)),
        Job::Move { from, to, branches } => Event::Moved(history::land(site, from, to, branches)?),
        Job::Propose(candidate) => Event::Proposed(Ok(pull_request::propose(site, candidate)?)),
        Job::Follow(request, _) if !request.worktree.exists() => Event::Glanced { version: None },
        Job::Follow(request, known) => {
            Event::Proposed(Ok(pull_request::follow(site, &request.worktree, &known.url)?))
        }
    })
}

/// The answer to a job that could not be done at all.
pub fn failure(job: &Job, Error(fault): Error) -> Event {
    match job {
        Job::Consult(_) => Event::Consulted(Finding::Fault(fault)),
        Job::Examine(_) => Event::Examined { version: None, finding: Finding::Fault(fault) },
        Job::Glance(request) | Job::Follow(request, _) if !request.worktree.exists() => {
            Event::Glanced { version: None }
        }
        Job::Try(batch) => Event::Tried(trial::refusal(batch, &fault)),
        Job::TryMain(_) => Event::TriedMain(Err(fault)),
        Job::Move { .. } => Event::Moved(Moved::Refused(fault)),
        // A look that fails leaves what is known as it is.
        Job::Glance(_) | Job::Follow(..) | Job::Propose(_) => Event::Proposed(Err(fault)),
    }
}
