//! Many agents at once: seeing them, what they cost, and leaving them alone.

mod glance;
mod history;
mod overnight;
mod sleep;
mod tools;

use muster_testkit::{Sandbox, Screen, wait_for, wait_until};
use serde_json::{Value, json};

/// It runs each prompt as a shell command, and writes a record of 100 tokens in and 7 out for it.
/// `fail TEXT` ends the turn in an error, and `hold NAME` waits for the file `~/NAME`.
const ROBOT: &str = r#"
report() { printf '\033]7501;state=%s\033\\' "$1"; }
fail() { ending="error:msg=$(printf %s "$1" | base64 | tr -d '\n')"; }
hold() { until [ -e ~/"$1" ]; do sleep 0.02; done; }
echo "$@" >> ~/launches; id=talk$$
while [ $# -gt 0 ]; do [ "$1" = --resume ] && id=$2; shift; done
mkdir -p ~/records; stty -icanon; printf '\033[?2004h'; report idle
while printf '> '; IFS= read -r line; do
    line=${line#*'[200~'}; line=${line%?'[201~'}; ending=done
    report working; echo "$line" >> ~/heard
    case $line in Continue*) ;; clear*) printf '\033[H\033[J' ;; *) eval "$line" ;; esac
    echo "{\"id\": \"$id\", \"cwd\": \"$PWD\", \"prompt\": \"$line\", \"is\": \"turn\", \"in\": 100, \"out\": 7}" >> ~/records/$id.jsonl
    echo 'Done.'; report "$ending"
done"#;
const MANIFEST: &str = r#"
id = "robot"
reports_ready = true
resume = ["robot", "--resume", "{session}"]
launch = { switches = ["--careful"], values = ["--resume"], first_run_only = ["--resume"] }
usage = { folder = ["$HOME/records"], files = "*.jsonl", session = "id", when = { is = "turn" }, input = ["in"], output = ["out"] }
"#;

struct Fleet {
    sandbox: Sandbox,
}

impl Fleet {
    fn with(config: &str) -> Self {
        let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
        sandbox.configure(config);
        sandbox.script("robot", ROBOT);
        sandbox.write(".config/muster/agent-detection/robot.toml", MANIFEST);
        sandbox.repository("billing", &[("app.txt", "one\n")]);
        sandbox.start_server();
        Self { sandbox }
    }

    /// In the repository `billing`. Returns its pane.
    fn start(&self, name: &str) -> String {
        let pane = self.sandbox.open_pane("billing");
        self.sandbox
            .run(&["agent", "start", name, "--kind", "robot", "--pane", &pane, "--", "--careful"])
            .ok();
        pane
    }

    #[track_caller]
    fn prompt(&self, name: &str, text: &str, flags: &[&str]) {
        self.sandbox.run(&[&["agent", "prompt", name, text], flags].concat()).ok();
    }

    fn agent(&self, name: &str) -> Value {
        wait_for("the agent", || self.sandbox.try_api("agent.get", json!({ "target": name })).ok())
            ["agent"]
            .take()
    }

    #[track_caller]
    fn wait_for(&self, name: &str, pointer: &str, value: Value) {
        wait_until(&format!("{pointer} of {name} to be {value}"), || {
            *self.agent(name).pointer(pointer).unwrap_or(&Value::Null) == value
        });
    }

    /// The entries that hold something up.
    fn inbox(&self) -> Vec<Value> {
        let mut entries =
            self.sandbox.json(&["inbox", "--json"])["entries"].as_array().unwrap().clone();
        entries.retain(|it| it["urgent"] == true);
        entries
    }

    fn kill_server(&self) {
        let pid = self.sandbox.api("server.status", json!({}))["server"]["pid"].as_u64().unwrap();
        muster_os::process::signal(pid as u32, muster_os::process::Signal::KILL).unwrap();
        wait_until("a new server", || {
            self.sandbox
                .try_api("server.status", json!({}))
                .is_ok_and(|it| it["server"]["pid"] != pid)
        });
    }
}
