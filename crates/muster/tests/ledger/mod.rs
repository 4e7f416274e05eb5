//! The ledger's commands, through the real binary and with no server.

mod crashes;
mod format;
mod gates;
mod mistakes;
mod orientation;
mod packets;
mod proposals;
mod protected;
mod setup;
mod states;
mod storage;
mod trees;

use std::path::PathBuf;

use muster_testkit::{Ran, Sandbox, Screen};
use serde_json::Value;

/// Passes while `app.txt` says so.
const CHECK: &str = "cat app.txt; grep -q works app.txt";

/// A repository in a sandbox.
struct Project {
    sandbox: Sandbox,
    root: PathBuf,
}

impl Project {
    fn bare() -> Self {
        let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
        let files = [("app.txt", "works\n"), (".gitignore", ".env\nlocal/\n")];
        Self { root: sandbox.repository("app", &files), sandbox }
    }

    /// With its settings committed, a goal open, and a change for that goal.
    fn with_check(check: &str) -> Self {
        let project = Self::bare();
        project.ok(&["init", "--check", check, "--protect", "migrations/", "--protect", ".env"]);
        project.commit();
        project.ok(&["goal", "start", "Improve the app"]);
        project.write("app.txt", "works better\n");
        project
    }

    fn at_work() -> Self {
        Self::with_check(CHECK)
    }

    fn write(&self, path: &str, text: &str) -> PathBuf {
        self.sandbox.write(self.root.join(path), text)
    }

    fn read(&self, path: &str) -> String {
        self.sandbox.read(self.root.join(path))
    }

    fn git(&self, args: &[&str]) -> String {
        self.sandbox.git(&self.root, args)
    }

    fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Save"]);
    }

    fn run(&self, args: &[&str]) -> Ran {
        self.sandbox.run_in(&self.root, args)
    }

    #[track_caller]
    fn ok(&self, args: &[&str]) -> String {
        self.run(args).ok()
    }

    /// The `result`, whether the answer is yes or no.
    #[track_caller]
    fn json(&self, args: &[&str]) -> Value {
        let ran = self.run(&[args, &["--json"]].concat());
        let printed: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
        assert!(printed["result"].is_object(), "{ran:#?}");
        printed["result"].clone()
    }

    /// Runs a command that must be refused, with `reason` in what it says.
    #[track_caller]
    fn refused(&self, args: &[&str], reason: &str) {
        let ran = self.run(args);
        assert!(ran.code == 1 && (ran.stdout.clone() + &ran.stderr).contains(reason), "{ran:#?}");
    }

    #[track_caller]
    fn verdict(&self) -> Value {
        self.json(&["goal", "show"])["verdict"].take()
    }

    /// The ledger's copy of its newest evidence of a kind.
    fn copy_of(&self, kind: &str) -> String {
        let list = self.json(&["evidence", "list"]);
        let mut all = list["evidence"].as_array().unwrap().iter();
        all.rfind(|it| it["kind"] == kind).unwrap()["path"].as_str().unwrap().to_owned()
    }

    /// Runs a command on a terminal, answers its question, and returns its exit code and screen.
    #[track_caller]
    fn as_person(&self, args: &[&str], question: &str, answer: &str) -> (i32, String) {
        let mut command = self.sandbox.command();
        command.current_dir(&self.root).args(args);
        let mut screen = Screen::run(command, 120, 40);
        screen.wait_for(question);
        screen.send(format!("{answer}\r"));
        (screen.wait_for_exit(), screen.text())
    }

    #[track_caller]
    fn confirm(&self, args: &[&str]) -> String {
        let (code, shown) = self.as_person(args, "Type yes", "yes");
        assert_eq!(code, 0, "{shown}");
        shown
    }
}
