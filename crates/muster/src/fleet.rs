//! `muster board`, `muster timeline` and `muster usage`.

use std::process::ExitCode;

use jiff::{Span, Timestamp, Zoned, civil, tz::TimeZone};
use muster_protocol::api::*;

use crate::context::Context;
use crate::output::{Output, Table, shortened};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List every agent and waiting task, with its repository, task, state, verdict and cost
    Board(Output),
    /// List what happened: turns, blocks, answers, verdicts and landings
    Timeline {
        /// An agent's name, or the id of its pane [default: all]
        name: Option<String>,
        #[command(flatten)]
        period: Period,
    },
    /// Add up tokens, money, and the time spent working and waiting for you
    Usage {
        /// What a row stands for
        #[arg(long, value_enum, default_value = "agent")]
        by: UsageGrouping,
        #[command(flatten)]
        period: Period,
    },
}

#[derive(clap::Args)]
pub struct Period {
    /// From when: a span such as 90m or 2d, a time such as 18:00, or a date
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<u64>,
    #[command(flatten)]
    output: Output,
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    match command {
        Command::Board(output) => output.call(context, op::BoardList(Empty {}), board_table),
        Command::Timeline { name, period: Period { since, output } } => output.call(
            context,
            op::TimelineList(TimelineList { name, since_unix_ms: since }),
            timeline_table,
        ),
        Command::Usage { by, period: Period { since, output } } => {
            output.call(context, op::UsageList(UsageList { by, since_unix_ms: since }), |it| {
                usage_table(by, it)
            })
        }
    }
}

/// A time of day means the last time that the clock showed it.
fn moment(text: &str) -> Result<u64, String> {
    let now = Zoned::now();
    let at_time = |time| {
        let today = now.with().time(time).build()?;
        if today > now { today.yesterday() } else { Ok(today) }
    };
    let moment = (text.parse::<Span>().and_then(|it| now.checked_sub(it.abs())))
        .or_else(|_| text.parse::<Timestamp>().map(|it| it.to_zoned(TimeZone::UTC)))
        .or_else(|_| text.parse::<civil::DateTime>()?.to_zoned(TimeZone::system()))
        .or_else(|error| {
            if text.contains(':') { at_time(format!("{text:0>5}").parse()?) } else { Err(error) }
        });
    let moment = moment.map_err(
        |_| "write a span such as 90m, a time such as 18:00, or a date such as 2026-03-01",
    )?;
    Ok(moment.timestamp().as_millisecond().max(0) as u64)
}

fn clock(unix_ms: u64) -> String {
    let time = Timestamp::from_millisecond(unix_ms as i64).unwrap_or_default();
    time.to_zoned(TimeZone::system()).strftime("%m-%d %H:%M:%S").to_string()
}

fn board_table(reply: &BoardReply) -> String {
    if reply.rows.is_empty() {
        return "no agents and no tasks".to_owned();
    }
    let (heading, rows) = board_text(&reply.rows, Timestamp::now().as_millisecond() as u64);
    Table::of(heading, rows.into_iter().map(|row| row.iter().map(|it| shortened(it)).collect()))
        .to_string()
}

fn timeline_table(reply: &TimelineReply) -> String {
    if reply.entries.is_empty() {
        return "nothing has happened".to_owned();
    }
    let text = |text: &Option<String>| shortened(text.as_deref().unwrap_or_default());
    let row = |it: &TimelineEntry| {
        [
            clock(it.at_unix_ms),
            text(&it.repository),
            it.name.clone(),
            format!("{} {}", it.kind, it.detail),
            text(&it.task),
        ]
    };
    let table =
        Table::new(["TIME", "REPOSITORY", "NAME", "WHAT", "TASK"], reply.entries.iter().map(row));
    format!("{table}{}", reply.summary.line())
}

fn usage_table(by: UsageGrouping, reply: &UsageReply) -> String {
    if reply.rows.is_empty() {
        return "no agent has worked yet".to_owned();
    }
    let row = |it: &UsageRow| {
        let count = |count: Option<u64>| {
            count.map_or("unknown".to_owned(), |count| {
                amount(count) + if it.partial { "+" } else { "" }
            })
        };
        let limit = |limit: &PlanLimit| {
            let window =
                limit.window_minutes.map(|it| format!(" of {}", span(it.saturating_mul(60_000))));
            format!("{:.0}%{}", limit.used_percent, window.unwrap_or_default())
        };
        [
            shortened(&it.name),
            count(it.input_tokens),
            count(it.cached_tokens),
            count(it.output_tokens),
            it.cost_usd.map_or("-".to_owned(), |it| format!("${it:.2}")),
            span(it.working_ms),
            span(it.waiting_ms),
            it.now
                .as_ref()
                .and_then(Usage::context_percent)
                .map(|it| format!("{it}%"))
                .unwrap_or_default(),
            Vec::from_iter(it.now.iter().flat_map(|it| &it.plan_limits).map(limit)).join(", "),
        ]
    };
    let name = by.to_string().to_uppercase();
    let heading =
        [&name, "INPUT", "CACHED", "OUTPUT", "COST", "WORKING", "WAITING", "CONTEXT", "PLAN USED"];
    Table::new(heading, reply.rows.iter().map(row)).to_string()
}
