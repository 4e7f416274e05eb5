//! `--dry-run`: the script really runs, but each call gets a placeholder and nothing is stored.

use std::collections::VecDeque;
use std::io;

use muster_workflow::progress::Progress;
use muster_workflow::{
    Call, Entry, Host, Outcome, Plan, Reference, Role, Source, Status, Task, Wake, schema,
};
use serde_json::{Value, json};

use crate::{Library, PendingRun, live};

struct Rehearsal<'a> {
    library: &'a Library,
    progress: Progress,
    tasks: VecDeque<Task>,
}

impl Host for Rehearsal<'_> {
    fn start(&mut self, task: Task) {
        self.tasks.push_back(task);
    }

    fn wait(&mut self) -> Wake {
        // Timers come last, so that no time limit in the script fires.
        let next = self.tasks.iter().position(|task| !matches!(task.call, Call::Timer { .. }));
        let Some(task) = self.tasks.remove(next.unwrap_or(0)) else { return Wake::Stop };
        let value = match task.call {
            Call::Agent(agent) => {
                agent.schema.as_ref().map_or(json!("placeholder"), schema::placeholder)
            }
            Call::Check(check) => {
                let worktree = json!({"path": "", "branch": "", "changed": true});
                let worktree = check.worktree.map(|_| worktree);
                json!({"ok": true, "exit_code": 0, "output": "", "evidence": [], "worktree": worktree})
            }
            Call::Approve { .. } => json!(true),
            Call::Timer { .. } => Value::Null,
        };
        Wake::Finished(task.id, Outcome::Value { value, volatile: false })
    }

    fn record(&mut self, entry: Entry) -> io::Result<()> {
        self.progress.apply(&entry);
        Ok(())
    }

    fn load(&mut self, reference: &Reference) -> Result<Source, String> {
        self.library.load(reference)
    }

    fn role(&mut self, name: &str) -> Result<Role, String> {
        self.library.role(name)
    }

    fn serve(&mut self, name: &str, _: Value) -> Result<Value, String> {
        Err(format!("a dry run has no service {name:?}"))
    }
}

impl PendingRun {
    pub fn rehearse(&self) -> anyhow::Result<Progress> {
        let PendingRun { run, library, script, args, .. } = self;
        let plan = Plan {
            script: script.clone(),
            args: args.clone(),
            replay: run.journal()?.replay(live::tree(library, run).as_deref()),
            limits: self.limits(),
            services: false,
        };
        let progress = Progress::new(&self.launch(None));
        let mut rehearsal = Rehearsal { library, progress, tasks: VecDeque::new() };
        let ending = muster_workflow::run(plan, &mut rehearsal);
        let mut progress = rehearsal.progress;
        // Once a placeholder is in play, a failure may be its fault and not the script's.
        let is_broken = ending.error.is_some() && progress.calls.is_empty();
        progress.end(if is_broken { Status::Failed } else { Status::DryRun });
        progress.error = ending.error;
        Ok(progress)
    }
}
