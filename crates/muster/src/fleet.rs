//! `muster inbox`, `board`, `timeline` and `usage`.

use jiff::{Span, Timestamp, Zoned, civil, tz::TimeZone};
use muster_protocol::api::*;

use crate::output::{columns, shortened, table};

commands! {
    enum Command(cx) {
        /// List all that waits for you in this session, the most pressing first
        Inbox => cx.call(op::InboxList(Empty {}), inbox_table),
        /// List every agent and waiting task, with its repository, task, state, verdict and cost
        Board => cx.call(op::BoardList(Empty {}), board_table),
        /// List what happened: turns, blocks, answers, verdicts and landings
        Timeline {
            /// An agent's name, or the id of its pane [default: all]
            name: Option<String>,
            #[command(flatten)] period: Period,
        } => cx.call(op::TimelineList(TimelineList { name, since_unix_ms: period.since }), timeline_table),
        /// Add up tokens, money, and the time spent working and waiting for you
        Usage {
            /// What a row stands for
            #[arg(long, value_enum, default_value_t)]
            by: UsageGrouping,
            #[command(flatten)] period: Period,
        } => cx.call(op::UsageList(UsageList { by, since_unix_ms: period.since }), |it| usage_table(by, it)),
    }
}

#[derive(clap::Args)]
pub struct Period {
    /// From when: a span such as 90m or 2d, a time such as 18:00, or a date
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<u64>,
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

fn text(text: &Option<String>) -> String {
    shortened(text.as_deref().unwrap_or("-"))
}

fn inbox_table(reply: &InboxReply) -> String {
    let row = |it: InboxEntry| {
        [it.pane_id, text(&it.repository), it.name, text(&it.task), it.word, it.text]
    };
    let heading = ["PANE", "REPOSITORY", "NAME", "TASK", "NEEDS", "TEXT"];
    table("nothing needs you", heading, reply.entries.iter().cloned().map(row))
}

fn board_table(reply: &BoardReply) -> String {
    let (heading, rows) = board_text(&reply.rows, muster_os::now_unix_ms());
    let rows = rows.into_iter().map(|row| row.iter().map(|it| shortened(it)).collect());
    columns("no agents and no tasks", heading, rows)
}

fn timeline_table(reply: &TimelineReply) -> String {
    let row = |it: &TimelineEntry| {
        let what = format!("{} {}", it.kind, it.detail);
        [clock(it.at_unix_ms), text(&it.repository), it.name.clone(), what, text(&it.task)]
    };
    let heading = ["TIME", "REPOSITORY", "NAME", "WHAT", "TASK"];
    table("nothing has happened", heading, reply.entries.iter().map(row)) + &reply.summary.line()
}

fn usage_table(by: UsageGrouping, reply: &UsageReply) -> String {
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
    table("no agent has worked yet", heading, reply.rows.iter().map(row))
}
