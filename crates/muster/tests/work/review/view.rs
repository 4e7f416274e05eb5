//! The review on the real client's screen.

use muster_testkit::{Screen, wait_until};
use serde_json::json;

use super::{Agent, Session, numbered};

fn open(agent: &Agent, cols: u16, rows: u16) -> Screen {
    agent.sandbox.api("pane.focus", json!({ "pane_id": agent.pane }));
    let screen = Screen::attach(agent.sandbox, cols, rows);
    screen.wait_for("helper");
    screen.press(&["ctrl+b", "shift+v"]);
    screen.wait_for("since reviewed");
    screen
}

/// Searches, and waits until the cursor is on the line.
fn go_to(screen: &Screen, text: &str) {
    screen.send(format!("/{text}\r"));
    screen.wait_until(text, |shown| {
        shown.lines().any(|row| row.rsplit_once('▌').is_some_and(|it| it.1.contains(text)))
    });
}

/// The column and the row of a text, counted from 1.
fn place_of(screen: &Screen, text: &str) -> (usize, usize) {
    let shown = screen.wait_for(text);
    let (row, line) = shown.lines().enumerate().find(|it| it.1.contains(text)).unwrap();
    (line[..line.find(text).unwrap()].chars().count() + 1, row + 1)
}

#[test]
fn notes_are_written_sent_and_answered_without_leaving() {
    let session = Session::with("");
    session.commit(&[("a.txt", &numbered(200))]);
    let agent = session.agent_on_branch();
    agent.does("sed 's/^line 150$/line 150, changed/' ../app/a.txt > a.txt; git commit -qam A; echo fresh > b.txt");
    let screen = open(&agent, 80, 24);
    screen.wait_for("2 files +2 −1 against main");
    screen.wait_for("146 unchanged lines");
    go_to(&screen, "150, changed");
    screen.send("cuse words\r");
    screen.wait_for("● unsent  use words");

    session
        .sandbox
        .write("turn", "sed 's/150, changed/150 in words/' a.txt > ~/new; cp ~/new a.txt");
    screen.send("s");
    screen.wait_for("✓ changed  use words");
    let shown = screen.wait_for("+ line 150 in words");
    assert!(shown.contains("1 file +1 −1 since you last") && !shown.contains("fresh"), "{shown}");
    assert!(session.sandbox.read("prompts").contains("a.txt:150"));
    agent.settle();
    screen.send("d");
    screen.wait_for("Reviewed");
    assert!(!agent.inbox().concat().contains("to review"));
}

#[test]
fn the_mouse_opens_a_gap_and_selects_a_range_on_either_side() {
    let session = Session::with("");
    session.commit(&[("a.txt", &numbered(20))]);
    let agent = session.agent_on_branch();
    agent.does("sed 's/^line \\(1[45]\\)$/row \\1/' ../app/a.txt > a.txt");
    let screen = open(&agent, 200, 50);
    let (x, y) = place_of(&screen, "10 unchanged lines");
    screen.send(format!("\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m"));
    screen.wait_for("line 7");
    let (x, y) = place_of(&screen, "- line 14");
    assert_eq!(place_of(&screen, "+ row 14").1, y, "the sides face each other");
    screen.send(format!("\x1b[<0;{x};{y}M\x1b[<32;{x};{0}M\x1b[<0;{x};{0}m", y + 1));
    screen.send("ckeep these\r");
    screen.wait_for("unsent");
    let note = agent.review("base")["notes"][0].take();
    assert_eq!(
        (&note["quote"], &note["on_removed"]),
        (&json!(["line 14", "line 15"]), &json!(true))
    );
}

#[test]
fn a_failure_shows_its_log_and_one_key_goes_back() {
    let session = Session::with("");
    let agent = session.agent_on_branch();
    agent.does("echo 1 > a.txt");
    agent.does("echo broken > app.txt");
    let screen = open(&agent, 120, 30);
    screen.wait_for("turn 2 broke it");
    screen.wait_for("app says: broken");
    screen.send("B");
    screen.wait_for("back to turn 1?");
    screen.send("y");
    screen.wait_for("1 file +1 −0");
    assert_eq!(agent.work()["verdict"], "verified");

    screen.send("t");
    screen.wait_for("✗ failed");
    screen.send("u");
    agent.wait_for("verdict", "failed");
    screen.send("G\r");
    screen.wait_for("1 file +1 −1 in turn 2");
}

#[test]
fn the_inbox_opens_it_and_a_protected_path_is_accepted_there() {
    let session = Session::with("");
    let agent = session.agent_on_branch();
    agent.does("echo 1 > a.txt; mkdir migrations; echo 'drop table' > migrations/1.sql");
    let screen = Screen::attach(&session.sandbox, 120, 30);
    screen.wait_for("helper");
    screen.press(&["ctrl+b", "i"]);
    screen.wait_for("y approve");
    screen.send("v");
    screen.wait_for("+ drop table");
    screen.send("y");
    agent.wait_for("verdict", "verified");
    screen.wait_for("protected");
    screen.send("m");
    screen.wait_for("1/2 viewed");
    screen.send("q");
    screen.wait_for("x dismiss");
}

#[test]
fn the_editor_opens_on_the_line_and_gets_escape() {
    let session = Session::with("");
    session
        .sandbox
        .script("vi", r#"echo "editing $1"; head -n 1 | od -c > ~/keys; echo by hand >> "$2""#);
    let agent = session.agent_on_branch();
    agent.does("printf 'one\\ntwo\\n' > a.txt");
    let screen = open(&agent, 120, 30);
    screen.wait_for("+ two");
    screen.send("Ge");
    screen.wait_for("editing +2");
    screen.press(&["esc"]);
    screen.wait_for("^[");
    screen.press(&["enter"]);
    screen.wait_for("+ by hand");
    assert!(session.sandbox.read("keys").contains("033"));
}

#[test]
fn a_long_review_is_read_to_its_end_at_any_size() {
    let session = Session::with("[verdicts]\nauto = false");
    let agent = session.agent_on_branch();
    for file in 0..250 {
        session
            .sandbox
            .write(format!("topic/f{file:03}"), format!("{}end of {file}\n", numbered(100)));
    }
    session.sandbox.write("topic/odd\x1b]0;owned\x07", "a\x1b]52;c;eA==\x07b\nthe last line\n");
    let screen = open(&agent, 100, 30);
    screen.wait_for("+ line 1");
    go_to(&screen, "end of 222");
    for (cols, rows) in [(1, 1), (12, 4), (200, 50)] {
        screen.resize(cols, rows);
        screen.send("jk");
    }
    wait_until("the end", || {
        screen.send("G");
        screen.text().contains("the last line")
    });
    screen.wait_for("a␛]52;c;eA==␇b");
    let received = String::from_utf8_lossy(&screen.received()).into_owned();
    assert!(!received.contains("\x1b]0;owned") && !received.contains("\x1b]52;"));
}
