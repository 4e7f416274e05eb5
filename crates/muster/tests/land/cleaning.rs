//! `muster clean`, and removing a worktree by its branch.

use super::*;

#[test]
fn clean_removes_what_has_landed_or_been_discarded_and_nothing_else() {
    let shop = Shop::with("[land]\nstrategy = 'squash'");
    for name in ["landed", "edited", "discarded", "open"] {
        shop.task(name, &format!("touch {name}; echo mine > notes.local"), &[]);
        shop.settled(name);
    }
    shop.edited("fresh", "true");
    shop.land(&["landed", "edited"]);
    shop.sh(".muster/worktrees/shop/edited", "touch more");
    shop.muster(&["review", "discard", "discarded"]).ok();
    assert_has(&shop.muster(&["clean", "--dry-run"]).ok(), "would remove landed");
    let reply = shop.muster(&["clean", "--json"]).json();
    assert_eq!(shop.branches(), "edited fresh main open");
    assert_eq!(reply["skipped"][0]["detail"], "it was edited after it landed");
    let trash = reply["removed"][0]["trash"].as_str().unwrap();
    assert_eq!(shop.sh(trash, "ls | xargs"), "discarded notes.local");
    assert_eq!(shop.sh("", "ls .muster/worktrees/shop | xargs"), "edited open");
    assert_eq!(shop.sandbox.api("agent.list", json!({}))["agents"].as_array().unwrap().len(), 2);

    shop.muster(&["worktree", "remove", "fresh"]).ok();
    assert!(!shop.path("fresh").exists());
    assert_has(&shop.muster(&["worktree", "remove", "open"]).stderr, "holds work");
}

#[test]
fn clean_leaves_an_agent_at_work_alone_and_is_not_for_agents() {
    let shop = Shop::new();
    shop.task("a", "touch a", &[]);
    shop.settled("a");
    shop.land(&["a"]);
    shop.sandbox
        .write("turn-a", "muster clean; touch ~/asked; while [ ! -e ~/go ]; do sleep 0.02; done");
    shop.muster(&["agent", "prompt", "a", "what is next?"]).ok();
    wait_until("the agent", || shop.path("asked").exists());
    assert_has(&shop.sandbox.read("said-a"), "only a person");
    assert_has(&shop.muster(&["clean"]).ok(), "is working");
    assert_eq!(shop.branches(), "a main");
}
