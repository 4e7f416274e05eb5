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
