//! Routes, plans, verdicts and gates, with a scripted agent in a real pane.

mod api;
mod changed_tests;
mod consent;
mod gates;
mod inspector;
mod plans;
mod review;
mod runs;
mod setup;
mod trouble;
mod verdicts;
mod worktrees;

use std::path::{Path, PathBuf};

use muster_testkit::{Sandbox, wait_until};
use serde_json::{Value, json};

/// It takes a prompt, does what `~/turn` says, and claims success whatever that was.
const AGENT: &str = r#"
report() { printf '\033]7501;state=%s:app=helper\033\\' "$1"; }
echo $$ > ~/pid-$MUSTER_PANE_ID
printf '\033[?2004h'; report idle
while IFS= read -r line; do
    printf '%s\n' "$line" >> ~/prompts
    case $line in *'[201~') ;; *'[200~'*) pasting=1; continue ;; *) [ "$pasting" ] && continue ;; esac
    pasting=
    report working
    sh -c "$(cat ~/turn; : > ~/turn)"
    echo 'All tests pass.'; report done
done"#;
/// Counts its runs, waits while `~/hold` exists, and passes while `app.txt` says so.
const CHECK: &str = "echo >> ~/runs; while [ -e ~/hold ]; do sleep 0.02; done; \
                     echo \"app says: $(cat app.txt)\"; grep -q works app.txt";
const SMALL: &str = "fix the typo in the greeting";
const LARGE: &str = "migrate the whole backend from MySQL to Postgres";
const QUESTION: &str = "what does the parser do?";

struct Session {
    sandbox: Sandbox,
    root: PathBuf,
}

impl Session {
    /// A repository that has never heard of muster.
    fn plain() -> Self {
        let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
        let files = [("app.txt", "works\n"), (".gitignore", "build/\n*.log\n")];
        let root = sandbox.repository("app", &files);
        sandbox.script("helper", AGENT);
        sandbox.write("turn", "");
        sandbox.start_server();
        Self { sandbox, root }
    }

    /// With a trusted check, a protected folder, and `more` in `muster.toml`.
    fn with(more: &str) -> Self {
        Self::set_up(&settings(CHECK, more))
    }

    fn checked_by(check: &str) -> Self {
        Self::set_up(&settings(check, ""))
    }

    fn set_up(settings: &str) -> Self {
        let session = Self::plain();
        session.write("muster.toml", settings);
        session.muster(&["init"]);
        session.sandbox.git("app", &["add", "-A"]);
        session.sandbox.git("app", &["commit", "-qm", "Set up"]);
        session
    }

    fn write(&self, path: &str, text: &str) {
        self.sandbox.write(self.root.join(path), text);
    }

    #[track_caller]
    fn muster(&self, args: &[&str]) -> String {
        self.sandbox.run_in(&self.root, args).ok()
    }

    fn runs(&self) -> usize {
        self.sandbox.read("runs").len()
    }

    fn release_checks(&self) {
        std::fs::remove_file(self.sandbox.home().join("hold")).unwrap();
    }

    fn goals(&self) -> Vec<Value> {
        let list = self.sandbox.run_in(&self.root, &["goal", "list", "--json"]).json();
        list["goals"].as_array().unwrap().clone()
    }

    fn agent(&self) -> Agent<'_> {
        self.agent_in(&self.root, "helper")
    }

    fn worktree(&self, name: &str) -> PathBuf {
        self.sandbox.git("app", &["worktree", "add", "-q", &format!("../{name}")]);
        self.sandbox.home().join(name)
    }

    fn agent_in(&self, folder: &Path, command: &str) -> Agent<'_> {
        let agent = Agent { sandbox: &self.sandbox, pane: self.sandbox.open_pane(folder) };
        self.sandbox.type_line(&agent.pane, command);
        wait_until("the agent", || agent.record()["agent_status"] == "idle");
        agent
    }
}

fn settings(check: &str, more: &str) -> String {
    format!("protect = ['migrations/']\n{more}\n[[check]]\nname = 'test'\ncommand = {check:?}\n")
}

struct Agent<'a> {
    sandbox: &'a Sandbox,
    pane: String,
}

impl Agent<'_> {
    fn record(&self) -> Value {
        self.sandbox.api("pane.get", json!({ "pane_id": self.pane }))["pane"].take()
    }

    fn work(&self) -> Value {
        self.record()["work"].take()
    }

    /// Has it answer a prompt by running `script`, and returns its work as the turn ends.
    #[track_caller]
    fn turn(&self, prompt: &str, script: &str) -> Value {
        self.sandbox.write("turn", script);
        let params = json!({ "target": self.pane, "text": prompt, "wait": {} });
        self.sandbox.api("agent.prompt", params)["agent"]["work"].take()
    }

    /// Its work, once the turn and its checks are over.
    #[track_caller]
    fn settle(&self) -> Value {
        let params = json!({ "target": self.pane, "until": ["settled"] });
        self.sandbox.api("agent.wait", params)["agent"]["work"].take()
    }

    #[track_caller]
    fn wait_for(&self, field: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        let what = format!("{field} to be {value}, from {}", self.work());
        muster_testkit::wait_for(&what, || Some(self.work()).filter(|work| work[field] == value))
    }

    fn call(&self, method: &str, mut params: Value) -> Result<Value, Value> {
        params["pane_id"] = json!(self.pane);
        self.sandbox.try_api(method, params)
    }

    #[track_caller]
    fn inspect(&self) -> Value {
        self.call("work.inspect", json!({})).unwrap()["inspection"].take()
    }

    /// Reports as the agent's own hook would, and returns the outcome.
    #[track_caller]
    fn hook(&self, event: Value) -> Value {
        let pid: u32 = self.sandbox.read(format!("pid-{}", self.pane)).trim().parse().unwrap();
        let report = json!({ "agent": "helper", "pid": pid, "event": event });
        self.call("hook.report", report).unwrap()["outcome"].take()
    }
}

/// `route/plan/goal`, as in `planned/create/G-0001`.
fn routed(work: &Value) -> String {
    ["route", "plan", "goal_id"].map(|field| work[field].as_str().unwrap_or("-")).join("/")
}
