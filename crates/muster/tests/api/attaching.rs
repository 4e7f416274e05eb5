//! One pane with no chrome, for a person or as JSON lines for a program.

use std::io::Write;
use std::process::{Child, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use muster_term::{Size, Terminal};

use super::*;

/// A program that shows a stream's frames in a terminal of its own.
struct Viewer {
    child: Child,
    lines: Box<dyn Iterator<Item = Value>>,
    terminal: Terminal,
}

impl Viewer {
    fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command();
        command.args(["terminal", "session"]).args(arguments.split(' '));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = Box::new(json_lines(child.stdout.take().unwrap()));
        Self { child, lines, terminal: Terminal::new(Size::default(), 0) }
    }

    fn send(&mut self, line: Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Takes frames until a row is `row`, and returns the screen.
    #[track_caller]
    fn wait_for(&mut self, row: &str) -> Vec<String> {
        while !self.terminal.screen_text().iter().any(|shown| shown == row) {
            let frame = self.lines.next().unwrap();
            let [cols, rows] = ["width", "height"].map(|name| frame[name].as_u64().unwrap() as u16);
            self.terminal.resize(Size { cols, rows });
            self.terminal.feed(&BASE64_STANDARD.decode(text(&frame["bytes"])).unwrap());
        }
        self.terminal.screen_text()
    }

    fn next_word(&mut self) -> Value {
        self.lines.find(|line| line["type"] != "terminal.frame").unwrap()
    }

    #[track_caller]
    fn assert_closed(mut self, reason: &str) {
        assert_eq!(self.next_word(), json!({"type": "terminal.closed", "reason": reason}));
        assert!(self.child.wait().unwrap().success());
    }
}

fn height(sandbox: &Sandbox, pane: &str) -> Value {
    sandbox.api("pane.get", json!({"pane_id": pane}))["pane"]["scroll"]["viewport_rows"].take()
}

#[test]
fn an_observer_sees_a_cropped_picture_and_resizes_nothing() {
    let sandbox = server();
    let pane = run(&sandbox, "stty -echo; echo first; echo 123456789日本");
    let before = height(&sandbox, &pane);
    let mut viewer = Viewer::start(&sandbox, &format!("observe {pane} --cols 10 --rows 3"));
    assert_eq!(viewer.wait_for("123456789"), ["first", "123456789", ""]);
    crash(&sandbox);
    sandbox.type_line(&pane, "later");
    assert_eq!(viewer.wait_for("later"), ["123456789", "later", ""]);
    assert_eq!(height(&sandbox, &pane), before);
    cli(&sandbox, &format!("pane close {pane}")).ok();
    viewer.assert_closed("the pane closed");
}

#[test]
fn a_controller_types_resizes_scrolls_and_gives_the_size_back() {
    let sandbox = server();
    let pane =
        run(&sandbox, "stty -echo; seq 100; while read -r line; do echo $line $(stty size); done");
    let before = height(&sandbox, &pane);
    let mut viewer = Viewer::start(&sandbox, &format!("control {pane} --cols 40 --rows 5"));
    viewer.wait_for("100");
    viewer.send(json!({"type": "terminal.scroll", "direction": "up", "lines": 9999}));
    assert_eq!(viewer.wait_for("1"), ["1", "2", "3", "4", "5"]);
    viewer.send(json!({"type": "terminal.input", "text": "one\r"}));
    viewer.wait_for("one 5 40");
    viewer.send(json!({"type": "terminal.dance"}));
    assert_eq!(viewer.next_word()["type"], "terminal.error");
    viewer.send(json!({"type": "terminal.resize", "cols": 50, "rows": 8}));
    viewer.send(json!({"type": "terminal.input", "bytes": BASE64_STANDARD.encode("two\r")}));
    viewer.wait_for("two 8 50");

    viewer.send(json!({"type": "terminal.input", "text": "last\r"}));
    drop(viewer.child.stdin.take());
    viewer.assert_closed("released");
    sandbox.wait_for_text(&pane, "last");
    muster_testkit::wait_until("the old size", || height(&sandbox, &pane) == before);
}

#[test]
fn a_second_controller_must_take_over() {
    let sandbox = server();
    let pane = run(&sandbox, "echo here");
    let terminal = text(&sandbox.api("pane.get", json!({"pane_id": pane}))["pane"]["terminal_id"]);
    let mut first = Viewer::start(&sandbox, &format!("control {terminal}"));
    first.wait_for("here");
    assert_eq!(
        cli_error(&sandbox, &format!("terminal session control {pane}"))["code"],
        "terminal_in_use"
    );
    let mut second = Viewer::start(&sandbox, &format!("control {pane} --takeover"));
    first.assert_closed("another attachment took over");
    second.wait_for("here");
    cli(&sandbox, "server stop").ok();
    second.assert_closed("the server stopped");
}
