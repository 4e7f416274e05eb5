//! `muster events`.

use std::process::ExitCode;

use clap::builder::TypedValueParser;
use muster_protocol::api::*;
use serde_json::Value;

use crate::output::print_raw;
use crate::{Context, Outcome};

pub const EXAMPLES: &str = "\
Each line has a `seq`. To miss nothing after a break, pass the last one to --since;
an `events_gap` line stands for events that the server no longer has.

Examples:
  muster events
  muster events --type pane.agent_status_changed --pane w1:p2 --count 1
  muster events --type 'tab.*' --since 1200";

#[derive(clap::Args)]
pub struct Args {
    /// An event such as pane.exited, or a family such as 'pane.*'; may be repeated [default: all]
    #[arg(long = "type", value_name = "EVENT", value_delimiter = ',', value_parser = subscription())]
    types: Vec<Subscription>,
    /// Only the events of the pane with this id
    #[arg(long, value_name = "PANE_ID")]
    pane: Option<String>,
    /// Begin with the events after this number
    #[arg(long, value_name = "SEQ", alias = "since-seq")]
    since: Option<u64>,
    /// Exit after this many events
    #[arg(long, value_name = "N")]
    count: Option<usize>,
}

fn subscription() -> impl TypedValueParser<Value = Subscription> {
    clap::builder::StringValueParser::new()
        .try_map(|name| Subscription::try_from(SubscriptionFields { name, ..Default::default() }))
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let api = context.api()?;
    let pane = args.pane.map(|pane_id| api.call(op::PaneGet(PaneTarget { pane_id })));
    let pane_id = pane.transpose()?.map(|reply| Value::from(reply.pane.pane_id));
    let mut subscriptions = args.types;
    if subscriptions.is_empty() {
        subscriptions.push(Subscription::Lifecycle("*".to_owned()));
    }
    let mut request = EventsSubscribe { subscriptions, since_seq: args.since };
    let mut left = args.count.unwrap_or(usize::MAX);
    // After an upgrade or a crash, the next server goes on from the last event that was seen.
    while left > 0 {
        let (started, lines) = api.subscribe(request.clone())?;
        request.since_seq = request.since_seq.or(Some(started.seq));
        for line in lines.map_while(Result::ok) {
            let event: Value = serde_json::from_str(&line)?;
            request.since_seq = event["seq"].as_u64();
            if pane_id.as_ref().is_none_or(|pane_id| concerns(&event, pane_id)) {
                print_raw(line)?;
                left -= 1;
            }
            if left == 0 {
                break;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A gap may have held events of any pane.
fn concerns(event: &Value, pane_id: &Value) -> bool {
    let data = &event["data"];
    event["event"] == "events_gap"
        || [&data["pane_id"], &data["pane"]["pane_id"], &data["previous_pane_id"]]
            .contains(&pane_id)
}
