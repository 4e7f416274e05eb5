//! A host whose agents echo their prompt, unless it is one of a few commands.

use std::io;

use muster_workflow::journal::{Journal, Level};
use muster_workflow::*;
use serde_json::Value;

pub const META: &str = "export const meta = { name: 't', description: 'd' };\n";

#[derive(Default)]
pub struct Fake {
    pub prompts: Vec<String>,
    pub journal: Journal,
    pub most_at_once: usize,
    /// Which of the running tasks ends next, each time; then always the first.
    pub order: Vec<usize>,
    /// Stops the run once this many calls have ended.
    pub stop_after: Option<usize>,
    pub limits: Limits,
    pub running: Vec<Task>,
    pub finished: usize,
}

impl Fake {
    /// Runs a script's body, resuming from whatever this host has journalled.
    pub fn run(&mut self, body: &str) -> Ending {
        let script = Script::parse(Source::new("t.js", &format!("{META}{body}"))).unwrap();
        let (replay, limits) = (self.journal.replay(None), self.limits);
        self.prompts.clear();
        self.running.clear();
        run(Plan { script, args: None, replay, limits, services: false }, self)
    }

    pub fn notes(&self, wanted: Level) -> Vec<&str> {
        let entries = self.journal.entries.iter();
        entries
            .filter_map(|entry| match entry {
                Entry::Note { level, text } if *level == wanted => Some(text.as_str()),
                _ => None,
            })
            .collect()
    }
}

impl Host for Fake {
    fn start(&mut self, task: Task) {
        if let Call::Agent(call) = &task.call {
            self.prompts.push(call.prompt.clone());
        }
        self.running.push(task);
        self.most_at_once = self.most_at_once.max(self.running.len());
    }

    fn wait(&mut self) -> Wake {
        if self.stop_after.take_if(|after| *after == self.finished).is_some() {
            return Wake::Stop;
        }
        self.finished += 1;
        let task = self.running.remove(self.order.pop().unwrap_or(0) % self.running.len());
        let tokens = Tokens { input: 1, output: 10 };
        let answer = |text: &str| Outcome::Answer { text: text.to_owned(), tokens };
        let outcome = match &task.call {
            Call::Agent(call) => match call.prompt.as_str() {
                "fail" => Outcome::Failed { error: "HTTP 500".into(), tokens },
                retried if retried.starts_with("learn\n") => answer(r#"{"n": 1}"#),
                "learn" => answer(r#"{"n": "one"}"#),
                other => answer(other),
            },
            _ => Outcome::Value { value: Value::Null, volatile: false },
        };
        Wake::Finished(task.id, outcome)
    }

    fn record(&mut self, entry: Entry) -> io::Result<()> {
        self.journal.entries.push(entry);
        Ok(())
    }

    fn load(&mut self, reference: &Reference) -> Result<Source, String> {
        match reference {
            // The "path" is the child's body.
            Reference::Path { script_path } => {
                Ok(Source::new("child.js", &format!("{META}{script_path}")))
            }
            Reference::Name(name) => Err(format!("no workflow is named {name}")),
        }
    }

    fn role(&mut self, name: &str) -> Result<Role, String> {
        Role::built_in(name).ok_or("unknown agentType".into())
    }

    fn serve(&mut self, _: &str, _: Value) -> Result<Value, String> {
        unreachable!("no script here is given services")
    }
}
