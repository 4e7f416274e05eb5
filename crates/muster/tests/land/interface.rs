//! The keys, on the real client's screen.

use muster_testkit::Screen;

use super::*;

#[test]
fn one_key_lands_and_the_inbox_shows_what_holds_a_branch() {
    let shop = Shop::new();
    shop.verified("a", "echo two > app.txt");
    let pane = shop.agent("a", "true");
    shop.sandbox.api("pane.focus", json!({ "pane_id": pane }));
    shop.sandbox.write("shop/app.txt", "mine\n");
    let screen = Screen::attach(&shop.sandbox, 140, 40);
    screen.wait_for("verified");
    screen.press(&["ctrl+b", "y"]);
    shop.wait_for("a", "state", "held");
    screen.press(&["ctrl+b", "i"]);
    screen.wait_for("L try again");
    screen.wait_for("it would overwrite your uncommitted app.txt");
    shop.sh("shop", "git checkout -q app.txt");
    screen.send("L");
    shop.wait_for("a", "state", "landed");
    screen.send("q");
    screen.press(&["ctrl+b", "d"]);
    screen.wait_for("landed: main has it as of");
}

#[test]
fn the_answer_to_an_agents_request_lands_it_or_ends_it() {
    let shop = Shop::new();
    shop.verified("a", "touch a");
    let pane = shop.agent("a", "muster land");
    shop.sandbox.api("pane.focus", json!({ "pane_id": pane }));
    let screen = Screen::attach(&shop.sandbox, 140, 40);
    screen.wait_for("helper");
    screen.press(&["ctrl+b", "d"]);
    for (id, key, state) in [("D-0001", "n", "cancelled"), ("D-0002", "y", "landed")] {
        shop.prompt(&pane, "fix the typo");
        screen.wait_for(&format!("? {id} Land the branch a?"));
        screen.send(key);
        shop.wait_for("a", "state", state);
    }
}
