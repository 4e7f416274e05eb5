//! `muster new`.

use muster_testkit::Screen;

use super::*;

const HOLD: &str =
    "touch $(basename $PWD); while [ ! -e ~/go-$(basename $PWD) ]; do sleep 0.02; done";

#[test]
fn one_line_starts_a_server_a_worktree_its_set_up_an_agent_and_a_goal() {
    let shop = Shop::with("[worktree]\nsetup = 'echo ready > made.local'\n[new]\nagent = 'helper'");
    shop.sh("shop", "git checkout -qb side; git commit -q --allow-empty -m Side");
    shop.sandbox.write("turn-anade-busqueda", "cp made.local search.txt");
    let started = shop.muster(&["new", "Añade la búsqueda", "--json"]).json()["started"][0].take();
    assert_eq!([&started["name"], &started["branch"]], ["anade-busqueda"; 2]);
    let work = shop.settled("anade-busqueda");
    assert_eq!((&work["verdict"], &work["goal_id"]), (&json!("verified"), &json!("G-0001")));
    assert_eq!(shop.pane(started["pane_id"].as_str().unwrap())["agent"], "helper");
    let path = started["path"].as_str().unwrap();
    assert_eq!(
        shop.sh(path, "cat search.txt; git rev-parse HEAD"),
        format!("ready\n{}", shop.main())
    );
    assert_has(&shop.land(&["anade-busqueda"]), "G-0001 is closed");
    assert_eq!(shop.sh("shop", "git log -1 --format=%s main"), "Añade la búsqueda");
    assert_has(
        &shop.muster(&["new", "Añade la búsqueda"]).ok(),
        "anade-busqueda2: helper has the task",
    );
}

