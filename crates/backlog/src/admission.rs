//! From a request to tasks: their names, their agents and what they wait for.

use std::collections::{BTreeMap, BTreeSet};

use muster_protocol::api::{ApiError, AssignmentCreate, NewTask};

use crate::naming::{agent_name, name_for};
use crate::{Backlog, Limit, Stage, Task};

pub const MAX_OPEN_TASKS: usize = 1000;
pub const MAX_ATTEMPTS: usize = 16;
pub const MAX_TEXT_BYTES: usize = 64 << 10;

/// What a request is judged against.
pub struct Setting<'a> {
    /// What its tasks share: the repository, the key, the starter and the time.
    pub common: Task,
    /// The repository's, a remote's too.
    pub branches: &'a BTreeSet<String>,
    /// Those of the request's `after` that have landed.
    pub landed: &'a BTreeSet<String>,
    pub is_agent_name: &'a dyn Fn(&str) -> bool,
    /// The start of a text, less its secrets.
    pub title_of: &'a dyn Fn(&str) -> String,
}

impl Backlog {
    /// Adds all of a request's tasks, or none. Its `agents` are known ones, and at least one.
    pub fn admit(&mut self, request: &AssignmentCreate, setting: &Setting) -> Result<(), ApiError> {
        let attempts = request.attempts.unwrap_or(request.agents.len());
        if !(request.agents.len().max(1)..=MAX_ATTEMPTS).contains(&attempts) {
            return refuse(format!(
                "a task takes 1 to {MAX_ATTEMPTS} attempts, and one for each agent"
            ));
        }
        let open =
            self.tasks.iter().filter(|it| !it.is_over() && it.stage != Stage::Started).count();
        if request.tasks.is_empty() || open + request.tasks.len() * attempts > MAX_OPEN_TASKS {
            return refuse(format!("give at least one task; at most {MAX_OPEN_TASKS} can wait"));
        }
        if request.max_running == Some(0) {
            return refuse("max_running must be 1 or more".into());
        }
        let mut namer = Namer { backlog: self, setting, given: BTreeSet::new() };
        // Chosen names come first, so that no made-up one takes their place.
        let mut stems = Vec::new();
        for new in &request.tasks {
            stems.push(new.name.as_ref().map(|name| namer.chosen(name, attempts)).transpose()?);
        }
        let mut tasks = Vec::new();
        for (new @ NewTask { text, after, .. }, stem) in request.tasks.iter().zip(stems) {
            if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
                return refuse(format!(
                    "a task needs a text, of at most {} KiB",
                    MAX_TEXT_BYTES >> 10
                ));
            }
            let title = (setting.title_of)(text);
            let first_line = (setting.title_of)(text.trim().lines().next().unwrap_or_default());
            let stem = stem.unwrap_or_else(|| namer.made_up(&name_for(&first_line), attempts));
            let agents = new.agent.as_ref().map_or(&request.agents[..], std::slice::from_ref);
            let limit = match request.max_running {
                Some(most) => Limit::Own(most),
                None if request.queue || !after.is_empty() => Limit::Setting,
                None => Limit::None,
            };
            tasks.extend(branches_of(&stem, attempts).zip(agents.iter().cycle()).map(
                |(branch, agent)| Task {
                    name: agent_name(&branch),
                    branch,
                    title: title.clone(),
                    text: Some(text.clone()),
                    agent: agent.clone(),
                    args: request.args.clone(),
                    base: request.base.clone(),
                    after: after.clone(),
                    race: (attempts > 1).then(|| stem.clone()),
                    limit,
                    ..setting.common.clone()
                },
            ));
        }
        for at in 0..tasks.len() {
            let resolved = tasks[at].after.iter().map(|name| self.awaited(name, &tasks, setting));
            tasks[at].after = resolved.filter_map(Result::transpose).collect::<Result<_, _>>()?;
        }
        refuse_cycles(&tasks)?;
        self.extend(tasks);
        Ok(())
    }

    /// The branch or race that a name in `after` means, unless that has landed.
    fn awaited(
        &self,
        name: &str,
        new: &[Task],
        setting: &Setting,
    ) -> Result<Option<String>, ApiError> {
        let is_meant =
            |it: &&Task| it.repository == setting.common.repository && it.is_called(name);
        let mut meant = Vec::from_iter(new.iter().filter(is_meant));
        if meant.is_empty() {
            meant.extend(
                self.tasks.iter().filter(is_meant).filter(|it| it.stage != Stage::Cancelled),
            );
        }
        match meant.first() {
            _ if meant.iter().any(|it| it.stage == Stage::Landed) => Ok(None),
            Some(task) if task.name == name => Ok(Some(task.branch.clone())),
            Some(_) => Ok(Some(name.to_owned())),
            None if setting.landed.contains(name) => Ok(None),
            None if setting.branches.contains(name) => Ok(Some(name.to_owned())),
            None => Err(api_error!(
                "not_found",
                "no task or branch of this repository is called {name:?}"
            )),
        }
    }
}

