//! A snapshot of every view, on a phone, a small terminal and a wide one.

use muster_protocol::wire::{Alert, AlertKind, Popup, ToClient};
use muster_term::Size;

use super::scene::{SHELL, Scene, WORKING};
use crate::link::LinkEvent;
use crate::state::ServerId;
use crate::update::Event;

fn at_each_width(config: &str, act: impl Fn(&mut Scene)) -> String {
    let shown = [(50, 20), (80, 24), (200, 32)].map(|(cols, rows)| {
        let mut scene = Scene::new(cols, rows, config);
        act(&mut scene);
        format!("{cols} columns\n{}", scene.text())
    });
    shown.join("\n\n")
}

/// A test for each view: its name, config.toml, and the keys that lead to it.
macro_rules! views {
    ($($name:ident: $config:literal, $keys:literal;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(stringify!($name), at_each_width($config, |scene| scene.type_bytes($keys)), "the screen");
        }
    )*};
}

views! {
    panes: "", "";
    first_run: "onboarding = true", "";
    lone_pane: "", "\x022";
    compact_sidebar: "", "\x02b";
    shared_borders: "[ui]\npane_gaps = false\ntab_bar_position = 'bottom'\nagent_panel_sort = 'priority'", "";
    own_rows: "[ui]\ntab_bar_right = [{ type = 'text', text = 'staging' }]\nsidebar.agents.rows = [['state_icon', 'agent', 'branch']]", "";
    config_problem: "[ui]\nsidebar_width = 'wide'", "";
    prefix: "", "\x02";
    navigate_mode: "", "\x02w";
    resize_mode: "", "\x02r";
    copy_mode: "", "\x02l\x02[?line 7\r";
    search: "", "\x02/line";
    inbox: "", "\x02i";
    inbox_reply: "", "\x02ijruse the other port";
    inbox_decision: "", "\x02ijj";
    navigator: "", "\x02g";
    navigator_filtered: "", "\x02g\t";
    palette: "", "\x02:split";
    help: "", "\x02?";
    settings: "", "\x02s";
    themes: "", "\x02s\r";
    move_pane: "", "\x02m";
    rename: "", "\x02W";
    confirm_close: "", "\x02D";
    menu: "", "\x1b[<2;40;6M";
}

#[test]
fn inspector() {
    let inspection = serde_json::json!({
        "work": {"route": "planned", "plan": "create", "goal_id": "G-0007", "tasks_done": 1, "tasks_total": 2, "verdict": "failed"},
        "project": "/src/api",
        "verdict_text": "failed",
        "route_reasons": ["it is a migration"],
        "now": ["G-0007 Move sessions to Redis (open)", "T-0002 Swap the store"],
        "done": ["T-0001 Add the store · E-0011"],
        "next": ["D-0003 awaits a human", "muster decision approve D-0003"],
        "human": [],
        "risks": ["check test failed with exit code 1"],
        "tasks": [
            {"task_id": "T-0001", "title": "Add the store", "status": "done"},
            {"task_id": "T-0002", "title": "Swap the store", "status": "in_progress"},
        ],
        "checks": [
            {"name": "lint", "command": "cargo clippy", "status": "passed", "duration_ms": 800},
            {"name": "test", "command": "cargo test", "status": "failed", "duration_ms": 12400, "tail": "login_survives ... FAILED"},
        ],
        "evidence": [{"evidence_id": "E-0011", "kind": "command", "summary": "redis-cli ping", "exit_code": 0}],
        "decisions": [{"decision_id": "D-0003", "text": "Accept the change to protected migrations/4.sql?"}],
    });
    insta::assert_snapshot!(at_each_width("", |scene| {
        let reply = serde_json::json!({"type": "work_inspection", "inspection": inspection});
        scene.replies.insert("work.inspect", reply);
        scene.type_bytes("\x02d");
    }));
}

#[test]
fn toast() {
    insta::assert_snapshot!(at_each_width("", |scene| {
        let (title, body) = ("opencode says".into(), "The build is ready for a look.".into());
        scene.message(ToClient::Alert(Alert {
            kind: AlertKind::Notice,
            pane: Some(WORKING),
            title,
            body,
        }));
    }));
}

#[test]
fn popup() {
    insta::assert_snapshot!(at_each_width("", |scene| {
        scene.message(ToClient::Popup(Some(Popup {
            terminal: SHELL,
            size: Size { cols: 30, rows: 5 },
        })));
        scene.print(SHELL, "in the popup");
    }));
}

#[test]
fn lost_server() {
    insta::assert_snapshot!(at_each_width("", |scene| {
        scene.event(Event::Link(ServerId(0), LinkEvent::Lost("no answer".into())));
    }));
}
