//! What the board's keys do to the chosen rows.

use std::collections::BTreeMap;
use std::rc::Rc;

use muster_protocol::api::{AgentPrompt, PaneTarget, op};

use super::Row;
use crate::dialog::{Confirm, Context, Prompt};
use crate::state::{Call, Command, ServerId};
use crate::update::requests;

pub fn act(typed: char, rows: &[&Row], cx: &mut Context) {
    let pane = |row: &&Row| Some((row.id.0.server, row.facts.pane_id.clone()?));
    let panes = Vec::from_iter(rows.iter().filter_map(pane));
    let names = Vec::from_iter(rows.iter().map(|it| it.facts.name.as_str())).join(", ");
    match typed {
        'p' if !panes.is_empty() => {
            let mut prompt = Prompt::new("Prompt", "what to tell them", "", move |state, text| {
                if text.is_empty() {
                    return;
                }
                let done = format!("Prompt queued for {}", panes.len());
                for (server, target) in panes {
                    let request =
                        AgentPrompt { target, text: text.clone(), queue: true, wait: None };
                    state.call(Call::announced(server, op::AgentPrompt(request), &done));
                }
            });
            prompt.note = Some(format!("To {names}, each once it is free"));
            cx.open(prompt);
        }
        'L' => {
            let mut by_server = BTreeMap::<ServerId, Vec<String>>::new();
            panes
                .into_iter()
                .for_each(|(server, pane)| by_server.entry(server).or_default().push(pane));
            by_server.into_iter().for_each(|(server, names)| cx.run(requests::land(server, names)));
        }
        'z' => {
            for (server, target) in panes {
                cx.run(requests::sleep(server, target));
            }
        }
        'x' if !rows.is_empty() => {
            let calls = Vec::from_iter(rows.iter().map(|row| closing(row)));
            let command = Command::Callback(Rc::new(move |state| {
                calls.iter().for_each(|it| state.call(it.clone()))
            }));
            let lines = vec![
                names,
                "Agents end, and waiting tasks are cancelled. Worktrees and branches stay."
                    .to_owned(),
            ];
            let title = format!("Close {}?", muster_text::count(rows.len(), "row"));
            cx.open(Confirm::new(title, lines, "close", command));
        }
        _ => {}
    }
}

fn closing(row: &Row) -> Call {
    let server = row.id.0.server;
    match row.facts.pane_id.clone() {
        Some(pane_id) => Call::new(server, op::PaneClose(PaneTarget { pane_id })),
        None => requests::cancel_task(server, row.facts.name.clone()),
    }
}
