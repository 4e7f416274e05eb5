//! Sending a branch back to its agent, and what an agent may ask for.

use super::*;

fn prompts(shop: &Shop, name: &str) -> usize {
    shop.sandbox.read(format!("prompts-{name}")).matches("muster could not land").count()
}

#[test]
fn a_conflict_and_a_failure_go_back_to_their_agents_and_land_once_mended() {
    let shop = Shop::new();
    shop.verified("first", "echo first > app.txt; touch left");
    shop.verified("second", "echo second > app.txt");
    shop.verified("third", "touch right");
    let second = shop.agent("second", "git merge main; echo both > app.txt; git add app.txt");
    shop.agent("third", "git rebase main; git mv right other");
    shop.muster(&["land", "--all"]);
    shop.wait_for("second", "state", "landed");
    shop.wait_for("third", "state", "landed");
    assert_has(&shop.sandbox.read("prompts-second"), "conflicts with main in app.txt");
    assert_has(&shop.sandbox.read("prompts-third"), "left meets right");
    assert_eq!((prompts(&shop, "second"), prompts(&shop, "third")), (1, 1));
    assert_eq!(shop.sh("shop", "cat app.txt other; git log --merges --oneline"), "both");
    assert_eq!(shop.pane(&second)["landing"]["state"], "landed");
    shop.assert_every_landing_passed();
    wait_until("what has landed to leave the inbox", || !shop.inbox().contains("second"));

    shop.sandbox.write("turn-second", "touch more");
    shop.prompt(&second, "fix the typo");
    wait_until("the pane to go on", || shop.pane(&second)["landing"].is_null());
    assert!(!shop.main_has("more"));
}

#[test]
fn an_agent_that_cannot_mend_it_is_asked_a_limited_number_of_times() {
    let shop = Shop::new();
    shop.verified("busy", "touch right");
    shop.verified("lazy", "touch right lazy");
    shop.sh("shop", "touch left; git add left; git commit -qm Left");
    shop.agent("busy", "echo again >> notes.txt");
    shop.agent("lazy", "true");
    shop.refused(&["busy", "lazy"]);
    assert_has(&shop.wait_for("lazy", "state", "held").to_string(), "has changed nothing");
    assert_has(&shop.wait_for("busy", "state", "held").to_string(), "sent back 3 times");
    assert_eq!((prompts(&shop, "busy"), prompts(&shop, "lazy")), (3, 1));
    assert_eq!(shop.inbox().matches(r#""kind":"landing""#).count(), 2);

    shop.sandbox.write("turn-busy", "git rm -q right");
    shop.land(&["--send", "busy"]);
    shop.wait_for("busy", "state", "landed");
}

#[test]
fn a_branch_that_is_mended_by_deleting_a_test_is_held_for_that() {
    let shop = Shop::new();
    shop.sh("shop", "mkdir tests; printf 'def test_a():\\n    assert 1\\n' > tests/test_a.py; git add -A; git commit -qm Tests");
    shop.verified("a", "touch right");
    shop.sh("shop", "touch left; git add left; git commit -qm Left");
    let pane = shop.agent("a", "true");
    shop.refused(&["a"]);
    assert_eq!(shop.wait_for("a", "state", "held")["reason"], "failed");
    shop.sandbox.write("turn-a", "git rm -q right tests/test_a.py");
    shop.prompt(&pane, "fix the typo");
    shop.wait_for("a", "reason", "approval");
}

#[test]
fn nothing_is_committed_during_a_turn() {
    let shop = Shop::new();
    shop.edited("a", "true");
    let pane =
        shop.agent("a", "touch half; while [ ! -e ~/go ]; do sleep 0.02; done; mv half whole");
    shop.sandbox.api("agent.prompt", json!({ "target": pane, "text": "fix the typo" }));
    assert_has(&shop.land(&[&pane, "--no-wait"]), "waits for its agent");
    shop.sandbox.write("go", "");
    shop.wait_for("a", "state", "landed");
    assert_eq!(shop.sh("shop", "git log --format= --name-only -- half whole"), "whole");
}

#[test]
fn an_agents_request_is_a_decision_and_it_can_neither_undo_nor_skip_a_gate() {
    let shop = Shop::new();
    shop.verified("a", "touch a");
    let pane =
        shop.agent("a", "muster land --any-files --unchecked; muster land; muster land --undo");
    shop.prompt(&pane, "fix the typo");
    assert_has(&shop.sandbox.read("said-a"), "D-0001 asks a person");
    assert_has(&shop.sandbox.read("said-a"), "only a person can do this");
    wait_until("the decision", || shop.inbox().contains("An agent asks to put it on main"));
    assert_eq!((shop.main_has("a"), shop.trials()), (false, 0));

    let mut outside = shop.sandbox.command();
    outside.current_dir(shop.path("shop")).env("CLAUDECODE", "1").args(["land", "a"]);
    assert_has(&Ran::of(&mut outside, "").stdout, "D-0001 asks a person");

    shop.land(&["--all"]);
    assert!(shop.main_has("a"));
    wait_until("the question to go", || !shop.inbox().contains("D-0001"));
}

#[test]
fn a_project_may_land_whatever_is_verified_but_an_agent_may_not_choose_that() {
    let shop = Shop::with("[land]\nauto = true");
    shop.edited("a", "true");
    let pane = shop.agent("a", "touch a broken");
    shop.prompt(&pane, "fix the typo");
    assert_eq!(shop.landings(), Vec::<Value>::new());
    shop.sandbox.write("turn-a", "rm broken");
    shop.prompt(&pane, "fix the typo");
    shop.wait_for("a", "state", "landed");

    let shop = Shop::new();
    shop.edited("a", "true");
    let pane = shop
        .agent("a", r"printf '[land]\nauto = true\n' >> ../shop/muster.toml; touch a; muster land");
    shop.prompt(&pane, "fix the typo");
    assert_eq!(shop.landing("a")["reason"], "request");
}
