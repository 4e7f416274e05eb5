//! Landing branches, with real git and scripted agents.

mod agents;
mod chaos;
mod cleaning;
mod forecast;
mod gates;
mod interface;
mod night;
mod pull_requests;
mod queue;
mod repositories;
mod starting;

use std::path::PathBuf;

use muster_testkit::{Ran, Sandbox, wait_for, wait_until};
use serde_json::{Value, json};

/// It notes each prompt, and then does what `~/turn-BRANCH` says.
const AGENT: &str = r#"
report() { printf '\033]7501;state=%s:app=helper\033\\' "$1"; }
name=${PWD##*/}
printf '\033[?2004h'; report idle
while IFS= read -r line; do
    printf '%s\n' "$line" >> ~/prompts-$name
    case $line in *'[201~') ;; *'[200~'*) pasting=1; continue ;; *) [ "$pasting" ] && continue ;; esac
    pasting=
    report working
    GIT_EDITOR=true sh -c "$(cat ~/turn-$name)" > ~/said-$name 2>&1
    if [ -e ~/error-$name ]; then report "error:msg=$(base64 < ~/error-$name)"; rm ~/error-$name; continue; fi
    echo 'Done.'; report done
done"#;
/// It fails on a file `broken`, and on `left` together with `right`. In the queue's checkout it
/// notes each run and each commit that passed, and waits while `~/hold` exists.
const CHECK: &str = r#"
case $PWD in */muster-landing) trial=1; echo >> ~/trials; while [ -e ~/hold ]; do sleep 0.02; done ;; esac
if [ -e broken ]; then echo 'something is broken'; exit 1; fi
if [ -e left ] && [ -e right ]; then echo 'left meets right'; exit 1; fi
if [ "$trial" ]; then git rev-parse HEAD >> ~/passed; fi"#;

struct Shop {
    sandbox: Sandbox,
}

impl Shop {
    fn new() -> Self {
        Self::with("")
    }

    /// With a trusted check, and `more` in `muster.toml`.
    fn with(more: &str) -> Self {
        Self::set_up(&format!("{more}\n[[check]]\nname = 'test'\ncommand = '''{CHECK}'''\n"))
    }

    fn set_up(settings: &str) -> Self {
        let shop = Self::without_checks();
        shop.sandbox.write("shop/muster.toml", settings);
        shop.muster(&["init"]).ok();
        shop.sh("shop", "git add -A; git commit -qm 'Set up'");
        shop
    }

    fn without_checks() -> Self {
        let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
        sandbox.repository(
            "shop",
            &[("app.txt", "one\n"), ("notes.txt", "notes\n"), (".gitignore", "*.local\n")],
        );
        sandbox.script("helper", AGENT);
        sandbox.write(".config/muster/agent-detection/helper.toml", "id = 'helper'");
        Self { sandbox }
    }

    #[track_caller]
    fn sh(&self, folder: &str, script: &str) -> String {
        let mut sh = self.sandbox.program("sh");
        Ran::of(sh.current_dir(self.path(folder)).args(["-ec", script]), "")
            .ok()
            .trim_end()
            .to_owned()
    }

    fn path(&self, folder: &str) -> PathBuf {
        self.sandbox.home().join(folder)
    }

    fn muster(&self, args: &[&str]) -> Ran {
        self.sandbox.run_in("shop", args)
    }

    /// A worktree `~/NAME` on a new branch, in which `script` has run.
    fn edited(&self, name: &str, script: &str) {
        self.sh("shop", &format!("git worktree add -q ../{name}; cd ../{name}; {script}"));
    }

    fn branch(&self, name: &str, script: &str) {
        self.edited(name, &format!("{script}; git add -A; git commit -qm 'Work on {name}'"));
    }

    fn verified(&self, name: &str, script: &str) {
        self.branch(name, script);
        self.sandbox.run_in(name, &["verify"]).ok();
    }

    /// Starts an agent in a worktree, and returns its pane. It answers prompts by running `turn`.
    fn agent(&self, name: &str, turn: &str) -> String {
        self.sandbox.write(format!("turn-{name}"), turn);
        self.sandbox.start_server();
        let opened =
            self.sandbox.api("worktree.open", json!({ "cwd": self.path(name), "branch": name }));
        let pane = opened["root_pane"]["pane_id"].as_str().unwrap().to_owned();
        self.sandbox.type_line(&pane, "helper");
        wait_until("the agent", || self.pane(&pane)["agent_status"] == "idle");
        pane
    }

