//! The inbox of the real interface, with an agent that is told from its screen.

use muster_os::process::Signal;
use muster_testkit::{Screen, wait_until};
use serde_json::json;

use super::stand_in::StandIn;

/// A client that looks at another workspace than the agent's.
fn attach_elsewhere(agent: &StandIn) -> Screen {
    agent.sandbox.api("workspace.create", json!({"label": "elsewhere", "focus": true}));
    let screen = Screen::attach(&agent.sandbox, 100, 30);
    screen.wait_for("elsewhere");
    screen
}

#[test]
fn a_permission_prompt_is_seen_live_and_answered_with_one_key() {
    let agent = StandIn::ready();
    let screen = attach_elsewhere(&agent);
    agent.ask("rm -rf build");
    screen.wait_for("1 needs you");
    screen.send("\x02i");
    screen.wait_for("Esc to cancel");
    screen.send("n");
    screen.wait_for("Nothing needs you");
    assert_eq!(agent.play().answers, ["No"]);
}

#[test]
fn keys_can_be_typed_into_the_live_view() {
    let agent = StandIn::ready();
    let screen = attach_elsewhere(&agent);
    agent.ask("rm -rf build");
    screen.wait_for("1 needs you");
    screen.send("\x02it\x1b[B\r");
    wait_until("the answer", || agent.play().answers == ["Yes, and don't ask again"]);
}

#[test]
fn a_turn_that_ends_in_a_question_takes_a_typed_reply() {
    let agent = StandIn::ready();
    let screen = attach_elsewhere(&agent);
    agent.work();
    agent.finish("Which database should I use?");
    screen.wait_for("question");
    screen.send("\x02i");
    screen.wait_for("Inbox · 1");
    screen.send("rPostgres, please\r");
    agent.wait_for_prompts(1);
    assert_eq!(agent.play().prompts, ["Postgres, please"]);
}

#[test]
fn a_killed_agent_stays_listed_as_crashed() {
    let agent = StandIn::ready();
    let screen = attach_elsewhere(&agent);
    agent.work();
    agent.signal(Signal::KILL);
    screen.wait_for("✗ worker    crashed");
    screen.send("\x02i");
    screen.wait_for("✗ crashed");
}
