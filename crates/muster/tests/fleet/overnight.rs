//! Limits, stalls, budgets, memory, and word to someone who is away.

use super::*;

const LIMIT: &str = "fail 'Usage limit reached. Try again in 2 hours'";

#[test]
fn one_limit_is_one_entry_holds_the_queues_and_one_key_resumes_all() {
    let fleet = Fleet::with("onboarding = false");
    for name in ["ann", "bob"] {
        fleet.start(name);
        fleet.prompt(name, LIMIT, &["--wait"]);
        fleet.prompt(name, &format!(": next for {name}"), &["--queue"]);
    }
    fleet.kill_server();
    fleet.wait_for("ann", "/pause/cause", json!("usage_limit"));
    let attention = fleet.agent("ann")["attention"].take();
    let wait_ms = attention["resets_at_unix_ms"].as_u64().unwrap()
        - attention["since_unix_ms"].as_u64().unwrap();
    assert_eq!((&attention["reason"], (wait_ms + 30_000) / 60_000), (&json!("error"), 120));
    let [entry] = &fleet.inbox()[..] else { panic!("{:?}", fleet.inbox()) };
    assert_eq!([&entry["name"], &entry["word"]], ["ann, bob", "limited"]);
    fleet.sandbox.write("tasks.md", "- : fix later (name: later)");
    fleet.sandbox.run_in("billing", &["new", "--from", "../tasks.md", "--agent", "robot"]).ok();
    assert!(fleet.sandbox.run(&["board"]).ok().contains("robot is limited until"));
    assert!(!fleet.sandbox.read("heard").contains("next"));

    let screen = Screen::attach(&fleet.sandbox, 140, 40);
    screen.wait_for("needs you");
    screen.press(&["ctrl+b", "i"]);
    screen.wait_for("w resume at the reset");
    screen.send("y");
    let heard = || fleet.sandbox.read("heard");
    wait_until("the queues and the task", || {
        ["next for ann", "next for bob", "fix later"].iter().all(|it| heard().contains(it))
    });
    assert_eq!(heard().matches("Continue").count(), 2);
}

#[test]
fn a_resume_at_the_reset_needs_nobody() {
    let fleet = Fleet::with("");
    fleet.start("ann");
    assert!(fleet.sandbox.run(&["agent", "resume"]).stderr.contains("agent_not_paused"));
    fleet.prompt("ann", LIMIT, &["--wait"]);
    fleet.sandbox.run(&["agent", "resume", "--at-reset"]).ok();
    assert_eq!(
        (&fleet.agent("ann")["pause"]["will_resume"], fleet.inbox().len()),
        (&json!(true), 0)
    );
}

#[test]
fn a_spinner_alone_is_a_stall_and_a_busy_command_is_not() {
    let fleet = Fleet::with("[agents]\nstall_minutes = 0.05");
    fleet.sandbox.script(
        "spin",
        r#"exec perl -e '$| = 1; for (;;) { print "\rThinking… ", $n++, "s"; sleep 1 }'"#,
    );
    fleet.sandbox.script(
        "grind",
        "exec perl -e 'for (;;) { $n++ for 1..500000; select undef, undef, undef, 0.1 }'",
    );
    for name in ["grind", "spin"] {
        fleet.start(name);
        fleet.prompt(name, name, &[]);
    }
    fleet.wait_for("spin", "/concern/kind", json!("stalled"));
    let [entry] = &fleet.inbox()[..] else { panic!("{:?}", fleet.inbox()) };
    assert_eq!([&entry["name"], &entry["word"]], ["spin", "stalled"]);
}

#[test]
fn a_stall_shows_beside_a_busy_ledger_and_outlasts_a_crash() {
    let fleet = Fleet::with("[agents]\nstall_minutes = 0.1");
    fleet.start("ann");
    fleet.prompt("ann", "hold ever", &[]);
    fleet.sandbox.run_in("billing", &["goal", "start", "Other work"]).ok();
    let stall = wait_for("a stall", || {
        fleet.sandbox.run_in("billing", &["task", "add", "More"]);
        Some(fleet.agent("ann")["concern"].take()).filter(|it| it["kind"] == "stalled")
    });
    fleet.kill_server();
    fleet.sandbox.write("retry", "Retrying in 5s (attempt 2/10)\n");
    fleet.start("bob");
    fleet.prompt("bob", "cat ~/retry; hold ever", &[]);
    // That shows once a round has been made.
    fleet.wait_for("bob", "/retrying", json!(true));
    assert_eq!(fleet.agent("ann")["concern"], stall);
}

