//! The board: one row for each agent and each waiting task.

use std::collections::HashMap;

use muster_session::{DiffSize, Route, Session, TerminalId};

use super::*;
use crate::wire::{Activity, PaneFacts};

operations! {
    /// List every agent and waiting task, with all that is known of each.
    "board.list" BoardList(Empty) -> BoardReply, Reads, |_| Nothing;
    /// Measure the memory and CPU of each pane, with its children.
    "board.loads" BoardLoads(Empty) -> LoadsReply, Reads, |_| Nothing;
}

replies! {
    "board" BoardReply { rows: Vec<BoardRow> }
    "loads" LoadsReply { loads: Vec<PaneLoad> }
}

records! {
    #[derive(Default)]
    struct BoardRow {
        name: String,
        /// Its name. Null outside git, like `branch`.
        repository: Option<String>,
        branch: Option<String>,
        /// `muster new`'s text, else the last prompt that asked for work, else the agent's title.
        task: Option<String>,
        state: RowState,
        verdict: Verdict,
        /// The state or the verdict that matters most, in the sidebar's word.
        word: String,
        doing?: String,
        needs_you: bool,
        since_unix_ms: u64,
        /// Null for a task that has not started.
        pane_id: Option<String>,
        agent: String,
        route?: Option<Route>,
        /// Its plan's tasks that are done, and all of them.
        plan?: Option<(u32, u32)>,
        size?: Option<DiffSize>,
        conflicts_with?: Vec<String>,
        landing?: Option<String>,
        /// What the attempts at one task share.
        race?: Option<String>,
        /// Null where the agent's records could not be matched and read.
        usage: Option<Usage>,
        load?: Option<PaneLoad>,
    }

    struct PaneLoad {
        pane_id: String,
        memory_bytes: u64,
        /// Of one core.
        cpu_percent: u64,
    }
}

/// What tells an agent from the others: the name that it, its pane, or its workspace was given.
pub fn agent_name<'a>(session: &'a Session, pane: TerminalId, facts: &'a PaneFacts) -> &'a str {
    let (placed, agent) = (session.pane(pane), facts.agent.as_ref());
    let of_workspace = || {
        let workspace = session.workspace(placed?.tab.workspace)?;
        let checkout = facts.checkout.as_ref().filter(|it| it.repository != workspace.label);
        checkout.and(workspace.panes().nth(1).is_none().then_some(workspace.label.as_str()))
    };
    (agent.and_then(|it| it.name.as_deref()))
        .or(placed.and_then(|it| it.label.as_deref()))
        .or(facts.display_agent.as_deref())
        .or_else(of_workspace)
        .or(agent.map(|it| it.kind.as_str()))
        .unwrap_or("shell")
}

impl PaneFacts {
    /// Its task, or where no prompt is known, the title that its agent has given itself.
    pub fn task_or_title(&self) -> Option<&str> {
        let kind = self.agent.as_ref().map(|it| it.kind.to_lowercase())?;
        let title = self
            .title
            .as_ref()
            .or(self.terminal_title.as_ref().filter(|it| !it.to_lowercase().starts_with(&kind)));
        self.task.as_ref().or(title).map(String::as_str)
    }

    /// One word on how it stands, for an agent that does not need a person.
    pub fn word(&self) -> &str {
        let ruling =
            self.work.as_ref().map(|it| &it.ruling).filter(|it| it.verdict != Verdict::Unchecked);
        let is_discarded = self.work.iter().flat_map(|it| &it.review).any(|it| it.discarded);
        let status = self.status();
        match (&self.landing, ruling) {
            _ if status == Status::Working && self.activity == Some(Activity::Retrying) => {
                "retrying"
            }
            _ if self.agent.iter().any(|it| it.pause.is_some()) => "limited",
            (Some(landing), _) if status != Status::Working => landing.label(),
            _ if is_discarded && status != Status::Working => "discarded",
            (_, Some(ruling)) if matches!(status, Status::Idle | Status::Done) => ruling.label(),
            _ if self.is_asleep() => "asleep",
            _ if status == Status::Idle && self.awaits_review() => "to review",
            _ => self.state_labels.get(status.word()).map_or(status.word(), String::as_str),
        }
    }

    pub fn is_asleep(&self) -> bool {
        self.agent.as_ref().is_some_and(|it| it.asleep)
    }

    fn doing(&self) -> Option<String> {
        let ruling = self.work.as_ref().map(|it| &it.ruling);
        match (&self.activity, &self.landing) {
            (Some(Activity::Retrying), _) => Some("waiting to repeat a request".into()),
            (Some(Activity::Editing(file)), _) => Some(format!("editing {file}")),
            _ if self.status() == Status::Working => self.terminal_title.clone(),
            (_, Some(landing)) => Some(landing.detail.clone()),
            _ if ruling.is_some_and(|it| it.verdict == Verdict::Checking) => {
                Some("its checks run".into())
            }
            _ => self.attention.as_ref().map(|it| it.text.clone()),
        }
    }
}

