//! The interface, through a PTY: what is typed, what reaches the panes, and what is drawn.

mod attention;
mod fidelity;
mod keyboard;
mod mouse;
mod paste;
mod resize;
mod scrollback;
mod sessions;
mod settings;

use muster_testkit::{Sandbox, Screen, wait_until};
use serde_json::{Value, json};

/// Where a lone pane's first cell is, beside the sidebar and under the tab bar.
const PANE_ORIGIN: (u16, u16) = (26, 1);

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_muster"))
}

fn server() -> Sandbox {
    let sandbox = sandbox();
    sandbox.start_server();
    sandbox
}

/// Attaches at 100 by 30, and waits for `text`.
#[track_caller]
fn attach(sandbox: &Sandbox, text: &str) -> Screen {
    let screen = Screen::attach(sandbox, 100, 30);
    screen.wait_for(text);
    screen
}

/// Opens a workspace whose pane runs a script, and returns the pane's id.
fn open(sandbox: &Sandbox, label: &str, script: &str) -> String {
    let params = json!({"label": label, "cwd": sandbox.home(), "command": ["sh", "-c", script]});
    sandbox.api("workspace.create", params)["root_pane"]["pane_id"].as_str().unwrap().to_owned()
}

/// A pane that prints `modes`, says `NAME is ready`, and copies its raw input to the file `NAME`.
fn open_tap(sandbox: &Sandbox, name: &str, modes: &str) -> String {
    sandbox.write(format!("{name}.modes"), modes);
    let script =
        format!("stty raw -echo; cat {name}.modes; printf '{name} is ready'; exec cat > {name}");
    let pane = open(sandbox, name, &script);
    sandbox.wait_for_text(&pane, "is ready");
    pane
}

/// Waits until a tap has as many bytes as `expected`, and compares them.
#[track_caller]
fn assert_tapped(sandbox: &Sandbox, name: &str, expected: &str) {
    wait_until(&format!("{expected:?} in {name}"), || {
        let tapped = sandbox.read(name);
        tapped.len() >= expected.len() || !expected.starts_with(&tapped)
    });
    assert_eq!(sandbox.read(name), expected);
}

fn report(sandbox: &Sandbox, pane: &str, state: &str) {
    sandbox.api(
        "pane.report_agent",
        json!({"pane_id": pane, "source": "test", "agent": "robot", "state": state}),
    );
}

fn panes(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.api("pane.list", json!({}))["panes"].as_array().unwrap().clone()
}

/// The column and row at which `text` starts, once it shows.
#[track_caller]
fn find(screen: &Screen, text: &str) -> (u16, u16) {
    let shown = screen.wait_for(text);
    let found =
        (0..).zip(shown.lines()).find_map(|(row, line)| Some((&line[..line.find(text)?], row)));
    found.map(|(before, row)| (muster_text::width(before) as u16, row)).unwrap()
}

/// An SGR mouse report. Buttons are 0 left, 2 right, 32 a drag, and 64 and 65 the wheel.
fn mouse(button: u8, (col, row): (u16, u16), last: char) -> String {
    format!("\x1b[<{button};{};{}{last}", col + 1, row + 1)
}

fn click(button: u8, at: (u16, u16)) -> String {
    mouse(button, at, 'M') + &mouse(button, at, 'm')
}

fn drag(from: (u16, u16), to: (u16, u16)) -> String {
    [mouse(0, from, 'M'), mouse(32, to, 'M'), mouse(0, to, 'm')].concat()
}

/// Waits for the next write to the outer terminal's clipboard.
#[track_caller]
fn copied(screen: &Screen) -> String {
    muster_testkit::wait_for("a copy", || {
        screen.with_terminal(|terminal| terminal.take_events()).into_iter().find_map(|event| {
            match event {
                muster_term::Event::Clipboard(text) => Some(text),
                _ => None,
            }
        })
    })
}
