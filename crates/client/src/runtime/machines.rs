//! Machines that come and go while the interface runs, and logging in to one by hand.

use std::collections::HashMap;
use std::time::Instant;

use super::Runtime;
use crate::link::Link;
use crate::state::{Server, ServerId};
use crate::update::Event;
use crate::{Fleet, Machine};

/// The saved machines as they were last read.
pub struct Followed {
    fleet: Fleet,
    known: HashMap<String, ServerId>,
    problem: Option<String>,
}

impl From<Fleet> for Followed {
    fn from(fleet: Fleet) -> Self {
        Self { fleet, known: HashMap::new(), problem: None }
    }
}

impl Runtime {
    /// Links and servers share their positions, so neither is ever taken out.
    pub(super) fn follow_fleet(&mut self) {
        let Some(mut followed) = self.fleet.take() else { return };
        let listed = (followed.fleet.list)();
        let earlier = std::mem::replace(&mut followed.problem, listed.as_ref().err().cloned());
        match listed {
            Err(problem) if earlier.as_ref() == Some(&problem) => {}
            Err(problem) => self.handle(Event::Failed("Problem in the list of machines", problem)),
            Ok(listed) => {
                let mut gone = std::mem::take(&mut followed.known);
                for (identity, machine) in listed {
                    let id = gone.remove(&identity).unwrap_or_else(|| self.add_machine(machine));
                    followed.known.insert(identity, id);
                }
                gone.into_values().for_each(|id| self.handle(Event::MachineRemoved(id)));
            }
        }
        self.fleet = Some(followed);
    }

    fn add_machine(&mut self, machine: Machine) -> ServerId {
        let server = Server::new(machine.name.clone(), machine.open_in.clone());
        let (index, mut events) = (self.links.len(), Vec::new());
        self.links.push(Link::new(machine, Instant::now(), &mut events));
        self.handle(Event::MachineAdded(Box::new(server)));
        self.link_events(index, events);
        ServerId(index)
    }

    pub(super) fn log_in(&mut self, id: ServerId) -> std::io::Result<()> {
        let Some(dial) = self.links[id.0].take_dial() else { return Ok(()) };
        let attempt = self.lend_terminal(|| dial.run_on_terminal())?;
        let mut events = Vec::new();
        self.links[id.0].finish(attempt, Instant::now(), &mut events);
        self.link_events(id.0, events);
        Ok(())
    }
}