/// The rows in the session's order, each with the pane that it is in or is carried by.
pub fn board<'a>(
    session: &Session,
    facts_of: impl Fn(TerminalId) -> Option<&'a PaneFacts>,
) -> Vec<(TerminalId, BoardRow)> {
    let mut needs = HashMap::new();
    for (pane, entry) in
        inbox(session, &facts_of).into_iter().filter(|(_, it)| it.is_about_its_pane())
    {
        let others =
            if let Need::Paused { pane_ids, .. } = &entry.need { &pane_ids[1..] } else { &[] };
        needs.extend(others.iter().filter_map(|id| Some((session.find_pane(id)?, entry.clone()))));
        needs.entry(pane).or_insert(entry);
    }
    let mut rows = Vec::new();
    for (pane, facts) in session.panes().filter_map(|pane| Some((pane, facts_of(pane)?))) {
        let (work, need) = (facts.work.as_ref(), needs.get(&pane));
        if let Some(agent) = &facts.agent {
            let row = BoardRow {
                name: agent_name(session, pane, facts).to_owned(),
                repository: facts.checkout.as_ref().map(|it| it.repository.clone()),
                branch: facts.checkout.as_ref().and_then(|it| it.branch.clone()),
                task: facts.task_or_title().map(String::from),
                state: if agent.asleep { RowState::Asleep } else { RowState::Agent(agent.status) },
                verdict: work.map(|it| it.ruling.verdict).unwrap_or_default(),
                word: need.map_or(facts.word(), |it| &it.word).to_owned(),
                doing: need.map(|it| it.text.clone()).or_else(|| facts.doing()).unwrap_or_default(),
                needs_you: need.is_some(),
                since_unix_ms: need.map_or(agent.since_unix_ms, |it| it.since_unix_ms),
                pane_id: session.pane(pane).map(|it| it.id.to_string()),
                agent: agent.kind.clone(),
                route: work.map(|it| it.route).filter(|it| *it != Route::Noop),
                plan: work.map(|it| (it.tasks_done, it.tasks_total)).filter(|it| it.1 > 0),
                size: work.and_then(Work::size),
                conflicts_with: work.map(|it| it.conflicts_with.clone()).unwrap_or_default(),
                landing: facts.landing.as_ref().map(|it| it.label().to_owned()),
                race: facts.attempt.as_ref().map(|it| it.race.clone()),
                usage: facts.usage.clone(),
                load: None,
            };
            rows.push((pane, row));
        }
        rows.extend(facts.backlog.iter().map(|task| (pane, task.row())));
    }
    rows
}

/// An agent's status, or `asleep`; a task's `waiting`, `starting` or `failed`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RowState {
    #[default]
    Asleep,
    #[serde(untagged)]
    #[strum(transparent)]
    Agent(Status),
    #[serde(untagged)]
    #[strum(transparent)]
    Task(AssignmentState),
}

impl Assignment {
    fn row(&self) -> BoardRow {
        BoardRow {
            name: self.name.clone(),
            repository: Some(self.repository.clone()),
            branch: Some(self.branch.clone()),
            task: Some(self.task.clone()),
            state: RowState::Task(self.state),
            word: self.state.to_string(),
            doing: self.detail.lines().next().unwrap_or_default().to_owned(),
            needs_you: self.stuck,
            since_unix_ms: self.since_unix_ms,
            agent: self.agent.clone(),
            race: self.race.clone(),
            ..BoardRow::default()
        }
    }
}

/// The board's columns, in their order. The age is left to whoever has a clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Column {
    Repository,
    Name,
    State,
    Age,
    Verdict,
    Conflicts,
    Task,
    Doing,
    Branch,
    Plan,
    Diff,
    Landing,
    Tokens,
    Cost,
    Memory,
    Cpu,
}

impl BoardRow {
    pub fn cell(&self, column: Column, now_unix_ms: u64) -> String {
        let text = |text: &Option<String>| text.clone().unwrap_or_default();
        let says_more = self.needs_you && self.word != self.verdict.word()
            || ["retrying", "limited"].contains(&&*self.word);
        match column {
            Column::Repository => text(&self.repository),
            Column::Name => self.name.clone(),
            Column::State => {
                if says_more {
                    self.word.clone()
                } else {
                    self.state.to_string()
                }
            }
            Column::Age => span(now_unix_ms.saturating_sub(self.since_unix_ms)),
            Column::Verdict if self.verdict == Verdict::Unchecked => String::new(),
            Column::Verdict => self.verdict.word().replace('_', " "),
            Column::Task => text(&self.task),
            Column::Doing => self.doing.clone(),
            Column::Branch => text(&self.branch),
            Column::Plan => {
                self.route.map(|it| it.to_string()).unwrap_or_default()
                    + &self.plan.map(|(done, all)| format!(" {done}/{all}")).unwrap_or_default()
            }
            Column::Diff => self.size.map(|it| it.to_string()).unwrap_or_default(),
            Column::Conflicts => self.conflicts_with.join(", "),
            Column::Landing => text(&self.landing),
            Column::Tokens if self.pane_id.is_none() => String::new(),
            Column::Tokens => self.usage.as_ref().map_or("?".to_owned(), |it| {
                amount(it.tokens())
                    + &it.context_percent().map(|share| format!(" {share}%")).unwrap_or_default()
            }),
            Column::Cost => {
                self.usage.iter().flat_map(|it| it.cost_usd).map(|it| format!("${it:.2}")).collect()
            }
            Column::Memory => {
                self.load.iter().map(|it| format!("{} MB", it.memory_bytes >> 20)).collect()
            }
            Column::Cpu => self.load.iter().map(|it| format!("{}%", it.cpu_percent)).collect(),
        }
    }
}

/// The rows as text, without the columns that are empty throughout: a heading, and then cells.
pub fn board_text(rows: &[BoardRow], now_unix_ms: u64) -> (Vec<String>, Vec<Vec<String>>) {
    let all = <Column as strum::VariantArray>::VARIANTS.iter().copied();
    let columns = Vec::from_iter(
        all.filter(|it| rows.iter().any(|row| !row.cell(*it, now_unix_ms).is_empty())),
    );
    let cells = |row: &BoardRow| columns.iter().map(|it| row.cell(*it, now_unix_ms)).collect();
    (columns.iter().map(Column::to_string).collect(), rows.iter().map(cells).collect())
}
