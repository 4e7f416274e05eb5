//! Workflows and harnesses, through the real binary. Shell scripts stand in for the models.

mod agents;
mod bundled;
mod harness;
mod ledger;
mod panes;
mod resuming;
mod running;

use std::process::{Child, Stdio};

use muster_testkit::{Ran, Sandbox, Screen, wait_for};
use serde_json::Value;

/// What every runner begins with: it logs its request in one write, as others run beside it, and
/// names the parts. `wait_for FILE` blocks until the test writes that file in the home.
const RUNNER_START: &str = r#"request=$(cat)
printf '%s\n' "$request" > "$HOME/request-$$"; cat "$HOME/request-$$" >> "$HOME/requests"
label=${request##*\"label\":\"}; label=${label%%\"*}
wait_for() { until [ -e "$HOME/$1" ]; do sleep 0.05; done; }"#;

/// A git repository in a scratch home, with `runner` on the `PATH`.
struct Project {
    sandbox: Sandbox,
}

impl Project {
    fn new(runner: &str) -> Self {
        let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
        sandbox.repository("project", &[("README.md", "Hello.\n")]);
        sandbox.script("runner", &format!("{RUNNER_START}\n{runner}"));
        Self { sandbox }
    }

    /// A project whose runner answers with the call's label.
    fn echoing() -> Self {
        Self::new(r#"echo "$label""#)
    }

    fn write(&self, path: &str, text: &str) {
        self.sandbox.write(format!("project/{path}"), text);
    }

    fn read(&self, path: &str) -> String {
        self.sandbox.read(format!("project/{path}"))
    }

    /// Saves the workflow `flow`. Its body begins on line 2.
    fn save(&self, body: &str) {
        let meta = "export const meta = { name: 'flow', description: 'A test' }";
        self.write(".claude/workflows/flow.js", &format!("{meta}\n{body}\n"));
    }

    fn muster(&self, args: &[&str]) -> Ran {
        self.sandbox.run_in("project", args)
    }

    /// Runs `workflow run` with the runner, and gives the run whatever became of it.
    #[track_caller]
    fn run(&self, args: &[&str]) -> Value {
        run_of(&self.muster(&[RUN, args].concat()))
    }

    fn start(&self, args: &[&str]) -> Started {
        let mut command = self.sandbox.command();
        command.current_dir(self.sandbox.home().join("project")).args(RUN).args(args);
        Started(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Runs muster on a terminal, as a person would.
    fn on_screen(&self, args: &[&str]) -> Screen {
        let mut command = self.sandbox.command();
        command.current_dir(self.sandbox.home().join("project")).args(args);
        Screen::run(command, 160, 40)
    }

    fn requests(&self) -> Vec<Value> {
        let lines = self.sandbox.read("requests");
        lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The label of each request so far.
    fn asked(&self) -> Vec<String> {
        self.requests().iter().map(|request| text(&request["label"]).to_owned()).collect()
    }

    /// Waits until the runner has been asked `label`, and gives the run's id.
    #[track_caller]
    fn wait_until_asked(&self, label: &str) -> String {
        wait_for(label, || self.asked().iter().any(|asked| asked == label).then_some(()));
        text(&self.latest_run()["run_id"]).to_owned()
    }

    fn latest_run(&self) -> Value {
        self.muster(&["workflow", "show", "--json"]).json()["run"].take()
    }

    /// Waits for an open decision, and gives it.
    #[track_caller]
    fn question(&self) -> Value {
        wait_for("a question", || {
            let listed = self.muster(&["decision", "list", "--open", "--json"]).json();
            listed["decisions"].get(0).cloned()
        })
    }

    /// Gives a person's `approve` or `reject` to the open decision.
    #[track_caller]
    fn answer(&self, verb: &str) {
        let mut screen = self.on_screen(&["decision", verb, text(&self.question()["decision_id"])]);
        screen.wait_for("Type yes");
        screen.send("yes\r");
        assert_eq!(screen.wait_for_exit(), 0, "{}", screen.text());
    }
}

const RUN: &[&str] = &["workflow", "run", "--json", "--runner-command", "runner"];

/// A `workflow run` that goes on beside the test.
struct Started(Child);

impl Started {
    fn finish(self) -> Value {
        let stdout = self.0.wait_with_output().unwrap().stdout;
        serde_json::from_slice::<Value>(&stdout).unwrap()["result"]["run"].take()
    }

    fn kill(mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[track_caller]
fn run_of(ran: &Ran) -> Value {
    let Ok(mut printed) = serde_json::from_str::<Value>(&ran.stdout) else { panic!("{ran:#?}") };
    let run = printed["result"]["run"].take();
    let is_success = run["status"] == "completed" || run["status"] == "dry_run";
    assert_eq!(ran.code, i32::from(!is_success), "{ran:#?}");
    run
}

/// The value of a run that must have completed.
#[track_caller]
fn value(mut run: Value) -> Value {
    assert_eq!(run["status"], "completed", "{run:#}");
    run["value"].take()
}

#[track_caller]
fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else { panic!("not a text: {value}") };
    text
}

/// A run's log lines of one level.
fn logs(run: &Value, level: &str) -> String {
    let lines = run["logs"].as_array().unwrap().iter().filter(|line| line["level"] == level);
    lines.map(|line| format!("{}\n", text(&line["text"]))).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
