//! The timeline of what happened to each agent, and what their work has cost.

use super::*;

operations! {
    /// List what happened, the oldest first.
    "timeline.list" TimelineList(TimelineList) -> TimelineReply, Reads, |_| Nothing;
    /// Sum up what happened while nobody looked.
    "timeline.away" TimelineAway(TimelineAway) -> AwayReply, Reads, |_| Nothing;
    /// Give each agent's last hours as a row of marks.
    "timeline.strips" TimelineStrips(TimelineStrips) -> StripsReply, Reads, |_| Nothing;
    /// Add up tokens, money and time.
    "usage.list" UsageList(UsageList) -> UsageReply, Reads, |_| Nothing;
}

replies! {
    "timeline" TimelineReply { entries: Vec<TimelineEntry>, summary: Summary }
    "away" AwayReply { summary: Summary }
    "strips" StripsReply {
        /// By pane: `w` for working, `b` for blocked, `f` for a failure, `v` for verified or
        /// landed, `.` for idle, and a blank before its first entry.
        strips: TextMap,
    }
    "usage" UsageReply { rows: Vec<UsageRow> }
}

records! {
    #[derive(Default)]
    struct TimelineList {
        /// An agent's name, or a pane's id.
        name?: Option<String>,
        since_unix_ms?: Option<u64>,
    }

    struct TimelineAway {
        /// For how long. The default is since the last client detached.
        away_ms?: Option<u64>,
    }

    struct TimelineStrips { span_ms: u64, cells: usize }

    struct TimelineEntry {
        at_unix_ms: u64,
        kind: Happening,
        name: String,
        pane_id?: Option<String>,
        repository?: Option<String>,
        task?: Option<String>,
        /// The reason, the verdict or the landing's state. Never words from the agent's screen.
        detail?: String,
    }

    /// Each agent counts once, by how it stood last.
    #[derive(Copy, Default)]
    struct Summary {
        finished: usize,
        failed: usize,
        landed: usize,
        /// Those that need a person now, other than for a failure.
        waiting: usize,
        longest_wait_ms: u64,
    }

    #[derive(Default)]
    struct UsageList { by?: UsageGrouping, since_unix_ms?: Option<u64> }

    struct UsageRow {
        /// The agent, the task, the repository or the day.
        name: String,
        /// Null where no record could be matched and read, like the next three.
        input_tokens: Option<u64>,
        cached_tokens: Option<u64>,
        output_tokens: Option<u64>,
        cost_usd: Option<f64>,
        /// The tokens of some turns are unknown, so the true figures are higher.
        partial?: bool,
        working_ms: u64,
        /// For a person.
        waiting_ms: u64,
        /// For an agent that is there now: how its conversation stands.
        now?: Option<Usage>,
    }

    /// What an agent's own records say of its conversation.
    #[derive(Default)]
    struct Usage {
        /// With those from a cache.
        input_tokens: u64,
        cached_tokens: u64,
        output_tokens: u64,
        cost_usd?: Option<f64>,
        /// The input of the last request.
        context_tokens?: Option<u64>,
        context_window?: Option<u64>,
        plan_limits?: Vec<PlanLimit>,
    }

    struct PlanLimit { used_percent: f64, window_minutes?: Option<u64>, resets_at_unix_ms?: Option<u64> }
}

words! {
    enum Happening { Began, Finished, Blocked, Answered, Failed, Verdict, Landing, Paused, Stalled, Slept, Woke }

    #[derive(Default, clap::ValueEnum)]
    enum UsageGrouping { #[default] Agent, Task, Repository, Day }
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn context_percent(&self) -> Option<u64> {
        self.context_tokens?.saturating_mul(100).checked_div(self.context_window?)
    }
}

impl Summary {
    /// Such as `6 finished, 2 failed, 3 waited 40 min`. Empty if nothing happened.
    pub fn line(&self) -> String {
        let waited = format!("waited {}", span(self.longest_wait_ms));
        let counts = [
            (self.finished, "finished"),
            (self.failed, "failed"),
            (self.landed, "landed"),
            (self.waiting, &waited),
        ];
        Vec::from_iter(
            counts.iter().filter(|it| it.0 > 0).map(|(count, word)| format!("{count} {word}")),
        )
        .join(", ")
    }
}

/// Such as `40 min` or `3 h 5 min`.
pub fn span(ms: u64) -> String {
    match ms / 1000 {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min", seconds / 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Such as `950`, `12.3k` or `1.2M`.
pub fn amount(count: u64) -> String {
    let units = [(1e9, 'G'), (1e6, 'M'), (1e3, 'k')];
    let unit = units.into_iter().find(|unit| count as f64 >= unit.0);
    unit.map_or(count.to_string(), |(size, letter)| format!("{:.1}{letter}", count as f64 / size))
}
