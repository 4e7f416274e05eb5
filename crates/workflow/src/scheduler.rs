//! Drives one launch: answers each call from the journal or through the host, within the limits.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use muster_text::shorten;
use serde_json::Value;

use crate::engine::{Engine, Message};
use crate::journal::{Heading, Level, Recorded};
use crate::schema::Schema;
use crate::{
    AgentCall, Call, CallId, Ending, Entry, Failure, Host, Key, Kind, Outcome, Reference, Replay,
    Script, Status, Task, Tokens, Wake,
};

const MAX_AGENTS: usize = 1000;
/// Requests of all kinds, refused ones too, so that a loop around a refusal ends.
const MAX_REQUESTS: u32 = 50_000;
/// Counted for each level apart, so that a chatty script cannot hide a drop.
const MAX_NOTES: usize = 10_000;
const MAX_NOTE_CHARS: usize = 2000;
const MAX_LABEL_CHARS: usize = 120;
/// An answer that fails its schema is asked for this many times in all.
const SCHEMA_ATTEMPTS: u32 = 3;
const MAX_QUOTED_ANSWER_CHARS: usize = 4000;

pub struct Plan {
    pub script: Script,
    pub args: Option<Value>,
    pub replay: Replay,
    pub limits: Limits,
    /// Whether the script gets `service()`; see [`Host::serve`].
    pub services: bool,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// Agents and checks that run at once.
    pub concurrency: usize,
    /// Output tokens, reused calls included, after which `agent()` throws.
    pub budget: Option<u64>,
    /// How long the script may compute before it waits for a call.
    pub script_time: Duration,
    pub memory_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let script_time = Duration::from_secs(10);
        Self { concurrency: 2, budget: None, script_time, memory_bytes: 256 << 20 }
    }
}

/// Runs a script to its end. The caller journals the launch and the ending, and ends the tasks
/// that are still running.
pub fn run(plan: Plan, host: &mut dyn Host) -> Ending {
    let engine = match Engine::new(&plan) {
        Ok(engine) => engine,
        Err(error) => return Ending::failed(Failure::new(format!("QuickJS: {error}"))),
    };
    let mut scheduler = Scheduler {
        engine,
        host,
        limits: plan.limits,
        replay: plan.replay,
        occurrences: HashMap::new(),
        schemas: HashMap::new(),
        reusable: BTreeMap::new(),
        queue: VecDeque::new(),
        running: HashMap::new(),
        busy_slots: 0,
        agents: 0,
        spent: 0,
        notes: [0; 4],
    };
    let started = scheduler.engine.start(&plan.script, plan.args.as_ref());
    started.and_then(|()| scheduler.drive()).unwrap_or_else(|failure| {
        scheduler.keep_last_words();
        Ending::failed(failure)
    })
}

struct Scheduler<'a> {
    engine: Engine,
    host: &'a mut dyn Host,
    limits: Limits,
    replay: Replay,
    /// How often each content has been asked for.
    occurrences: HashMap<String, u32>,
    schemas: HashMap<String, Rc<Schema>>,
    /// Calls that the journal answers, by the order of their answers.
    reusable: BTreeMap<usize, (Heading, Recorded)>,
    queue: VecDeque<Job>,
    running: HashMap<CallId, Job>,
    busy_slots: usize,
    agents: usize,
    spent: u64,
    notes: [usize; 4],
}

struct Job {
    heading: Heading,
    call: Call,
    schema: Option<Rc<Schema>>,
    attempts: u32,
    tokens: Tokens,
}

impl Job {
    fn needs_slot(&self) -> bool {
        matches!(self.heading.kind, Kind::Agent | Kind::Check)
    }
}

