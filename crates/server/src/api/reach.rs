//! What a caller may type into or close: the settings `server.pane_reach` and `server.answer_reach`.
//!
//! They stop an agent's mistakes. A process of the same user can always find a way around them.

use muster_config::PaneReach;
use muster_ledger::{CHECKED_LEDGER, Origin};
use muster_os::process;
use muster_protocol::api::{ApiError, Description, Touches};
use muster_session::WorkspaceId;

use super::Caller;
use crate::agents::{self, Actor};
use crate::{Handle, Server};

impl Caller {
    /// Finding this out reads the process tree, so only an operation that needs it asks.
    pub fn actor(self, server: &Server) -> Actor {
        match self.client {
            Some(id) => server.clients.get(id).and_then(|it| it.agent.clone()).unwrap_or_default(),
            None => Actor::of_process(server, self.pid.unwrap_or_default()),
        }
    }

    /// An agent need not be in a pane, and a check runs an agent's code.
    pub fn is_agents(self, server: &Server) -> bool {
        let is_agents = |pid| {
            process::variable(pid, &[Origin::AGENT_VARIABLES, &[CHECKED_LEDGER]].concat()).is_some()
                || process::ancestors(pid).any(|it| agents::is_coding_agent(server, it))
        };
        self.client.is_none() && self.pid.is_some_and(is_agents)
            || self.actor(server).is_under_agent()
    }

    /// A script outside any agent counts as its person.
    pub fn require_person(self, server: &Server) -> Result<(), ApiError> {
        let refusal = "only a person can do this, and an agent is asking";
        if self.is_agents(server) { Err(ApiError::new("human_required", refusal)) } else { Ok(()) }
    }
}

/// Refuses what is out of the caller's reach, and else says who the caller is.
pub fn admit(
    handle: &Handle,
    caller: Caller,
    operation: &Description,
    touches: Touches,
) -> Result<Actor, ApiError> {
    if touches == Touches::Nothing {
        return Ok(Actor::default());
    }
    handle.with(|server| {
        let actor = caller.actor(server);
        if server.config.server.pane_reach == PaneReach::Workspace
            && let Some(own) = actor.pane.and_then(|pane| server.session().pane(pane))
            && let Some(other) =
                workspaces(server, touches).iter().find(|it| **it != own.tab.workspace)
        {
            let (name, pane) = (operation.name, own.id);
            log::warn!("refused {name} from {pane}, which would reach into {other}");
            let reason = "`server.pane_reach` keeps a pane to its own workspace";
            refuse!("out_of_reach", "{pane} may not use {name} on {other}: {reason}");
        }
        // A prompt is never sent at a dialog, whoever gives it.
        match touches {
            Touches::Dialog(target) if let Ok(pane) = server.find_target(target) => {
                agents::may_answer(server, &actor, pane)?
            }
            Touches::Keyboard(target) if let Ok(pane) = server.find_target(target) => {
                agents::may_type(server, &actor, pane)?
            }
            _ => {}
        }
        Ok(actor)
    })
}

fn workspaces(server: &Server, touches: Touches) -> Vec<WorkspaceId> {
    let session = server.session();
    Vec::from_iter(match touches {
        Touches::Nothing | Touches::NewPane => None,
        Touches::Pane(target) | Touches::Keyboard(target) | Touches::Dialog(target) => {
            let pane = server.find_target(target).and_then(|pane| server.placed(pane));
            pane.ok().map(|pane| pane.tab.workspace)
        }
        Touches::Tab(id) => session.find_tab(id).map(|tab| tab.workspace),
        Touches::Workspace(id) => session.find_workspace(id),
        Touches::Popup => session.focus().map(|focus| focus.tab.workspace),
        Touches::Session => return session.workspaces().iter().map(|it| it.id).collect(),
    })
}