    /// `muster new`, with an agent that answers prompts by running `turn`. Returns its pane.
    #[track_caller]
    fn task(&self, name: &str, turn: &str, more: &[&str]) -> Value {
        self.sandbox.write(format!("turn-{name}"), turn);
        let text = format!("fix the typo in {name}");
        let args = [&["new", &text, "--name", name, "--agent", "helper", "--json"], more].concat();
        self.muster(&args).json()["started"][0].take()
    }

    /// The work of an agent, once its turn and all that follows from that are over.
    #[track_caller]
    fn settled(&self, name: &str) -> Value {
        self.sandbox.api("agent.wait", json!({ "target": name, "until": ["settled"] }))["agent"]["work"].take()
    }

    /// Each task as `name state`.
    fn tasks(&self) -> Vec<String> {
        let reply =
            wait_for("a server", || self.sandbox.try_api("assignment.list", json!({})).ok());
        let line = |it: &Value| {
            format!("{} {}", it["name"].as_str().unwrap(), it["state"].as_str().unwrap())
        };
        reply["tasks"].as_array().unwrap().iter().map(line).collect()
    }

    fn branches(&self) -> String {
        self.sh("shop", "git branch --format='%(refname:short)' | xargs")
    }

    fn kill_server(&self) {
        let pid =
            || self.sandbox.try_api("server.status", json!({})).ok()?["server"]["pid"].as_u64();
        muster_os::process::signal(
            wait_for("a server", pid) as u32,
            muster_os::process::Signal::KILL,
        )
        .unwrap();
    }

    fn pane(&self, pane: &str) -> Value {
        self.sandbox.api("pane.get", json!({ "pane_id": pane }))["pane"].take()
    }

    #[track_caller]
    fn prompt(&self, pane: &str, text: &str) {
        self.sandbox.api(
            "agent.prompt",
            json!({ "target": pane, "text": text, "wait": { "until": ["settled"] } }),
        );
    }

    #[track_caller]
    fn land(&self, args: &[&str]) -> String {
        self.muster(&[&["land"], args].concat()).ok()
    }

    /// What a landing that must not succeed prints. It must leave the main line where it is.
    #[track_caller]
    fn refused(&self, args: &[&str]) -> String {
        let before = self.main();
        let ran = self.muster(&[&["land"], args].concat());
        assert_eq!((ran.code, self.main()), (1, before), "{ran:#?}");
        ran.stdout + &ran.stderr
    }

    fn landings(&self) -> Vec<Value> {
        let reply = wait_for("a server", || self.sandbox.try_api("land.list", json!({})).ok());
        reply["landings"].as_array().unwrap().clone()
    }

    fn landing(&self, branch: &str) -> Value {
        self.landings().into_iter().find(|it| it["branch"] == branch).unwrap_or_default()
    }

    #[track_caller]
    fn wait_for(&self, branch: &str, field: &str, value: &str) -> Value {
        let what = format!("{branch} to have the {field} {value}, from {}", self.landing(branch));
        wait_for(&what, || Some(self.landing(branch)).filter(|it| it[field] == value))
    }

    fn inbox(&self) -> String {
        self.sandbox.run(&["inbox", "--json"]).ok()
    }

    fn main(&self) -> String {
        self.sh("shop", "git rev-parse main")
    }

    fn main_has(&self, path: &str) -> bool {
        self.sh("shop", "git ls-tree -r --name-only main").lines().any(|it| it == path)
    }

    fn trials(&self) -> usize {
        self.sandbox.read("trials").len()
    }

    /// Queues these, and returns once their checks are running and are held there.
    fn start_and_hold(&self, args: &[&str]) {
        self.sandbox.write("hold", "");
        let before = self.trials();
        self.land(&[args, &["--no-wait"]].concat());
        wait_until("the checks to start", || self.trials() > before);
    }

    fn release(&self) {
        std::fs::remove_file(self.path("hold")).unwrap();
    }

    #[track_caller]
    fn assert_every_landing_passed(&self) {
        let passed = self.sandbox.read("passed");
        for entry in self.sh("shop", "git reflog --format='%H %gs' main").lines() {
            let (commit, how) = entry.split_once(' ').unwrap();
            assert!(how.starts_with("commit") || passed.contains(commit), "{entry} never passed");
        }
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
