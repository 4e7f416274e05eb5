//! What a review shows, and when work waits in the inbox.

use serde_json::json;

use super::{Session, numbered, refusal};

#[test]
fn a_branch_shows_its_commits_and_uncommitted_work_and_not_the_main_lines() {
    let session = Session::with("");
    let agent = session.agent_on_branch();
    agent.does("echo one > a.txt; git add -A; git commit -qm A");
    agent.does("echo works too >> app.txt; echo x > ignored.log");
    session.commit(&[("later.txt", "on main\n")]);
    assert_eq!(agent.files("base"), ["a.txt +1 -0", "app.txt +1 -0"]);
    assert_eq!(agent.files("turn"), ["app.txt +1 -0"]);
    for text in [
        agent.run("review show", &[]).ok(),
        session.muster(&["work", "diff", "--pane", &agent.pane]),
    ] {
        assert!(
            text.contains("+one") && text.contains("+works too") && !text.contains("on main"),
            "{text}"
        );
    }

    agent.run("review done", &[]).ok();
    assert_eq!(agent.files("reviewed"), [""; 0]);
    agent.does("git commit -qam B; git rebase -q main; echo two >> a.txt");
    assert_eq!(agent.files("reviewed"), ["a.txt +1 -0"]);
}

#[test]
fn the_main_checkout_shows_all_since_the_agent_began() {
    let session = Session::with("");
    session.write("mine.txt", "from before\n");
    let agent = session.agent();
    agent.does("echo one > a.txt; git add a.txt; git commit -qm A");
    agent.does("echo more >> mine.txt");
    assert_eq!(agent.files("base"), ["a.txt +1 -0", "mine.txt +1 -0"]);
    assert!(refusal(agent.run("review discard", &[])).contains("worktree of its own"));
}

#[test]
fn a_project_without_muster_is_reviewed_and_has_no_checkpoints() {
    let session = Session::plain();
    let agent = session.agent();
    agent.does("echo more >> app.txt");
    assert_eq!(agent.files("base"), ["app.txt +1 -0"]);
    assert!(refusal(agent.run("turn list", &[])).contains("muster init"));
}

#[test]
fn files_come_in_the_order_to_read_them_and_say_what_their_lines_do_not() {
    let session = Session::with("");
    session.commit(&[
        ("old.txt", &numbered(30)),
        ("run.sh", "true\n"),
        ("tests/test_a.py", "def test_a(): pass\n"),
    ]);
    let agent = session.agent_on_branch();
    agent.does(
        r"mv old.txt new.txt; echo last >> new.txt; chmod +x run.sh; printf 'a\0b' > blob; ln -s app.txt link
          echo x > Cargo.lock; mkdir migrations; echo x > migrations/1.sql; echo '# more' >> tests/test_a.py",
    );
    let review = agent.review("base");
    let said = |it: &serde_json::Value| {
        let parts =
            ["path", "old_path", "role", "remark"].into_iter().filter_map(|key| it[key].as_str());
        Vec::from_iter(parts).join(" | ")
    };
    assert_eq!(
        Vec::from_iter(review["files"].as_array().unwrap().iter().map(said)),
        [
            "migrations/1.sql | unapproved",
            "tests/test_a.py | test",
            "blob | binary, 3 bytes",
            "link | link",
            "new.txt | old.txt",
            "run.sh | file → executable",
            "Cargo.lock | generated",
        ]
    );
}

#[test]
fn finished_work_waits_until_it_is_dealt_with_and_not_until_it_is_seen() {
    let session = Session::with("");
    let agent = session.agent_on_branch();
    agent.does("echo works well > app.txt; echo one > a.txt");
    session.sandbox.api("pane.focus", json!({ "pane_id": agent.pane }));
    assert_eq!(agent.inbox(), ["to review: verified, 2 files +2 −1"]);
    agent.run("review done", &[]).ok();
    assert_eq!(agent.inbox(), [""; 0]);

    agent.does("echo two >> a.txt");
    agent.run("review discard", &[]).ok();
    assert_eq!(agent.work()["review"]["discarded"], true);
    assert!(!agent.inbox().concat().contains("to review"));
    let work = agent.does("echo three >> a.txt");
    assert_eq!(work["review"]["discarded"], false, "new work must not be cleaned away");
}

#[test]
fn a_huge_line_and_escape_sequences_do_no_harm() {
    let session = Session::with("");
    let agent = session.agent_on_branch();
    agent.does(r#"printf 'a\033]0;title\007b\n' > "$(printf 'odd\033[2Jname')""#);
    session.sandbox.write("topic/huge.txt", "x".repeat(50 << 20));
    let text = agent.run("review show", &[]).ok();
    assert!(text.contains("odd␛[2Jname") && text.contains("too large to show, 50 MiB"), "{text}");
    assert!(!text.contains(['\x1b', '\x07']) && text.len() < 4096);
}
