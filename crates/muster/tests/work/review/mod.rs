//! Reviews, notes and the checkpoints of turns, with a scripted agent in a real pane.

mod changes;
mod notes;
mod restoring;
mod view;

use muster_testkit::Ran;
use serde_json::{Value, json};

use super::{Agent, SMALL, Session};

impl Session {
    /// An agent on the branch `topic`, in a worktree of that name.
    fn agent_on_branch(&self) -> Agent<'_> {
        self.agent_in(&self.worktree("topic"), "helper")
    }

    /// Commits these files on the main line.
    fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.sandbox.git("app", &["add", "-A"]);
        self.sandbox.git("app", &["commit", "-qm", "More"]);
    }
}

impl Agent<'_> {
    /// A turn, with its verdict.
    #[track_caller]
    fn does(&self, script: &str) -> Value {
        self.turn(SMALL, script);
        self.settle()
    }

    /// Runs `muster GROUP VERB PANE ARGS…`.
    fn run(&self, command: &str, args: &[&str]) -> Ran {
        let words = command.split(' ').chain([self.pane.as_str()]).chain(args.iter().copied());
        self.sandbox.run(&Vec::from_iter(words))
    }

    #[track_caller]
    fn review(&self, since: &str) -> Value {
        self.run("review show", &["--since", since, "--json"]).json()
    }

    /// Each as `path +added -removed`.
    #[track_caller]
    fn files(&self, since: &str) -> Vec<String> {
        let file = |it: &Value| {
            format!("{} +{} -{}", it["path"].as_str().unwrap(), it["added"], it["removed"])
        };
        self.review(since)["files"].as_array().unwrap().iter().map(file).collect()
    }

    /// The inbox, each entry as `word: text`.
    fn inbox(&self) -> Vec<String> {
        let entries = self.sandbox.api("inbox.list", json!({}))["entries"].take();
        let entry = |it: &Value| {
            format!("{}: {}", it["word"].as_str().unwrap(), it["text"].as_str().unwrap())
        };
        entries.as_array().unwrap().iter().map(entry).collect()
    }
}

/// `line 1` to `line COUNT`.
fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

#[track_caller]
fn refusal(ran: Ran) -> String {
    assert_eq!(ran.code, 1, "{ran:?}");
    ran.stderr
}
