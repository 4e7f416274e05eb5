//! The tasks of a session, and which of them may start. These shapes are stored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Beyond this many, the oldest that are over are forgotten.
const MAX_PAST_TASKS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Backlog {
    /// In the order in which they start.
    pub tasks: Vec<Task>,
    /// The kind of agent that was started last.
    pub last_agent: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// Its agent's. No other task has it.
    pub name: String,
    pub branch: String,
    /// Its start, less its secrets.
    pub title: String,
    /// Kept until its agent has it.
    pub text: Option<String>,
    /// The git folder that the repository's worktrees share, and the repository's name.
    pub repository: PathBuf,
    pub repository_name: String,
    pub agent: String,
    pub args: Vec<String>,
    pub base: Option<String>,
    /// The branches, or races, that have yet to land.
    pub after: Vec<String>,
    pub race: Option<String>,
    /// Of the request that made it.
    pub key: String,
    pub limit: Limit,
    /// Who asked for it, in the server's own form.
    pub starter: Value,
    pub stage: Stage,
    pub since_unix_ms: u64,
    /// Its worktree, and the commit at which that began.
    pub worktree: Option<(PathBuf, String)>,
    /// Its pane's terminal.
    pub pane: Option<u64>,
}

/// How many may be working when a task starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    #[default]
    None,
    /// The user's setting, for all tasks.
    Setting,
    /// Of those that were asked for together.
    Own(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Waiting,
    Starting,
    Started,
    /// What was made for it is gone again.
    Failed(String),
    Landed,
    Cancelled,
}

/// How things stand outside the backlog.
pub struct Room<'a> {
    /// 0 means no limit.
    pub max_running: usize,
    /// Whether the agent of a task that has started is at work.
    pub is_working: &'a dyn Fn(&Task) -> bool,
    /// Whether nobody is going to land such a task, since it was discarded or its pane is gone.
    pub is_abandoned: &'a dyn Fn(&Task) -> bool,
    /// Whether such a task goes no further until a person acts.
    pub is_held_up: &'a dyn Fn(&Task) -> bool,
    /// Why no task may start now with its agent.
    pub obstacle: &'a dyn Fn(&Task) -> Option<String>,
}

/// Why a task waits.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub detail: String,
    /// Only a person can end it.
    pub is_stuck: bool,
}

impl Task {
    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Landed | Stage::Cancelled)
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.branch == name || self.race.as_deref() == Some(name)
    }

    pub fn enter(&mut self, stage: Stage, now_unix_ms: u64) {
        if matches!(stage, Stage::Started | Stage::Landed | Stage::Cancelled) {
            (self.text, self.args) = (None, Vec::new());
        }
        (self.stage, self.since_unix_ms) = (stage, now_unix_ms);
    }
}

impl Backlog {
    pub fn get(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|it| it.name == name)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Task> {
        self.tasks.iter_mut().find(|it| it.name == name)
    }

    pub(crate) fn extend(&mut self, new: Vec<Task>) {
        self.tasks.retain(|old| new.iter().all(|it| it.name != old.name));
        let mut surplus =
            self.tasks.iter().filter(|it| it.is_over()).count().saturating_sub(MAX_PAST_TASKS);
        self.tasks.retain(|it| {
            !it.is_over() || surplus.checked_sub(1).map(|left| surplus = left).is_none()
        });
        self.tasks.extend(new);
    }