#[test]
fn a_failure_on_the_way_leaves_nothing_and_keeps_the_text() {
    let shop = Shop::with("[worktree]\nsetup = 'echo no network; test -e ~/online'");
    let ran =
        shop.muster(&["new", "fix the typo\nin two lines", "--name", "a", "--agent", "helper"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stdout, "no network");
    assert_eq!(
        (shop.branches(), shop.sh("shop", "git worktree list | wc -l")),
        ("main".into(), "1".into()),
        "{}",
        ran.stdout
    );
    assert_has(&shop.inbox(), "a: set-up failed");
    shop.sandbox.run(&["server", "stop"]).ok();
    shop.sandbox.write("online", "");
    shop.sandbox.start_server();
    shop.muster(&["new", "--start", "a"]).ok();
    assert_has(&shop.sandbox.read("prompts-a"), "in two lines");

    assert_has(&shop.muster(&["new", "x", "--name", "b", "--agent", "codex"]).stderr, "not found");
    assert_eq!(shop.branches(), "a main");
    assert_has(&shop.muster(&["new", "--cancel", "b", "--json"]).ok(), r#""text":"x""#);
}

#[test]
fn what_cannot_start_is_refused_before_anything_is_made() {
    let shop = Shop::new();
    shop.sandbox.write("cycle.md", "- a (name: a; after: b)\n- b (name: b; after: a)\n- c\n");
    for (args, cause) in [
        (&["x", "--after", "nobody"][..], "no task or branch"),
        (&["x", "--name", "main"], "already"),
        (&["x", "--name", "a b"], "no name for a branch"),
        (&["x", "--base", "nowhere"], "names no commit"),
        (&["x", "--attempts", "99"], "attempts"),
        (&["x", "--agent", "nobody"], "no agent is called"),
        (&[" "], "needs a text"),
        (&["--from", "../cycle.md"], "cycle: a, b"),
    ] {
        assert_has(&shop.muster(&[&["new", "--agent", "helper"], args].concat()).stderr, cause);
    }
    assert_eq!((shop.tasks().len(), shop.branches()), (0, "main".into()));
}

#[test]
fn a_task_waits_for_a_landing_through_a_crash_and_starts_from_that_code() {
    let shop = Shop::new();
    shop.task("first", "echo one > first", &[]);
    let waiting = shop.task("second", "cp first second", &["--after", "first"]);
    assert_eq!((&waiting["state"], &waiting["path"]), (&json!("waiting"), &Value::Null));
    shop.task("third", "", &["--after", "second"]);
    shop.settled("first");
    shop.kill_server();
    assert_eq!(shop.tasks(), ["first started", "second waiting", "third waiting"]);
    shop.land(&["first"]);
    wait_until("the second", || shop.tasks()[1] == "second started");
    assert_eq!(shop.settled("second")["branch"]["added"], 1);
    shop.muster(&["review", "discard", "second"]).ok();
    wait_until("a call for help", || {
        shop.inbox().contains("it waits for second, which was given up")
    });
}

#[test]
fn undone_work_is_waited_for_again_and_does_not_come_back_under_another_branch() {
    let shop = Shop::new();
    shop.task("first", "touch first", &[]);
    shop.settled("first");
    shop.land(&["first"]);
    shop.task("second", "touch second", &[]);
    shop.settled("second");
    shop.land(&["--undo"]);
    assert_eq!(shop.task("third", "", &["--after", "first"])["state"], "waiting");
    assert_has(&shop.refused(&["second"]), "It would bring back first, whose landing was undone");
    shop.land(&["first"]);
    shop.land(&["second"]);
    wait_until("the third", || shop.tasks()[2] == "third started");
}

#[test]
fn tasks_behind_one_that_fails_are_in_the_inbox_until_it_is_mended() {
    let shop = Shop::new();
    let first = shop.task("first", "touch broken", &[]);
    shop.task("second", "", &["--after", "first"]);
    shop.task("third", "", &["--after", "second"]);
    wait_until("a call for help", || shop.inbox().contains("it waits for second, which needs you"));
    assert_has(&shop.inbox(), "it waits for first, which needs you");
    shop.sandbox.write("turn-first", "mv broken mended");
    shop.prompt(first["pane_id"].as_str().unwrap(), "fix the typo");
    wait_until("quiet", || !shop.inbox().contains("needs you"));
}

#[test]
fn a_turn_that_passes_while_the_server_is_dead_gets_its_verdict() {
    let shop = Shop::new();
    shop.edited("side", "true");
    // It edits before it shows any sign of work, and ends the server before that can look.
    let turn = "read -r _; kill -STOP $(cat ~/server); touch broken; kill -KILL $(cat ~/server)";
    let (start, rest) = AGENT.split_once("while IFS=").unwrap();
    shop.sandbox
        .script("helper", &format!("{start}{turn}; report working; report done; while IFS={rest}"));
    let pane = shop.agent("side", "");
    let server = shop.sandbox.api("server.status", json!({}))["server"]["pid"].take();
    shop.sandbox.write("server", server.to_string());
    let _ = shop.sandbox.try_api("agent.prompt", json!({ "target": pane, "text": "fix the typo" }));
    wait_until("the verdict", || {
        let reply = shop.sandbox.try_api("pane.get", json!({ "pane_id": pane }));
        reply.is_ok_and(|it| it["pane"]["work"]["verdict"] == "failed")
    });
}

#[test]
fn a_list_keeps_a_limited_number_working_in_order() {
    let shop = Shop::new();
    shop.sandbox.write("tasks.md", "# Today\n- fix a\n- fix b\n- [x] fix old\n- fix c\n- fix d\n");
    ["fix", "fix-b", "fix-c", "fix-d"]
        .iter()
        .for_each(|it| drop(shop.sandbox.write(format!("turn-{it}"), HOLD)));
    shop.muster(&["new", "--from", "../tasks.md", "--max-running", "2", "--agent", "helper"]).ok();
    assert_eq!(shop.tasks(), ["fix started", "fix-b started", "fix-c waiting", "fix-d waiting"]);
    shop.muster(&["new", "--cancel", "fix-c"]).ok();
    shop.sandbox.write("go-fix-b", "");
    wait_until("the next", || shop.tasks()[2..] == ["fix-c cancelled", "fix-d started"]);
}

#[test]
fn a_first_run_dialog_goes_to_the_inbox_and_the_task_waits_for_it() {
    let shop = Shop::new();
    let ask = r"printf 'Trust this folder? (y/n) \033]7501;state=blocked:app=helper\033\\'; read answer; clear";
    shop.sandbox.script("helper", &format!("{ask}\n{AGENT}"));
    let task = shop.task("a", "touch a", &[]);
    assert_eq!((&task["state"], shop.sandbox.read("prompts-a")), (&json!("asking"), String::new()));
    assert_has(&shop.inbox(), task["pane_id"].as_str().unwrap());
    shop.sandbox.type_line(task["pane_id"].as_str().unwrap(), "y");
    wait_until("the task", || shop.sandbox.read("prompts-a").contains("fix the typo in a"));
}

#[test]
fn each_task_starts_once_however_often_the_server_is_killed() {
    let shop = Shop::with("[worktree]\nsetup = 'touch made.local'");
    let names = Vec::from_iter((0..6).map(|it| format!("t{it}")));
    let list: String = names.iter().map(|it| format!("- fix the typo (name: {it})\n")).collect();
    shop.sandbox.write("tasks.md", list);
    shop.muster(&[
        "new",
        "--from",
        "../tasks.md",
        "--max-running",
        "2",
        "--agent",
        "helper",
        "--no-wait",
    ])
    .ok();
    let mut dice = crate::survival::chaos::Dice(19);
    for _ in 0..12 {
        std::thread::sleep(std::time::Duration::from_millis(dice.below(700)));
        shop.kill_server();
    }
    wait_until("all", || shop.tasks().iter().all(|it| it.ends_with("started")));
    for name in names {
        shop.settled(&name);
        assert_eq!(
            shop.sandbox.read(format!("prompts-{name}")).matches("fix the typo").count(),
            1,
            "{name}"
        );
    }
}

#[test]
fn attempts_race_and_landing_one_offers_to_discard_the_others() {
    let shop = Shop::new();
    (1..=3).for_each(|it| {
        drop(shop.sandbox.write(format!("turn-a-{it}"), format!("echo {it} > app.txt")))
    });
    shop.task("a", "", &["--attempts", "3"]);
    ["a-1", "a-2", "a-3"]
        .iter()
        .for_each(|it| assert_eq!(shop.settled(it)["conflicts_with"], json!([])));
    assert_has(&shop.land(&["a-2"]), "discards the other attempts: a-1, a-3");
    assert_eq!(shop.inbox().matches("a-2 has landed; discard this attempt?").count(), 2);
}

#[test]
fn the_dialog_starts_a_task_and_keeps_its_text_after_a_refusal() {
    let shop = Shop::new();
    shop.sandbox.start_server();
    shop.sandbox.open_pane("shop");
    let screen = Screen::attach(&shop.sandbox, 120, 30);
    screen.wait_for("shop");
    screen.press(&["ctrl+b", "t"]);
    screen.wait_for("New task in shop");
    screen.send("fix the greeting\thelpe\r");
    screen.wait_for("no agent is called");
    screen.send("r\r");
    wait_until("the task", || {
        shop.sandbox.read("prompts-fix-greeting").contains("fix the greeting")
    });
}