#[test]
fn a_retry_shows_and_a_budget_interrupts() {
    let fleet = Fleet::with("[agents]\nbudget_minutes = 0.04");
    fleet.start("ann");
    fleet.prompt("ann", "cat ~/retry; head -c 1 > ~/key", &[]);
    fleet.wait_for("ann", "/pause/cause", json!("budget"));
    wait_until("Escape", || fleet.sandbox.read("key") == "\x1b");
    wait_until("the question", || fleet.inbox().iter().any(|it| it["word"] == "over budget"));
    fleet.start("bob");
    fleet.sandbox.write("retry", "Retrying in 5s (attempt 2/10)\n");
    fleet.prompt("bob", "cat ~/retry; hold ever", &[]);
    fleet.wait_for("bob", "/retrying", json!(true));
}

#[test]
fn a_runaway_is_named_and_new_tasks_wait_for_it() {
    let fleet = Fleet::with("[agents]\nmax_memory_mb = 150");
    fleet.sandbox.script("hog", r#"exec perl -e '$x = "x"; $x x= 160e6; select undef, undef, undef, 0.05 until -e "$ENV{HOME}/free"'"#);
    fleet.start("ann");
    fleet.prompt("ann", "hog", &[]);
    fleet.wait_for("ann", "/concern/process", json!("perl"));
    fleet.sandbox.write("tasks.md", "- : fix later (name: later)");
    fleet.sandbox.run_in("billing", &["new", "--from", "../tasks.md", "--agent", "robot"]).ok();
    assert!(fleet.sandbox.run(&["board"]).ok().contains("memory is short"));
    fleet.sandbox.write("free", "");
    wait_until("the task", || fleet.sandbox.read("heard").contains("fix later"));
    assert_eq!(fleet.inbox(), [] as [Value; 0]);
}

#[test]
fn the_kernel_would_take_an_agent_before_the_server() {
    let fleet = Fleet::with("");
    let score = |pid: &str| {
        std::fs::read_to_string(format!("/proc/{}/oom_score_adj", pid.trim()))
            .ok()?
            .trim()
            .parse::<i32>()
            .ok()
    };
    fleet.start("ann");
    fleet.prompt("ann", "echo $$ > ~/pid", &["--wait"]);
    let server = score(&fleet.sandbox.api("server.status", json!({}))["server"]["pid"].to_string());
    assert!(server.is_none() || score(&fleet.sandbox.read("pid")) > server);
}

#[test]
fn a_burst_is_one_message_whose_text_is_never_run_and_a_slow_command_holds_nothing_up() {
    let fleet = Fleet::with("[notify]\ncommand = 'cat >> ~/told; exec sleep 20'");
    let panes = ["ann", "bob"].map(|name| fleet.start(name));
    let block = |pane: &str, message: &str| {
        fleet.sandbox.api("pane.report_agent", json!({ "pane_id": pane, "source": "test", "agent": "robot", "state": "blocked", "message": message }))
    };
    fleet.prompt("ann", ": fix the login", &["--wait"]);
    block(&panes[0], "Run $(touch ~/ran) with ghp_0123456789abcdefghijklmnopqrstuvwxyz?");
    block(&panes[1], "Delete it?");
    let messages = |count| {
        wait_for("word", || {
            let told = Vec::from_iter(
                fleet.sandbox.read("told").lines().flat_map(serde_json::from_str::<Value>),
            );
            (told.len() == count).then_some(told)
        })
    };
    let first = messages(1).remove(0);
    assert_eq!(
        [&first["agent"], &first["repository"], &first["task"], &first["reason"]],
        ["ann", "billing", ": fix the login", "permission"]
    );
    assert!(
        first["count"] == 2
            && first["question"].as_str().unwrap().contains("$(touch")
            && !first.to_string().contains("ghp_0"),
        "{first}"
    );
    block(&fleet.start("cat"), "Sure?");
    assert_eq!(messages(2)[1]["count"], 1);
    assert!(!fleet.sandbox.home().join("ran").exists());
}
