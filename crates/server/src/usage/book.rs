//! Tokens and time, added up by day, agent and task. These shapes are stored.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use muster_protocol::api::{Usage, UsageGrouping, UsageList, UsageRow};
use muster_session::TerminalId;
use muster_usage::Tally;
use serde::{Deserialize, Serialize};

use crate::Server;

/// Beyond this many, the oldest are forgotten.
const MAX_ACCOUNTS: usize = 5000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// Such as `2027-01-31`, in the server's time zone.
    day: String,
    pub agent: String,
    task: Option<String>,
    repository: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spending {
    pub tokens: Option<Tally>,
    pub has_unknown_turns: bool,
    pub working_ms: u64,
    pub waiting_ms: u64,
}

impl Spending {
    fn add(&mut self, more: Self) {
        self.tokens = self.tokens.into_iter().chain(more.tokens).reduce(Tally::plus);
        self.has_unknown_turns |= more.has_unknown_turns;
        self.working_ms += more.working_ms;
        self.waiting_ms += more.waiting_ms;
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Book(Vec<(Account, Spending)>);

fn day_of(unix_ms: u64) -> String {
    Timestamp::from_millisecond(unix_ms as i64)
        .unwrap_or_default()
        .to_zoned(TimeZone::system())
        .date()
        .to_string()
}

pub fn account(server: &Server, pane: TerminalId, at_unix_ms: u64) -> Option<Account> {
    let facts = &server.panes.get(&pane).filter(|_| server.session().pane(pane).is_some())?.facts;
    let name = facts.agent.as_ref()?.name.clone();
    Some(Account {
        day: day_of(at_unix_ms),
        // Many agents are only called `claude`.
        agent: name.unwrap_or_else(|| format!("{} {}", server.name_of(pane), server.pane_id(pane))),
        task: facts.task.clone(),
        repository: facts.checkout.as_ref().map(|it| it.repository.clone()),
    })
}

impl Book {
    pub fn add(&mut self, account: Account, spending: Spending) {
        match self.0.iter_mut().rfind(|it| it.0 == account) {
            Some((_, sum)) => sum.add(spending),
            None => self.0.push((account, spending)),
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_ACCOUNTS));
    }

    /// `present` has the conversations of the agents that are there now.
    pub fn rows(&self, request: &UsageList, present: &BTreeMap<String, Usage>) -> Vec<UsageRow> {
        let (first_day, mut sums) =
            (request.since_unix_ms.map(day_of), BTreeMap::<&str, Spending>::new());
        for (account, spending) in
            self.0.iter().filter(|it| first_day.as_ref().is_none_or(|day| it.0.day >= *day))
        {
            let name = match request.by {
                UsageGrouping::Agent => Some(&account.agent),
                UsageGrouping::Task => account.task.as_ref(),
                UsageGrouping::Repository => account.repository.as_ref(),
                UsageGrouping::Day => Some(&account.day),
            };
            sums.entry(name.map_or("(none)", String::as_str)).or_default().add(*spending);
        }
        let row = |(name, Spending { tokens, has_unknown_turns, working_ms, waiting_ms }): (
            &str,
            Spending,
        )| UsageRow {
            name: name.to_owned(),
            input_tokens: tokens.map(|it| it.input),
            cached_tokens: tokens.map(|it| it.cached),
            output_tokens: tokens.map(|it| it.output),
            cost_usd: tokens.and_then(Tally::cost_usd),
            partial: has_unknown_turns && tokens.is_some(),
            working_ms,
            waiting_ms,
            now: present.get(name).filter(|_| request.by == UsageGrouping::Agent).cloned(),
        };
        sums.into_iter().map(row).collect()
    }
}
