//! The checkpoints of turns, and going back to them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use muster_testkit::Ran;
use serde_json::{Value, json};

use super::{Agent, SMALL, Session, refusal};

fn verdicts(agent: &Agent) -> Vec<String> {
    let turns = agent.run("turn list", &["--json"]).json()["turns"].take();
    let turn = |it: &Value| format!("{} {}", it["number"], it["verdict"].as_str().unwrap());
    turns.as_array().unwrap().iter().map(turn).collect()
}

#[test]
fn a_failure_names_its_turn_and_the_last_verified_one_needs_no_new_run() {
    let session = Session::checked_by(
        "echo >> ~/runs; grep -q works app.txt || { echo 'FAILED t.py::test_app - no'; exit 1; }",
    );
    let agent = session.agent_on_branch();
    let git_sees = || {
        ["log --all --oneline", "stash list", "for-each-ref"]
            .map(|it| session.sandbox.git("topic", &Vec::from_iter(it.split(' '))))
    };
    let before = git_sees();
    for script in
        ["echo 1 > a", "echo 2 > b", "true", "echo broken > app.txt", "echo 4 > c", "rm a"]
    {
        agent.does(script);
    }
    assert_eq!(verdicts(&agent), ["1 verified", "2 verified", "3 failed", "4 failed", "5 failed"]);
    assert_eq!(git_sees(), before);
    let entry = agent.inbox().concat();
    assert!(entry.contains("t.py::test_app; turn 3 broke it; turn 2 was verified"), "{entry}");
    assert!(agent.run("turn diff", &["3"]).ok().contains("-works\n+broken"));

    let runs = session.runs();
    agent.run("turn restore", &["2"]).ok();
    assert_eq!(agent.work()["verdict"], "verified");
    assert_eq!((agent.settle()["verdict"].as_str(), session.runs()), (Some("verified"), runs));
    assert_eq!(session.sandbox.git("topic", &["status", "--short"]).trim(), "?? a\n?? b");

    session.sandbox.write("prompts", "");
    agent.does("true");
    agent.does("true");
    assert_eq!(session.sandbox.read("prompts").matches("after your turn 2").count(), 1);
}

#[test]
fn a_restore_spares_what_it_could_not_bring_back() {
    let session = Session::with("");
    let agent = session.agent();
    agent.does("echo 1 > a");
    agent.does("echo 2 > a; git add a; git commit -qm A; echo kept > out.log; head -c 9000000 /dev/zero > big");
    assert!(
        agent.run("turn list", &[]).ok().contains("too large for the checkpoint of turn 2: big")
    );
    session.write("mine.txt", "by hand\n");
    let head = session.sandbox.git("app", &["rev-parse", "HEAD"]);

    assert!(agent.run("turn restore", &["1"]).ok().contains("left big as it is"));
    assert_eq!(
        ["a", "mine.txt", "out.log"].map(|it| session.sandbox.read(session.root.join(it))),
        ["1\n", "", "kept\n"]
    );
    assert_eq!(session.root.join("big").metadata().unwrap().len(), 9_000_000);
    assert_eq!(session.sandbox.git("app", &["rev-parse", "HEAD"]), head);

    session.write("a", "after the restore\n");
    session.muster(&["forget"]);
    assert!(agent.run("turn restore", &["--undo"]).ok().contains("kept as turn 3"));
    assert_eq!(session.sandbox.read("app/mine.txt"), "by hand\n");
    assert!(refusal(agent.run("turn restore", &["--undo"])).contains("no restore"));
    agent.run("turn restore", &["3"]).ok();
    assert_eq!(session.sandbox.read("app/a"), "after the restore\n");
    assert!(refusal(agent.run("turn restore", &["9"])).contains("no turn 9"));
}

#[test]
fn no_restore_begins_while_any_agent_works_in_the_folder() {
    let session = Session::with("");
    let (agent, other) = (session.agent(), session.agent());
    agent.does("echo 1 > a");
    session.sandbox.write("busy", "");
    session.sandbox.write("turn", "while [ -e ~/busy ]; do sleep 0.02; done");
    session.sandbox.api("agent.prompt", json!({ "target": other.pane, "text": SMALL }));
    assert!(refusal(agent.run("turn restore", &["0"])).contains(&other.pane));
    std::fs::remove_file(session.sandbox.home().join("busy")).unwrap();
    other.settle();
    agent.run("turn restore", &["0"]).ok();
    assert!(!session.root.join("a").exists());
}