    /// Each waiting task by its name, with what holds it. Those with no hold start, in this order.
    pub fn plan(&self, room: &Room) -> Vec<(&str, Option<Hold>)> {
        let is_working = |it: &&Task| {
            it.stage == Stage::Starting || it.stage == Stage::Started && (room.is_working)(it)
        };
        let mut working = BTreeMap::<&str, usize>::new();
        self.tasks
            .iter()
            .filter(is_working)
            .for_each(|it| *working.entry(&it.key).or_default() += 1);
        let (mut plan, mut stuck) = (Vec::new(), self.stuck_holds(room));
        for task in self.tasks.iter().filter(|it| it.stage == Stage::Waiting) {
            let is_full = match task.limit {
                Limit::None => false,
                Limit::Setting => {
                    room.max_running > 0 && working.values().sum::<usize>() >= room.max_running
                }
                Limit::Own(most) => {
                    working.get(task.key.as_str()).is_some_and(|count| *count >= most)
                }
            };
            let passing = |detail| Hold { detail, is_stuck: false };
            let awaited = (!task.after.is_empty())
                .then(|| passing(format!("it waits for {} to land", task.after.join(", "))));
            let hold = (stuck.remove(task.name.as_str()).or(awaited))
                .or_else(|| (room.obstacle)(task).map(passing))
                .or_else(|| {
                    is_full.then(|| passing("it waits for one of those at work to finish".into()))
                });
            *working.entry(&task.key).or_default() += usize::from(hold.is_none());
            plan.push((task.name.as_str(), hold));
        }
        plan
    }

    /// The tasks that wait, directly or not, for one that will not land by itself.
    fn stuck_holds(&self, room: &Room) -> BTreeMap<&str, Hold> {
        let is_lost = |it: &Task| {
            it.stage == Stage::Cancelled || it.stage == Stage::Started && (room.is_abandoned)(it)
        };
        let mut stuck = BTreeMap::new();
        loop {
            let is_held_up = |it: &Task| match it.stage {
                Stage::Failed(_) => true,
                Stage::Started => (room.is_held_up)(it),
                _ => stuck.contains_key(it.name.as_str()),
            };
            let obstacle = |task: &Task, name: &String| {
                let is_meant = |it: &&Task| it.repository == task.repository && it.is_called(name);
                let meant = Vec::from_iter(self.tasks.iter().filter(is_meant));
                let which =
                    if meant.iter().all(|it| is_lost(it)) { "was given up" } else { "needs you" };
                (!meant.is_empty() && meant.iter().all(|it| is_lost(it) || is_held_up(it))).then(
                    || Hold {
                        detail: format!("it waits for {name}, which {which}"),
                        is_stuck: true,
                    },
                )
            };
            let waiting =
                self.tasks.iter().filter(|it| it.stage == Stage::Waiting && !is_held_up(it));
            let found = Vec::from_iter(waiting.filter_map(|task| {
                Some((task.name.as_str(), task.after.iter().find_map(|name| obstacle(task, name))?))
            }));
            if found.is_empty() {
                return stuck;
            }
            stuck.extend(found);
        }
    }

    /// A race is over with its first landing, so attempts that have not begun are dropped.
    pub fn landed(&mut self, repository: &Path, branch: &str, now_unix_ms: u64) {
        let is_it = |it: &&mut Task| {
            it.repository == repository && it.branch == branch && it.stage == Stage::Started
        };
        let race = self.tasks.iter_mut().find(is_it).and_then(|task| {
            task.enter(Stage::Landed, now_unix_ms);
            task.race.clone()
        });
        for task in self.tasks.iter_mut().filter(|it| it.repository == repository) {
            task.after.retain(|it| it != branch && Some(it) != race.as_ref());
            if race.is_some()
                && task.race == race
                && matches!(task.stage, Stage::Waiting | Stage::Failed(_))
            {
                task.enter(Stage::Cancelled, now_unix_ms);
            }
        }
    }

    pub fn landing_undone(&mut self, repository: &Path, branch: &str, now_unix_ms: u64) {
        let is_it = |it: &&mut Task| it.repository == repository && it.branch == branch;
        let newest = self.tasks.iter_mut().rfind(is_it).filter(|it| it.stage == Stage::Landed);
        newest.into_iter().for_each(|it| it.enter(Stage::Started, now_unix_ms));
    }

    /// The attempt that has won this one's race.
    pub fn winner_over(&self, task: &Task) -> Option<&Task> {
        let mut rivals = self.tasks.iter().filter(|it| it.key == task.key && it.race == task.race);
        rivals
            .find(|it| it.stage == Stage::Landed)
            .filter(|_| task.race.is_some() && task.stage != Stage::Landed)
    }
}
