//! Making sure that a person, and no agent or script, says yes.

use std::io::{self, IsTerminal};
use std::time::Duration;

use muster_ledger::{Error, Origin, Presence};
use muster_os::process::{self, Process};
use muster_protocol::api::*;

use crate::Context;

const PANE_LOOKUP_LIMIT: Duration = Duration::from_secs(2);

/// Whether this command is an agent's, or that of a person or a person's script.
pub fn origin(context: &Context) -> anyhow::Result<Origin> {
    // The server also knows the agents that only report, and commands that left their agent's tree.
    let is_in_agents_pane = || {
        muster_os::env::var("PANE_ID")?;
        let api = context.api().ok()?.with_timeout(PANE_LOOKUP_LIMIT);
        Some(api.call(op::WorkCaller(Default::default())).ok()?.under_agent)
    };
    let is_agents = controlling_agent(context)?.is_some() || is_in_agents_pane() == Some(true);
    Ok(if is_agents { Origin::Agent } else { Origin::Person })
}

/// Shows `question` and has a person type yes, on a terminal that no agent controls.
pub fn confirm(question: &str, context: &Context) -> anyhow::Result<Presence> {
    if !io::stdin().is_terminal() {
        return Err(refusal("its input is not a terminal"));
    }
    if let Some(agent) = controlling_agent(context)? {
        return Err(refusal(&format!("it runs under an agent ({agent})")));
    }
    let asked = std::time::Instant::now();
    if !crate::output::agrees(&format!("{question}\nType yes to confirm: ")) {
        return Err(Error::new("not_confirmed", "not confirmed; nothing was changed").into());
    }
    // Any script can type into a pane, so there the server has to vouch for the keyboard.
    if let Some(pane_id) = muster_os::env::var("PANE_ID") {
        let within_ms = asked.elapsed().as_millis() as u64;
        let typed = context.api()?.call(op::WorkTyped(WorkTyped { pane_id, within_ms }));
        typed.map_err(|error| refusal(&error.message))?;
    }
    Ok(Presence::Terminal)
}

fn refusal(cause: &str) -> anyhow::Error {
    let message = format!(
        "this needs a human, and {cause}. A person can answer in muster's inspector, \
         or run this command in a terminal of their own"
    );
    Error::new("human_required", message).into()
}

fn controlling_agent(context: &Context) -> anyhow::Result<Option<String>> {
    let catalog = context.catalog()?;
    let mut ancestors = process::ancestors(std::process::id()).filter_map(Process::inspect);
    let ancestor = ancestors.find_map(|Process { name, argv, .. }| {
        let process = muster_detect::Process { name: &name, argv: &argv, executable: None };
        catalog.recognise(&process).map(str::to_owned)
    });
    let variable = || Origin::AGENT_VARIABLES.iter().find(|name| std::env::var_os(name).is_some());
    Ok(ancestor.or_else(|| variable().map(|name| format!("{name} is set"))))
}
