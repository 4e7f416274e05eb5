//! `muster inbox`.

use std::process::ExitCode;

use muster_protocol::api::{Empty, InboxEntry, op};

use crate::context::Context;
use crate::output::{Output, Table};

pub fn run(output: Output, context: &Context) -> anyhow::Result<ExitCode> {
    output.call(context, op::InboxList(Empty {}), |reply| {
        if reply.entries.is_empty() {
            return "nothing needs you".to_owned();
        }
        let row = |it: &InboxEntry| [it.pane_id.clone(), it.word.clone(), it.text.clone()];
        Table::new(["PANE", "NEEDS", "TEXT"], reply.entries.iter().map(row)).to_string()
    })
}
