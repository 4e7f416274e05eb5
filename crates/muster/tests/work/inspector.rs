//! The inspector and the inbox, on the real client's screen.

use muster_testkit::Screen;

use super::{CHECK, LARGE, SMALL, Session, settings};

fn attach(session: &Session, cols: u16, rows: u16) -> Screen {
    let screen = Screen::attach(&session.sandbox, cols, rows);
    screen.wait_for("helper");
    screen
}

fn inspect(session: &Session, cols: u16, rows: u16) -> Screen {
    let screen = attach(session, cols, rows);
    screen.press(&["ctrl+b", "d"]);
    screen.wait_for("Risks");
    screen
}

#[test]
fn one_key_sends_the_failure_and_one_closes_the_goal() {
    let session = Session::with("");
    let agent = session.agent();
    agent.turn(LARGE, "echo broken > app.txt");
    let screen = inspect(&session, 120, 40);
    screen.wait_for("│ app says: broken");
    screen.send("d");
    screen.wait_for("+broken");
    screen.send("q");
    screen.send("x");
    screen.wait_for("cannot close");

    session.sandbox.write("turn", "echo works again > app.txt");
    screen.send("s");
    screen.wait_for("1 check passed on these files");
    screen.send("c");
    muster_testkit::wait_until("another run", || session.runs() == 3);
    agent.settle();
    session.write("app.txt", "works by hand\n");
    screen.wait_for("app.txt changed since the checks ran");
    screen.send("c");
    screen.wait_for("1 check passed on these files");
    screen.send("x");
    screen.wait_for("No goal is open");
}

#[test]
fn changed_checks_are_trusted_after_they_were_shown() {
    let session = Session::with("");
    let agent = session.agent();
    session.write("muster.toml", &settings(&format!("{CHECK}; : {} hidden", " ".repeat(200)), ""));
    agent.wait_for("verdict", "needs_human");
    let screen = inspect(&session, 50, 30);
    screen.wait_for("trust the checks");
    screen.send("t");
    screen.wait_until("all of the change", |text| {
        text.replace(['│', ' ', '\n'], "").contains("hidden")
    });
    assert_eq!(session.runs(), 0);
    screen.send("y");
    agent.wait_for("verdict", "verified");
}

#[test]
fn decisions_are_answered_in_the_inspector_the_inbox_and_a_pane() {
    let session = Session::with("");
    let agent = session.agent();
    session.muster(&["decision", "open", "Ship on Friday?"]);
    let screen = inspect(&session, 120, 40);
    screen.wait_for("? D-0001 Ship on Friday?");
    screen.send("n");
    screen.wait_for("nothing waits for you");
    screen.send("q");

    let edit =
        serde_json::json!({ "kind": "before_edit", "paths": [session.root.join("migrations/1")] });
    let question = "May the agent edit protected migrations/1?";
    assert!(agent.hook(edit.clone())["refusal"].to_string().contains(question));
    session.muster(&["decision", "open", question]);
    screen.press(&["ctrl+b", "i"]);
    screen.wait_for("y approve");
    screen.send("y");
    screen.wait_for("Nothing needs you");
    assert!(agent.hook(edit)["refusal"].is_null());

    session.muster(&["decision", "open", "And on Monday?"]);
    screen.send("q");
    screen.press(&["ctrl+b", "v"]);
    screen.send("muster decision approve\r");
    screen.wait_for("Type yes");
    screen.send("yes\r");
    screen.wait_for("D-0003 approved");
    assert!(session.muster(&["decision", "list"]).contains("rejected"));
}

#[test]
fn a_failure_waits_in_the_inbox_and_is_sent_from_there() {
    let session = Session::with("");
    let agent = session.agent();
    agent.turn(SMALL, "echo broken > app.txt");
    agent.settle();
    let screen = attach(&session, 120, 40);
    screen.press(&["ctrl+b", "i"]);
    screen.wait_for("s send the failure");
    session.sandbox.write("turn", "echo works again > app.txt");
    screen.send("s");
    agent.wait_for("verdict", "verified");
}
