//! Tasks, their dependencies, and the mirror of an agent's own to-do list.

use std::collections::HashSet;

use crate::{
    Error, GoalId, Ledger, Result, Task, TaskId, TaskStatus, goals,
    request::{TaskAdd, TaskDepend, TaskDone, TaskStop},
    store::Tx,
    text,
};

const MAX_TODOS: usize = 200;
const MAX_TODO_CHARS: usize = 300;

/// An item of an agent's own to-do list.
#[derive(Clone, Debug)]
pub struct Todo {
    /// The agent's id for it, or its text.
    pub key: String,
    /// Empty to keep the title that it has.
    pub title: String,
    /// `Todo`, `InProgress`, `Claimed` or `Skipped`.
    pub status: TaskStatus,
}

fn new_task(tx: &Tx, goal_id: GoalId, title: String) -> Result<Task> {
    Ok(Task {
        task_id: tx.next_id::<Task>()?,
        goal_id,
        title,
        status: TaskStatus::Todo,
        reason: None,
        after: Vec::new(),
        evidence: Vec::new(),
        todo_key: None,
    })
}

impl Ledger {
    pub fn tasks(&self, goal: Option<GoalId>) -> Result<Vec<Task>> {
        match self.goal_or_project(goal)? {
            Some(goal) => self.store.of_goal(Some(goal.goal_id)),
            None => self.store.all(),
        }
    }

    pub fn add_task(&self, params: &TaskAdd) -> Result<Task> {
        let title = text::required("task's title", &params.title)?;
        self.write(|tx| {
            let task = new_task(tx, self.unfinished_goal(params.goal_id)?.goal_id, title)?;
            tx.put("added", self.with_dependencies(task, &params.after)?)
        })
    }

    pub fn add_dependencies(&self, params: &TaskDepend) -> Result<Task> {
        self.write(|tx| {
            let task = self.unsettled(self.meant_task(Some(params.task_id))?)?;
            tx.put("updated", self.with_dependencies(task, &params.after)?)
        })
    }

    fn with_dependencies(&self, mut task: Task, after: &[TaskId]) -> Result<Task> {
        for &first in after {
            if self.store.get::<Task>(first)?.goal_id != task.goal_id {
                let message = format!("{first} is not a task of {}", task.goal_id);
                return Err(Error::new("invalid_params", message).remedy("muster task list"));
            }
            let (mut pending, mut seen) = (vec![first], HashSet::new());
            while let Some(id) = pending.pop() {
                if id == task.task_id {
                    let message = format!("{id} cannot come after {first}: that would be a cycle");
                    return Err(Error::new("dependency_cycle", message).remedy("muster task list"));
                }
                if seen.insert(id) {
                    pending.extend(self.store.get::<Task>(id)?.after);
                }
            }
            if !task.after.contains(&first) {
                task.after.push(first);
            }
        }
        Ok(task)
    }

    /// The task that is named; else the only one in progress, or the only unsettled one.
    fn meant_task(&self, id: Option<TaskId>) -> Result<Task> {
        if let Some(id) = id {
            let task: Task = self.store.get(id)?;
            return self.unfinished_goal(Some(task.goal_id)).map(|_| task);
        }
        let mut tasks = self.store.of_goal::<Task>(Some(self.unfinished_goal(None)?.goal_id))?;
        tasks.retain(|task| !task.status.is_settled());
        if tasks.iter().any(|task| task.status == TaskStatus::InProgress) {
            tasks.retain(|task| task.status == TaskStatus::InProgress);
        }
        let message =
            format!("{} could be meant; give the id of one", text::count(tasks.len(), "task"));
        let only = tasks.pop().filter(|_| tasks.is_empty());
        only.ok_or_else(|| Error::new("ambiguous_task", message).remedy("muster task list"))
    }

    fn unsettled(&self, task: Task) -> Result<Task> {
        if task.status == TaskStatus::Done {
            let message = format!("{} is already done", task.task_id);
            return Err(Error::new("task_done", message).remedy("muster task add \"what is left\""));
        }
        Ok(task)
    }

    fn require_dependencies(&self, task: &Task) -> Result<()> {
        let all = self.store.of_goal(Some(task.goal_id))?;
        let Some(first) = task.waits_for(&all) else { return Ok(()) };
        let (id, first, status) = (task.task_id, first.task_id, first.status);
        let message = format!("{id} comes after {first}, which is {status}");
        Err(Error::new("dependency_unmet", message)
            .remedy(format!("muster task done {first} --evidence E-…")))
    }

