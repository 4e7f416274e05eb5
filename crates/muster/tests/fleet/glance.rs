//! The sidebar's tree and the board.

use super::*;

const REPOSITORIES: [&str; 6] = ["billing", "search", "mobile", "docs", "infra", "web"];

/// Six agents in worktrees of each repository, named like `bi-job0`. Every third is blocked.
fn thirty_six() -> (Fleet, Vec<(String, bool)>) {
    let fleet = Fleet::with("onboarding = false");
    let (sandbox, mut agents) = (&fleet.sandbox, Vec::new());
    for repository in REPOSITORIES {
        if repository != "billing" {
            sandbox.repository(repository, &[("app.txt", "one\n")]);
        }
        sandbox.open_pane(repository);
        for number in 0..6 {
            let (name, is_blocked) = (format!("{}-job{number}", &repository[..2]), number % 3 == 2);
            let made = sandbox.api(
                "worktree.create",
                json!({ "cwd": sandbox.home().join(repository), "branch": name }),
            );
            let (pane_id, state) =
                (&made["root_pane"]["pane_id"], ["idle", "working", "blocked"][number % 3]);
            sandbox.api(
                "pane.report_agent",
                json!({ "pane_id": pane_id, "source": "test", "agent": "bot", "state": state }),
            );
            agents.push((name, is_blocked));
        }
    }
    (fleet, agents)
}

fn sidebar(screen: &str) -> String {
    screen.lines().flat_map(|line| line.chars().take(25).chain(['\n'])).collect()
}

#[test]
fn all_fit_a_large_sidebar_and_those_that_need_you_fit_a_small_one() {
    let (fleet, agents) = thirty_six();
    let screen = Screen::attach(&fleet.sandbox, 160, 45);
    let shown = screen.wait_until("all of them", |it| {
        agents.iter().all(|(name, _)| sidebar(it).matches(name).count() == 1)
    });
    assert!(REPOSITORIES.iter().all(|it| sidebar(&shown).contains(it)), "{shown}");
    screen.resize(80, 24);
    let shown =
        sidebar(&screen.wait_until("a fold", |it| it.contains("12 need you") && it.contains('↓')));
    assert!(agents.iter().all(|(name, is_blocked)| !is_blocked || shown.contains(name)), "{shown}");
    assert!(!shown.contains("job0") && shown.contains("+4"), "{shown}");

    screen.press(&["ctrl+b", "shift+b"]);
    screen.wait_for("Board · 36 of 36 · 12 need you");
    screen.send("/billing");
    let shown = screen.wait_for("Board · 6 of 36");
    assert!(shown.contains("bi-job5") && !shown.contains("se-job"), "{shown}");
    screen.send(" blocked\rax");
    screen.wait_for("bi-job2, bi-job5");
    screen.send("y");
    screen.wait_for("Board · 0 of 34");
}

#[test]
fn a_word_from_a_task_finds_its_agent_and_one_prompt_goes_to_several() {
    let fleet = Fleet::with("onboarding = false");
    for (name, task) in [
        ("ann", ": fix the invoice rounding"),
        ("bob", ": fix the login page"),
        ("cat", ": fix the invoice footer"),
    ] {
        fleet.start(name);
        fleet.prompt(name, task, &["--wait"]);
    }
    let row = fleet.sandbox.json(&["board", "--json"])["rows"][1].take();
    assert_eq!(
        [&row["name"], &row["repository"], &row["branch"], &row["task"], &row["verdict"]],
        ["bob", "billing", "main", ": fix the login page", "unchecked"]
    );
    assert!(row["load"]["memory_bytes"].as_u64().unwrap() > 0, "{row}");

    let screen = Screen::attach(&fleet.sandbox, 160, 45);
    screen.wait_for("bob");
    screen.press(&["ctrl+b", "shift+b"]);
    screen.send("/invoice\r");
    screen.wait_for("Board · 2 of 3");
    screen.send("ap: again\r");
    wait_until("both prompts", || fleet.sandbox.read("heard").matches(": again").count() == 2);
    screen.send("q");
    screen.press(&["ctrl+b", "g"]);
    screen.send("login\r");
    fleet.wait_for("bob", "/focused", json!(true));
}

#[test]
fn an_agent_hangs_under_the_one_that_started_it() {
    let fleet = Fleet::with("onboarding = false");
    fleet.start("lead");
    fleet.start("other");
    fleet.prompt("lead", "muster agent start mate --kind robot", &["--wait"]);
    let shown = sidebar(&Screen::attach(&fleet.sandbox, 100, 30).wait_for("mate"));
    let row = |name| shown.lines().position(|it| it.contains(name)).unwrap();
    assert!(row("lead") < row("└ ○ mate") && row("└ ○ mate") < row("other"), "{shown}");
}

#[test]
fn the_dashboard_has_the_rows_and_says_who_waits() {
    let fleet = Fleet::with("");
    fleet.sandbox.run_in("billing", &["init", "--check", "true"]).ok();
    fleet.start("ann");
    fleet.prompt("ann", "fail '<b>no credit'", &["--wait"]);
    let written = fleet.sandbox.run_in("billing", &["dashboard", "--json"]).json();
    let page = fleet.sandbox.read(written["html"].as_str().unwrap());
    assert!(
        page.contains("ann, error: &lt;b&gt;no credit") && !page.contains("Nothing waits"),
        "{page}"
    );
}

#[test]
fn a_wait_for_many_names_who_got_there() {
    let fleet = Fleet::with("");
    for name in ["ann", "bob"] {
        fleet.start(name);
        fleet.prompt(name, &format!("hold {name}"), &[]);
    }
    let wait =
        |flags: &[&str]| fleet.sandbox.run(&[&["agent", "wait", "ann", "bob"], flags].concat());
    let names = |reply: Value| {
        Vec::from_iter(reply["agents"].as_array().unwrap().iter().map(|it| it["name"].clone()))
    };
    assert!(wait(&[]).stderr.contains("--any or --all"));
    fleet.sandbox.write("bob", "");
    assert_eq!(names(wait(&["--any"]).json()), ["bob"]);
    assert!(wait(&["--all", "--timeout", "200"]).stderr.contains("timeout"));
    fleet.sandbox.write("ann", "");
    let both = names(wait(&["--all"]).json());
    assert!(both == ["ann", "bob"] || both == ["bob", "ann"], "{both:?}");
}