fn refuse<T>(message: String) -> Result<T, ApiError> {
    Err(ApiError::invalid_request(message))
}

fn branches_of(stem: &str, attempts: usize) -> impl Iterator<Item = String> {
    (1..=attempts)
        .map(move |number| if attempts == 1 { stem.to_owned() } else { format!("{stem}-{number}") })
}

struct Namer<'a> {
    backlog: &'a Backlog,
    setting: &'a Setting<'a>,
    given: BTreeSet<String>,
}

impl Namer<'_> {
    fn is_taken(&self, branch: &str) -> bool {
        let (name, branches) = (agent_name(branch), self.setting.branches);
        // git cannot have both `fix` and `fix/login`.
        let is_nested = |other: &String| {
            [(branch, other.as_str()), (other, branch)]
                .iter()
                .any(|(a, b)| a.strip_prefix(b).is_some_and(|rest| rest.starts_with('/')))
        };
        self.given.contains(&name)
            || branches.iter().any(|it| it.eq_ignore_ascii_case(branch) || is_nested(it))
            || (self.setting.is_agent_name)(&name)
            || self
                .backlog
                .tasks
                .iter()
                .any(|it| it.is_called(&name) && !it.is_over() && it.stage != Stage::Started)
    }

    /// Takes the stem and its attempts' names, unless one of them is in use.
    fn take(&mut self, stem: &str, attempts: usize) -> Result<(), String> {
        let all = Vec::from_iter(branches_of(stem, attempts).chain([stem.to_owned()]));
        let names = BTreeSet::from_iter(all.iter().map(|it| agent_name(it)));
        if let Some(taken) = all
            .iter()
            .find(|it| self.is_taken(it))
            .or(all.first().filter(|_| names.len() < attempts))
        {
            return Err(taken.clone());
        }
        self.given.extend(names);
        Ok(())
    }

    fn chosen(&mut self, stem: &str, attempts: usize) -> Result<String, ApiError> {
        let taken = |name| {
            api_error!("name_taken", "a branch, an agent or a task is called {name} already")
        };
        self.take(stem, attempts).map(|()| stem.to_owned()).map_err(taken)
    }

    fn made_up(&mut self, stem: &str, attempts: usize) -> String {
        let mut numbered =
            [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
        numbered.find(|it| self.take(it, attempts).is_ok()).unwrap_or_default()
    }
}

/// Older tasks cannot wait for new ones, so a cycle lies among the new.
fn refuse_cycles(tasks: &[Task]) -> Result<(), ApiError> {
    let mut left: BTreeMap<_, _> = tasks.iter().map(|it| (it.branch.as_str(), it)).collect();
    loop {
        let pending =
            BTreeSet::from_iter(left.values().flat_map(|it| it.race.iter().chain([&it.branch])));
        let before = left.len();
        left.retain(|_, task| task.after.iter().any(|name| pending.contains(name)));
        if left.is_empty() {
            return Ok(());
        }
        if left.len() == before {
            let names = Vec::from_iter(left.into_keys().take(10)).join(", ");
            refuse!("cycle", "these tasks wait for each other in a cycle: {names}");
        }
    }
}