    pub fn start_task(&self, id: Option<TaskId>) -> Result<Task> {
        self.write(|tx| {
            let first_ready = || {
                let all = self.store.of_goal::<Task>(Some(self.unfinished_goal(None)?.goal_id))?;
                all.iter().find(|task| task.is_ready(&all)).cloned().ok_or_else(|| {
                    Error::new("no_task", "no task is ready to start").remedy("muster task list")
                })
            };
            let task =
                if id.is_some() { self.unsettled(self.meant_task(id)?)? } else { first_ready()? };
            self.require_dependencies(&task)?;
            tx.put("started", Task { status: TaskStatus::InProgress, reason: None, ..task })
        })
    }

    pub fn finish_task(&self, params: &TaskDone) -> Result<Task> {
        self.write(|tx| {
            let task = self.meant_task(params.task_id)?;
            self.require_dependencies(&task)?;
            if params.evidence.is_empty() {
                let id = task.task_id;
                let remedy =
                    format!("muster evidence run -- CMD; muster task done {id} --evidence E-…");
                let message = format!("{id} cannot be done without evidence");
                return Err(Error::new("evidence_required", message).remedy(remedy));
            }
            params.evidence.iter().try_for_each(|&id| self.citable(id).map(drop))?;
            let evidence = params.evidence.clone();
            tx.put("done", Task { status: TaskStatus::Done, reason: None, evidence, ..task })
        })
    }

    pub fn block_task(&self, params: &TaskStop) -> Result<Task> {
        self.stop_task(params, TaskStatus::Blocked)
    }

    pub fn skip_task(&self, params: &TaskStop) -> Result<Task> {
        self.stop_task(params, TaskStatus::Skipped)
    }

    fn stop_task(&self, params: &TaskStop, status: TaskStatus) -> Result<Task> {
        let reason = goals::reason(&params.reason)?;
        self.write(|tx| {
            let task = self.unsettled(self.meant_task(params.task_id)?)?;
            tx.put(status, Task { status, reason, ..task })
        })
    }

    /// Mirrors an agent's whole to-do list: what it has dropped unfinished is skipped.
    pub fn replace_todos(&self, goal: GoalId, todos: &[Todo]) -> Result<()> {
        let is_dropped = |task: &Task| {
            let key = task.todo_key.clone().filter(|_| !task.status.is_settled())?;
            let dropped = todos.iter().all(|todo| text::one_line(&todo.key, MAX_TODO_CHARS) != key);
            dropped.then_some(Todo { key, title: String::new(), status: TaskStatus::Skipped })
        };
        let tasks = self.store.of_goal::<Task>(Some(goal))?;
        let all: Vec<_> =
            todos.iter().cloned().chain(tasks.iter().filter_map(is_dropped)).collect();
        self.update_todos(goal, &all)
    }

    /// Adds or updates some items of an agent's to-do list.
    pub fn update_todos(&self, goal: GoalId, todos: &[Todo]) -> Result<()> {
        self.write(|tx| {
            self.unfinished_goal(Some(goal))?;
            let tasks = self.store.of_goal::<Task>(Some(goal))?;
            let mut seen = HashSet::new();
            for todo in todos.iter().take(MAX_TODOS).filter(|todo| seen.insert(&todo.key)) {
                let todo_key = Some(text::one_line(&todo.key, MAX_TODO_CHARS));
                let title = text::one_line(&todo.title, MAX_TODO_CHARS);
                // An agent's word is never evidence.
                let status =
                    if todo.status == TaskStatus::Done { TaskStatus::Claimed } else { todo.status };
                match tasks.iter().find(|task| task.todo_key == todo_key) {
                    Some(task) if task.status == TaskStatus::Done && status.is_settled() => {}
                    Some(task) => {
                        let title = if title.is_empty() { task.title.clone() } else { title };
                        let updated = Task { title, status, ..task.clone() };
                        if updated != *task {
                            tx.put("updated", updated)?;
                        }
                    }
                    None if title.is_empty() => {}
                    None => drop(
                        tx.put("added", Task { status, todo_key, ..new_task(tx, goal, title)? })?,
                    ),
                }
            }
            Ok(())
        })
    }
}