impl Scheduler<'_> {
    fn drive(&mut self) -> Result<Ending, Failure> {
        loop {
            let messages = self.engine.take_messages()?;
            if !messages.is_empty() {
                for message in messages {
                    if let Some(value) = self.handle(message)? {
                        return self.complete(value);
                    }
                }
            } else if let Some((_, (heading, recorded))) = self.reusable.pop_first() {
                let id = heading.call;
                self.record(Entry::Reused(heading))?;
                self.spend(recorded.tokens);
                self.engine.resolve(id, &recorded.value)?;
            } else if let Some(job) = self.next_with_a_slot() {
                self.begin(job)?;
            } else if self.running.is_empty() {
                return Err(Failure::new("the script awaits a promise that nothing will settle"));
            } else {
                match self.host.wait() {
                    Wake::Finished(id, outcome) => self.finish(id, outcome)?,
                    Wake::Stop => {
                        let value = Value::Null;
                        return Ok(Ending { status: Status::Stopped, value, error: None });
                    }
                }
            }
        }
    }

    /// Gives the script's value once it has returned.
    fn handle(&mut self, message: Message) -> Result<Option<Value>, Failure> {
        match message {
            Message::Call { id, .. } | Message::Load { id, .. } if id.0 > MAX_REQUESTS => {
                let text = format!("the script made more than {MAX_REQUESTS} calls");
                self.note(Level::Capped, &text)?;
                return Err(Failure::new(text));
            }
            Message::Call { id, call, label, phase } => self.admit(id, call, label, phase)?,
            Message::Load { id, reference } => self.load(id, &reference)?,
            Message::Service { id, name, input } => match self.host.serve(&name, input) {
                Ok(value) => self.engine.resolve(id, &value)?,
                Err(error) => self.engine.reject(id, &error)?,
            },
            Message::Phase { title } => {
                if self.has_room(Level::Log)? {
                    self.record(Entry::Phase { title: shorten(&title, MAX_LABEL_CHARS) })?;
                }
            }
            Message::Note { level, text } => self.note(level, &text)?,
            Message::Returned { value } => return Ok(Some(value)),
            Message::Failed { message, stack } => return Err(self.engine.locate(&message, &stack)),
        }
        Ok(None)
    }

    fn complete(&mut self, value: Value) -> Result<Ending, Failure> {
        let jobs = self.queue.iter().chain(self.running.values());
        let abandoned = jobs.filter(|job| job.heading.kind != Kind::Timer).count();
        if abandoned > 0 {
            let text =
                format!("{abandoned} call(s) were still unfinished when the script returned");
            self.note(Level::Dropped, &text)?;
        }
        Ok(Ending { status: Status::Completed, value, error: None })
    }

    /// Journals what a script logged just before a limit ended it.
    fn keep_last_words(&mut self) {
        for message in self.engine.take_messages().unwrap_or_default() {
            if let Message::Note { level, text } = message {
                let _ = self.note(level, &text);
            }
        }
    }

    fn load(&mut self, id: CallId, reference: &Reference) -> Result<(), Failure> {
        let source = self.host.load(reference);
        match source.and_then(|source| Script::parse(source).map_err(|error| error.to_string())) {
            Ok(script) => self.engine.resolve_script(id, &script),
            Err(error) => self.engine.reject(id, &error),
        }
    }

    fn admit(
        &mut self,
        id: CallId,
        mut call: Call,
        label: Option<String>,
        phase: Option<String>,
    ) -> Result<(), Failure> {
        let label = shorten(&label.unwrap_or_else(|| call.default_label()), MAX_LABEL_CHARS);
        let (mut schema, mut model) = (None, None);
        if let Call::Agent(agent) = &mut call {
            if self.agents == MAX_AGENTS {
                return self.cap(id, &format!("{label}: a run may call {MAX_AGENTS} agents"));
            }
            match self.prepare(agent) {
                Ok(compiled) => schema = compiled,
                Err(error) => return self.engine.reject(id, &error),
            }
            model.clone_from(&agent.model);
            self.agents += 1;
        }
        let digest = call.digest();
        let occurrence = self.occurrences.entry(digest.clone()).or_default();
        *occurrence += 1;
        let key = Key::new(&digest, *occurrence);
        let phase = phase.map(|title| shorten(&title, MAX_LABEL_CHARS));
        let heading = Heading { call: id, key, kind: call.kind(), label, phase, model };
        if let Some(recorded) = self.replay.take(&heading.key) {
            self.reusable.insert(recorded.order, (heading, recorded));
            return Ok(());
        }
        let job = Job { heading, call, schema, attempts: 0, tokens: Tokens::default() };
        if job.needs_slot() {
            self.queue.push_back(job);
            return Ok(());
        }
        self.begin(job)
    }

    /// Checks an agent call's options, and fills in its role.
    fn prepare(&mut self, agent: &mut AgentCall) -> Result<Option<Rc<Schema>>, String> {
        if let Some(other) = agent.isolation.as_ref().filter(|kind| *kind != "worktree") {
            return Err(format!("isolation must be 'worktree', not '{other}'"));
        }
        if let Some(name) = &agent.agent_type {
            let role = self.host.role(name)?;
            agent.model = agent.model.take().or_else(|| role.model.clone());
            agent.role = Some(role);
        }
        let Some(schema) = &agent.schema else { return Ok(None) };
        let text = schema.to_string();
        if !self.schemas.contains_key(&text) {
            self.schemas.insert(text.clone(), Rc::new(Schema::compile(schema)?));
        }
        Ok(self.schemas.get(&text).cloned())
    }

    fn next_with_a_slot(&mut self) -> Option<Job> {
        self.queue.pop_front_if(|_| self.busy_slots < self.limits.concurrency)
    }

    fn begin(&mut self, job: Job) -> Result<(), Failure> {
        let Heading { call, kind, label, .. } = &job.heading;
        if let (Kind::Agent, Some(reason)) = (kind, self.exhausted_budget()) {
            return self.cap(*call, &format!("{label}: {reason}"));
        }
        self.record(Entry::Started(job.heading.clone()))?;
        self.attempt(job, "");
        Ok(())
    }

    fn attempt(&mut self, mut job: Job, correction: &str) {
        let mut call = job.call.clone();
        if let Call::Agent(agent) = &mut call {
            let role = agent.role.as_ref().map_or("", |role| &role.instructions);
            let parts = [role, &agent.prompt, correction].into_iter();
            agent.prompt = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        }
        let Heading { call: id, key, label, phase, .. } = job.heading.clone();
        job.attempts += 1;
        self.busy_slots += usize::from(job.needs_slot());
        self.running.insert(id, job);
        self.host.start(Task { id, key, label, phase, call });
    }

    fn finish(&mut self, id: CallId, outcome: Outcome) -> Result<(), Failure> {
        let Some(mut job) = self.running.remove(&id) else { return Ok(()) };
        self.busy_slots -= usize::from(job.needs_slot());
        if let Outcome::Answer { tokens, .. } | Outcome::Failed { tokens, .. } = &outcome {
            job.tokens += *tokens;
            self.spend(*tokens);
        }
        match outcome {
            Outcome::Answer { text, .. } => match job.schema.as_ref().map(|s| s.accept(&text)) {
                None => self.succeed(job, Value::String(text), false),
                Some(Ok(value)) => self.succeed(job, value, false),
                Some(Err(errors)) => self.retry(job, &text, &errors),
            },
            Outcome::Value { value, volatile } => self.succeed(job, value, volatile),
            Outcome::Failed { error, .. } => {
                self.record(Entry::Failed { call: id, error, tokens: job.tokens })?;
                self.engine.resolve(id, &Value::Null)
            }
            Outcome::Refused(error) => self.throw(&job, error),
        }
    }

    fn succeed(&mut self, job: Job, value: Value, volatile: bool) -> Result<(), Failure> {
        let Job { heading: Heading { call, key, .. }, tokens, .. } = job;
        self.record(Entry::Result { call, key, value: value.clone(), tokens, volatile })?;
        self.engine.resolve(call, &value)
    }

    fn retry(&mut self, job: Job, answer: &str, errors: &str) -> Result<(), Failure> {
        if job.attempts == SCHEMA_ATTEMPTS {
            let error =
                format!("no answer matched the schema in {SCHEMA_ATTEMPTS} tries: {errors}");
            return self.throw(&job, error);
        }
        let label = &job.heading.label;
        if let Some(reason) = self.exhausted_budget() {
            self.note(Level::Capped, &format!("{label}: {reason}"))?;
            return self.throw(&job, format!("{reason}, and the answer is invalid: {errors}"));
        }
        self.note(Level::Warning, &format!("{label}: asking again, as {errors}"))?;
        let answer = shorten(answer, MAX_QUOTED_ANSWER_CHARS);
        let correction = format!(
            "An earlier answer to this task was rejected:\n{answer}\n\n\
             It does not match the JSON Schema: {errors}\nAnswer again with only a matching object."
        );
        self.attempt(job, &correction);
        Ok(())
    }

    fn throw(&mut self, job: &Job, error: String) -> Result<(), Failure> {
        let Heading { call, label, .. } = &job.heading;
        let message = format!("{label}: {error}");
        self.record(Entry::Failed { call: *call, error, tokens: job.tokens })?;
        self.engine.reject(*call, &message)
    }

    fn exhausted_budget(&self) -> Option<String> {
        let total = self.limits.budget.filter(|&total| self.spent >= total)?;
        Some(format!("the budget of {total} output tokens is spent"))
    }

    fn spend(&mut self, tokens: Tokens) {
        self.spent = self.spent.saturating_add(tokens.output);
        self.engine.set_spent(self.spent);
    }

    fn cap(&mut self, id: CallId, text: &str) -> Result<(), Failure> {
        self.note(Level::Capped, text)?;
        self.engine.reject(id, text)
    }

    fn note(&mut self, level: Level, text: &str) -> Result<(), Failure> {
        if self.has_room(level)? {
            self.record(Entry::Note { level, text: shorten(text, MAX_NOTE_CHARS) })?;
        }
        Ok(())
    }

    fn has_room(&mut self, level: Level) -> Result<bool, Failure> {
        self.notes[level as usize] += 1;
        let count = self.notes[level as usize];
        if count == MAX_NOTES + 1 {
            let text = format!("only the first {MAX_NOTES} lines of one kind are logged");
            self.record(Entry::Note { level: Level::Capped, text })?;
        }
        Ok(count <= MAX_NOTES)
    }

    fn record(&mut self, entry: Entry) -> Result<(), Failure> {
        let written = self.host.record(entry);
        written.map_err(|error| Failure::new(format!("cannot write the journal: {error}")))
    }
}
