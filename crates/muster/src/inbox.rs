//! `muster inbox`.

use std::process::ExitCode;

use muster_protocol::api::{Empty, InboxEntry, op};

use crate::context::Context;
use crate::output::{Output, Table, shortened};

pub fn run(output: Output, context: &Context) -> anyhow::Result<ExitCode> {
    output.call(context, op::InboxList(Empty {}), |reply| {
        if reply.entries.is_empty() {
            return "nothing needs you".to_owned();
        }
        let text = |text: &Option<String>| shortened(text.as_deref().unwrap_or("-"));
        let row = |it: &InboxEntry| {
            [
                it.pane_id.clone(),
                text(&it.repository),
                it.name.clone(),
                text(&it.task),
                it.word.clone(),
                it.text.clone(),
            ]
        };
        Table::new(
            ["PANE", "REPOSITORY", "NAME", "TASK", "NEEDS", "TEXT"],
            reply.entries.iter().map(row),
        )
        .to_string()
    })
}
