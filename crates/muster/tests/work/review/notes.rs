//! Notes: following their lines, reaching the agent, and what became of them.

use muster_os::process::{self, Signal};
use muster_testkit::wait_until;
use serde_json::{Value, json};

use super::{Agent, SMALL, Session, numbered, refusal};

/// Each as `path:line state`.
fn notes(agent: &Agent) -> Vec<String> {
    let note = |it: &Value| {
        format!("{}:{} {}", it["path"].as_str().unwrap(), it["line"], it["state"].as_str().unwrap())
    };
    agent.review("base")["notes"].as_array().unwrap().iter().map(note).collect()
}

#[test]
fn notes_follow_their_lines_outlive_a_crash_and_go_as_one_prompt() {
    let session = Session::with("");
    session.sandbox.write("lines", numbered(40));
    let agent = session.agent_on_branch();
    agent.does("cp ~/lines a.txt");
    for (place, text) in
        [("a.txt:5", "rename this"), ("a.txt:20-21", "drop these"), ("a.txt:35", "why?")]
    {
        agent.run("review note", &[place, text]).ok();
    }
    agent.does("(echo top; cat a.txt) > b.txt; rm a.txt");
    let pid =
        || session.sandbox.try_api("server.status", json!({})).ok()?["server"]["pid"].as_u64();
    let old = pid().unwrap();
    process::signal(old as u32, Signal::KILL).unwrap();
    wait_until("a new server", || pid().is_some_and(|new| new != old));
    assert_eq!(notes(&agent), ["b.txt:6 unsent", "b.txt:21 unsent", "b.txt:36 unsent"]);

    session.sandbox.write("prompts", "");
    session.sandbox.write(
        "turn",
        "sed 's/^line 5$/line five/; /^line 2[01]$/d' b.txt > ~/new; cp ~/new b.txt",
    );
    agent.run("review send", &[]).ok();
    agent.settle();
    let prompts = session.sandbox.read("prompts").replace('\r', "\n");
    assert_eq!(prompts.matches("[200~").count(), 1, "{prompts}");
    assert!(prompts.contains("b.txt:6\n> line 5\nrename this"), "{prompts}");
    assert!(prompts.contains("b.txt:21-22\n> line 20\n> line 21\ndrop these"), "{prompts}");
    assert_eq!(notes(&agent), ["b.txt:6 changed", "b.txt:21 removed", "b.txt:34 unchanged"]);
    assert_eq!(agent.files("reviewed"), ["b.txt +1 -3"]);
    assert!(refusal(agent.run("review send", &[])).contains("no note is waiting"));
}

#[test]
fn notes_wait_for_the_end_of_a_turn() {
    let session = Session::with("");
    let agent = session.agent_on_branch();
    session.sandbox.write("busy", "");
    session.sandbox.write("turn", "while [ -e ~/busy ]; do sleep 0.02; done");
    session.sandbox.api("agent.prompt", json!({ "target": agent.pane, "text": SMALL }));
    agent.run("review note", &["app.txt:1", "say more"]).ok();
    agent.run("review send", &[]).ok();
    let info = session.sandbox.api("agent.get", json!({ "target": agent.pane }));
    assert_eq!(info["agent"]["queued_prompts"], 1);
    std::fs::remove_file(session.sandbox.home().join("busy")).unwrap();
    wait_until("the note", || session.sandbox.read("prompts").contains("say more"));
}

#[test]
fn a_note_that_has_no_line_or_no_reader_is_refused_and_nothing_is_lost() {
    let session = Session::with("");
    let agent = session.agent_on_branch();
    assert!(refusal(agent.run("review note", &["app.txt:9", "x"])).contains("ends at line 1"));
    assert!(refusal(agent.run("review note", &["none.txt:1", "x"])).contains("no file"));
    assert!(refusal(agent.run("review note", &["../app/app.txt:1", "x"])).contains("no file"));
    assert!(refusal(agent.run("review note", &["app.txt:1", " "])).contains("empty"));
    assert_eq!(agent.run("review note", &["app.txt", "x"]).code, 2);

    let shell = Agent { sandbox: &session.sandbox, pane: session.sandbox.open_pane(&session.root) };
    shell.run("review note", &["app.txt:1", "x"]).ok();
    assert!(refusal(shell.run("review send", &[])).contains("no agent"));
    assert_eq!(notes(&shell), ["app.txt:1 unsent"]);
    shell.run("review drop", &["1"]).ok();
    assert_eq!(notes(&shell), [""; 0]);
}
