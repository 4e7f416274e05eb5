//! Starting and ending panes.

use muster_testkit::{Sandbox, wait_until};
use serde_json::json;

use super::{refusal, run, server};

#[test]
fn a_missing_directory_or_program_is_named_and_changes_nothing() {
    let sandbox = server();
    let pane = sandbox.open_pane(sandbox.home());
    let refused = refusal(&sandbox, "tab.create", json!({"cwd": "/no/such/folder"}));
    assert_eq!(refused, "tab_create_failed: /no/such/folder is not a directory");
    let refused = refusal(
        &sandbox,
        "pane.split",
        json!({"direction": "down", "command": ["no-such-program"]}),
    );
    assert!(
        refused.starts_with("pane_split_failed") && refused.contains("no-such-program"),
        "{refused}"
    );
    let panes = sandbox.api("pane.list", json!({}));
    assert_eq!(panes["panes"].as_array().unwrap().len(), 1);
    assert_eq!(panes["panes"][0]["pane_id"], pane);
}

#[test]
fn a_layout_that_fails_halfway_leaves_no_tab_and_no_process() {
    let sandbox = server();
    sandbox.open_pane(sandbox.home());
    let before = sandbox.processes().len();
    let root = json!({"type": "split", "direction": "down", "ratio": 0.5,
        "first": {"type": "pane", "command": ["cat"]}, "second": {"type": "pane", "command": ["no-such-program"]}});
    assert!(
        refusal(&sandbox, "layout.apply", json!({"root": root})).starts_with("layout_apply_failed")
    );
    assert_eq!(sandbox.api("tab.list", json!({}))["tabs"].as_array().unwrap().len(), 1);
    wait_until("the first pane's process to end", || sandbox.processes().len() <= before);
}

#[test]
fn panes_get_both_sets_of_variables_and_no_outer_markers() {
    let mut sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.set_env("TMUX", "outer").set_env("CLAUDECODE", "1").start_server();
    let pane = run(
        &sandbox,
        "echo \"[$MUSTER_PANE_ID $HERDR_PANE_ID $MUSTER_TAB_ID $TERM$TMUX$CLAUDECODE]\"; cat",
    );
    sandbox.wait_for_text(&pane, "[w1:p1 w1:p1 w1:t1 xterm-256color]");
}

#[test]
fn a_pane_made_with_nobody_attached_starts_at_its_final_size() {
    let sandbox = server();
    let pane = run(&sandbox, "stty size; cat");
    sandbox.wait_for_text(&pane, "39 94");
    let made = sandbox.api(
        "pane.split",
        json!({"direction": "right", "command": ["sh", "-c", "stty size; cat"]}),
    );
    sandbox.wait_for_text(made["pane"]["pane_id"].as_str().unwrap(), "37 45");
}

#[test]
fn closing_a_pane_ends_a_process_that_ignores_polite_signals() {
    let sandbox = server();
    let pane = run(&sandbox, "trap '' HUP TERM; echo armed; while :; do sleep 1; done");
    sandbox.wait_for_text(&pane, "armed");
    let info = sandbox.api("pane.process_info", json!({"pane_id": pane}));
    let pid = info["process_info"]["shell_pid"].as_u64().unwrap() as u32;
    sandbox.api("pane.close", json!({"pane_id": pane}));
    wait_until("the process to end", || !sandbox.processes().contains(&pid));
}

#[test]
fn a_changed_setting_applies_with_no_reload() {
    let sandbox = server();
    sandbox.configure("[server]\nheadless_cols = 126\n");
    wait_until("a wider area", || {
        let pane = run(&sandbox, "cat");
        let width =
            sandbox.api("pane.layout", json!({"pane_id": pane}))["layout"]["area"]["width"].clone();
        sandbox.api("pane.close", json!({"pane_id": pane}));
        width == 100
    });
}

#[test]
fn panes_lose_what_the_servers_starter_added_and_keep_the_users_own() {
    let added = [("CLAUDECODE", "1"), ("CLAUDE_CODE_MESSAGING_TOKEN", "t"), ("KITTY_PID", "1")];
    let own = [("ANTHROPIC_API_KEY", "k"), ("HTTPS_PROXY", "p"), ("CLAUDE_CONFIG_DIR", "c")];
    let show = "echo \"[$CLAUDECODE$CLAUDE_CODE_MESSAGING_TOKEN$KITTY_PID|$GIT_EDITOR|\
                $ANTHROPIC_API_KEY$HTTPS_PROXY$CLAUDE_CONFIG_DIR]\"; cat";
    for (editor, expected) in [("true", "[||kpc]"), ("vim", "[|vim|kpc]")] {
        let mut sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
        for (name, value) in added.into_iter().chain(own) {
            sandbox.set_env(name, value);
        }
        sandbox.set_env("GIT_EDITOR", editor).start_server();
        sandbox.wait_for_text(&run(&sandbox, show), expected);
    }
}

#[test]
fn a_split_follows_a_nested_shell_also_while_that_runs_a_command() {
    let sandbox = server();
    let inner = sandbox.write("api/file", "").with_file_name("");
    let pane = sandbox.open_pane("");
    sandbox.type_line(&pane, "PS1=in$((1 + 1)) sh");
    sandbox.wait_for_text(&pane, "in2");
    sandbox.type_line(&pane, "cd api; sh -c 'cd /; echo run$((1 + 1)); cat'");
    sandbox.wait_for_text(&pane, "run2");
    let made = sandbox.api("pane.split", json!({"target_pane_id": pane, "direction": "right"}));
    assert_eq!(std::path::Path::new(made["pane"]["cwd"].as_str().unwrap()), inner);
}

#[test]
fn the_path_of_a_deleted_folder_stays_plain() {
    let sandbox = server();
    let folder = sandbox.home().join("out");
    std::fs::create_dir(&folder).unwrap();
    let pane = sandbox.open_pane("out");
    std::fs::remove_dir(&folder).unwrap();
    let record = sandbox.api("pane.get", json!({"pane_id": pane}));
    assert_eq!(record["pane"]["foreground_cwd"], json!(folder));
}

#[test]
fn a_new_pane_gets_the_desktop_of_the_attached_client() {
    let mut sandbox = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    sandbox.set_env("DISPLAY", ":1").start_server();
    let show = "echo \"[$DISPLAY|$WAYLAND_DISPLAY]\"; cat";
    run(&sandbox, show);
    sandbox.set_env("DISPLAY", "").set_env("WAYLAND_DISPLAY", "wayland-2");
    let screen = muster_testkit::Screen::attach(&sandbox, 100, 30);
    screen.wait_for("[:1|]");
    sandbox.wait_for_text(&run(&sandbox, show), "[|wayland-2]");
}
