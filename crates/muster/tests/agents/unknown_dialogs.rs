//! Prompts for agents that no rule describes: nothing may act as an answer.

use muster_testkit::{Sandbox, wait_until};
use serde_json::{Value, json};

use super::{code, server, wait_for_status};

/// Without a rule of its own it would get the shared ones, which know some of these dialogs.
const BLIND: &str = "id = 'blind'\nrules = [{ id = 'any', state = 'idle', regex = ['^'] }]";
const PASTES: &str = r"\033[?2004h";

/// Starts an agent that shows `screen` and then runs `reader`, which copies its keys to `~/keys`.
fn showing(sandbox: &Sandbox, screen: &str, reader: &str) -> String {
    sandbox.write("keys", "");
    sandbox.write(".config/muster/agent-detection/blind.toml", BLIND);
    sandbox.api("server.reload_agent_manifests", json!({}));
    sandbox.script(
        "blind",
        &format!("stty raw -echo; printf '\\033[2J\\033[H{screen}'; : > ~/drawn; {reader}"),
    );
    let pane = sandbox.open_pane("");
    sandbox.type_line(&pane, "blind");
    wait_until("the screen", || sandbox.home().join("drawn").exists());
    std::fs::remove_file(sandbox.home().join("drawn")).unwrap();
    wait_for_status(sandbox, &pane, "idle");
    pane
}

fn prompt(sandbox: &Sandbox, pane: &str, text: &str) -> Result<Value, Value> {
    sandbox.try_api("agent.prompt", json!({ "target": pane, "text": text }))
}

/// All that the agent has read. A key of our own shows that nothing is still on its way.
fn keys(sandbox: &Sandbox, pane: &str) -> String {
    sandbox.api("pane.send_text", json!({ "pane_id": pane, "text": "#" }));
    wait_until("the last key", || sandbox.read("keys").ends_with('#'));
    sandbox.read("keys").trim_end_matches('#').to_owned()
}

#[test]
fn nothing_is_sent_to_a_screen_with_the_signs_of_a_dialog() {
    let sandbox = server();
    for dialog in [
        r"Permission required\r\n  Allow once    Allow always    Reject\r\n",
        r"rm -rf build\r\n [y] Approve  [n] Deny\r\n\r\n> ",
        r"rm -rf build\r\n ▶ 1. Once\r\n   2. Never\r\n\r\n\r\n\r\n\r\n> ",
        r"rm -rf build\r\n ↵ confirm\r\nmodel: large\r\n",
    ] {
        let pane = showing(&sandbox, &format!("{PASTES}{dialog}"), "cat > ~/keys");
        assert_eq!(
            code(prompt(&sandbox, &pane, "do not run anything")),
            "agent_blocked",
            "{dialog}"
        );
        assert_eq!(keys(&sandbox, &pane), "", "{dialog}");
    }
}

#[test]
fn enter_is_not_sent_unless_the_text_shows() {
    let sandbox = server();
    let pane = showing(&sandbox, &format!("{PASTES}Weiter mit Eingabe\\r\\n"), "cat > ~/keys");
    assert_eq!(code(prompt(&sandbox, &pane, "do not run anything")), "agent_prompt_failed");
    assert_eq!(keys(&sandbox, &pane), "\x1b[200~do not run anything\x1b[201~");
}

#[test]
fn letters_are_not_sent_to_a_program_that_takes_them_as_keys() {
    let sandbox = server();
    let pane = showing(&sandbox, r"y: ja, n: nein\r\n", "cat > ~/keys");
    assert_eq!(code(prompt(&sandbox, &pane, "yes, but not yet")), "agent_prompt_failed");
    assert_eq!(keys(&sandbox, &pane), "_");
}

#[test]
fn enter_follows_a_text_that_shows_even_if_it_quotes_a_dialog() {
    let sandbox = server();
    let pane = showing(&sandbox, &format!("{PASTES}> "), "tee ~/keys");
    let text = "Make the installer ask: Overwrite the file? y/n";
    let _waiting = sandbox.request("agent.prompt", json!({ "target": pane, "text": text }));
    wait_until("Enter", || sandbox.read("keys") == format!("\x1b[200~{text}\x1b[201~\r"));
}