#[test]
fn a_hook_carries_the_news_of_a_restore() {
    let session = Session::with("");
    let agent = session.agent();
    agent.does("echo 1 > a");
    agent.run("turn restore", &["0"]).ok();
    let context = agent.hook(json!({ "kind": "prompt", "text": SMALL }))["context"].to_string();
    assert!(context.contains("I restored the files"), "{context}");
}

/// Every file and link, with whether it is executable and its bytes.
fn image(folder: &Path, found: &mut BTreeMap<PathBuf, (&'static str, Vec<u8>)>) {
    for entry in folder.read_dir().unwrap().flatten().filter(|it| it.file_name() != ".git") {
        let (path, about) = (entry.path(), entry.metadata().unwrap());
        if about.is_dir() {
            image(&path, found);
        } else if let Ok(target) = path.read_link() {
            found.insert(path, ("link", target.into_os_string().into_encoded_bytes()));
        } else {
            let kind = if about.permissions().mode() & 0o100 == 0 { "file" } else { "executable" };
            found.insert(path.clone(), (kind, std::fs::read(path).unwrap()));
        }
    }
}

/// A script of edits that `dice` chooses. Names are few, so files, links and folders replace each other.
fn random_edits(dice: &mut impl FnMut(usize) -> usize) -> String {
    const PATHS: [&str; 7] = ["a", "b", "d", "d/a", "d/e", "d/e/f", "'x y'"];
    let edit = |_| {
        let (path, other, word) = (PATHS[dice(PATHS.len())], PATHS[dice(PATHS.len())], dice(1000));
        match dice(9) {
            0 | 1 => format!("room {path}; printf '{word}\\r\\n\\0\\377' > {path}"),
            2 => format!("[ -L {path} ] || echo {word} >> {path}"),
            3 => format!("rm -rf {path}"),
            4 => format!("room {other}; mv {path} {other}"),
            5 => format!("room {path}; ln -s nowhere-{word} {path}"),
            6 => format!("[ -f {path} ] && chmod {}x {path}", ["+", "-"][word % 2]),
            7 => "git add -A; git commit -qm Save".to_owned(),
            _ => "git add -A; git commit -q --amend -m Again; git reflog expire --expire=now --all; git gc -q --prune=now".to_owned(),
        }
    };
    let room = r#"room() { for up in d d/e; do case $1 in $up/*) [ -d $up ] || { rm -f $up; mkdir $up; } ;; esac; done; rm -rf "$1"; }"#;
    let edits = Vec::from_iter((0..6).map(edit)).join("\n");
    format!("exec 2>/dev/null\n{room}\n{edits}\necho {} >> count", dice(1000))
}

#[test]
fn restore_and_undo_give_back_the_same_bytes_after_random_edits() {
    let seed: u64 = std::env::var("SEED").map_or(20, |seed| seed.parse().unwrap());
    let mut hasher = DefaultHasher::new();
    let mut dice = |bound: usize| {
        seed.hash(&mut hasher);
        hasher.finish() as usize % bound
    };
    let session = Session::with("[verdicts]\nauto = false");
    let (agent, root) = (session.agent_on_branch(), session.sandbox.home().join("topic"));
    let files = || {
        let mut found = BTreeMap::new();
        image(&root, &mut found);
        found
    };
    let mut turns = vec![files()];
    for _ in 0..8 {
        agent.does(&random_edits(&mut dice));
        turns.push(files());
    }
    for round in 0..10 {
        let mut shell = session.sandbox.program("sh");
        Ran::of(shell.current_dir(&root).args(["-c", &random_edits(&mut dice)]), "").ok();
        let (by_hand, number) = (files(), dice(turns.len()));
        agent.run("turn restore", &[&number.to_string()]).ok();
        assert_eq!(files(), turns[number], "seed {seed}, round {round}, turn {number}");
        agent.run("turn restore", &["--undo"]).ok();
        assert_eq!(files(), by_hand, "seed {seed}, round {round}, undone");
    }
}
