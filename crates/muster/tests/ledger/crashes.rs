//! Writers at once, and `kill -9`.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use muster_testkit::wait_until;
use serde_json::Value;

use super::Project;

fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|threads| {
        let work = &work;
        let all: Vec<_> = (0..count).map(|index| threads.spawn(move || work(index))).collect();
        all.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn summaries(project: &Project) -> BTreeSet<String> {
    let list = project.json(&["evidence", "list"]);
    let all = list["evidence"].as_array().unwrap().iter();
    all.map(|it| format!("{} {}", it["evidence_id"], it["summary"])).collect()
}

fn acknowledged(stdout: &[u8]) -> Option<String> {
    let evidence = &serde_json::from_slice::<Value>(stdout).ok()?["result"]["evidence"];
    Some(format!("{} {}", evidence["evidence_id"], evidence["summary"]))
}

#[test]
fn eight_writers_on_a_new_ledger_lose_nothing() {
    let project = Project::bare();
    let added = at_once(8, |writer| {
        let add = |item| {
            let summary = format!("{writer}.{item}");
            let args = ["evidence", "add", "--json", "--file", "app.txt", "--summary", &summary];
            acknowledged(project.ok(&args).as_bytes()).unwrap()
        };
        (0..6).map(add).collect::<Vec<_>>()
    });
    assert_eq!(summaries(&project), added.concat().into_iter().collect());
    assert_eq!(project.read(".git/muster/events.jsonl").lines().count(), 48);
    project.ok(&["validate"]);
}

#[test]
fn two_starts_make_one_goal_and_two_finishes_close_it_once() {
    let project = Project::bare();
    project.ok(&["init", "--check", super::CHECK]);
    let mut codes = at_once(2, |_| project.run(&["goal", "start", "Improve the app"]).code);
    codes.sort();
    assert_eq!(codes, [0, 1]);
    project.write("app.txt", "works better\n");
    at_once(2, |_| project.ok(&["finish", "--goal", "G-0001"]));
    assert_eq!(project.read(".git/muster/events.jsonl").matches("goal.closed").count(), 1);
    project.ok(&["validate"]);
}

#[test]
fn eight_writers_killed_at_random_moments_lose_nothing_acknowledged() {
    let project = Project::at_work();
    let add = |name: &str| {
        let file = project.sandbox.write(name, name.repeat(10_000));
        let mut command = project.sandbox.command();
        command.args(["evidence", "add", "--json", "--summary", name, "--file"]).arg(file);
        command.current_dir(&project.root).stdout(Stdio::piped()).spawn().unwrap()
    };
    let survivors = at_once(8, |writer| {
        // The moments are spread over the time that the command takes here and now.
        let began = Instant::now();
        let whole = add(&format!("{writer}")).wait_with_output().unwrap().stdout;
        let (span, mut seed) = (began.elapsed().min(Duration::from_millis(200)), writer as u32 + 1);
        let mut kept = vec![acknowledged(&whole).unwrap()];
        for round in 0..10 {
            let mut child = add(&format!("{writer}.{round}"));
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            std::thread::sleep(span * (seed >> 24) / 200);
            child.kill().unwrap();
            kept.extend(acknowledged(&child.wait_with_output().unwrap().stdout));
        }
        kept
    });
    let stored = summaries(&project);
    assert!(survivors.concat().iter().all(|it| stored.contains(it)), "{survivors:?} {stored:?}");
    project.ok(&["validate"]);
    project.ok(&["finish"]);
}

#[test]
fn a_killed_finish_leaves_no_check_running_and_blocks_nothing() {
    let project = Project::with_check("[ -e ~/began ] || { sleep 600 & touch ~/began; wait; }");
    let mut command = project.sandbox.command();
    let mut finish =
        command.current_dir(&project.root).arg("finish").stderr(Stdio::null()).spawn().unwrap();
    wait_until("the check", || project.sandbox.home().join("began").exists());
    finish.kill().unwrap();
    finish.wait().unwrap();
    wait_until("the check's end", || project.sandbox.processes().is_empty());
    project.ok(&["finish"]);
}

#[test]
fn a_check_ends_at_its_time_limit_with_all_that_it_started() {
    let project = Project::bare();
    let check = "perl -MPOSIX -e 'setsid; sleep 600' & yes | head -c 3000000; sleep 600";
    let settings = format!("[[check]]\nname = 'slow'\ncommand = {check:?}\ntimeout_seconds = 1\n");
    project.write("muster.toml", &settings);
    assert_eq!(project.json(&["verify"])["packet"]["checks"][0]["status"], "timed_out");
    assert!(project.read(&project.copy_of("check")).len() < 1 << 20);
    wait_until("the check's end", || project.sandbox.processes().is_empty());
}

#[test]
fn the_audit_log_mends_a_cut_and_shows_an_edit() {
    let (project, path) = (Project::at_work(), ".git/muster/events.jsonl");
    let whole = project.read(path);
    project.write(path, &whole[..whole.len() - 30]);
    project.ok(&["task", "add", "Go on"]);
    assert!(project.read(path).starts_with(&whole));
    project.ok(&["validate"]);

    project.write(path, &project.read(path).replace("Improve", "Degrade"));
    project.refused(&["validate"], "differs from the database at line 3");
    project.ok(&["validate", "--repair"]);
}
