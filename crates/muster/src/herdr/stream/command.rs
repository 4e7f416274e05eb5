//! The JSON lines that `terminal session control` reads.

use std::io::{BufRead, Read};

use anyhow::{Context as _, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use muster_protocol::api::MAX_REQUEST_BYTES;
use muster_term::{Input, Modifiers, MouseButton, MouseEvent, MouseKind, Size};
use serde::Deserialize;

pub enum Command {
    Input(Input),
    Resize(Size),
    Scroll(Direction, u16),
    Release,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum MouseAction {
    Down,
    Up,
    Drag,
    Move,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Button {
    #[default]
    Left,
    Middle,
    Right,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Written {
    #[serde(rename = "terminal.input")]
    Input { text: Option<String>, bytes: Option<String> },
    #[serde(rename = "terminal.resize")]
    Resize { cols: u16, rows: u16 },
    #[serde(rename = "terminal.scroll")]
    Scroll { direction: Direction, lines: Option<u16> },
    #[serde(rename = "terminal.mouse")]
    Mouse {
        action: MouseAction,
        #[serde(default)]
        button: Button,
        column: u16,
        row: u16,
        #[serde(default)]
        modifiers: u8,
    },
    #[serde(rename = "terminal.release")]
    Release,
}

/// The next line's command. The end of the input is a release.
pub fn read(input: &mut impl BufRead) -> anyhow::Result<Command> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        match input.take(MAX_REQUEST_BYTES as u64).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => return Ok(Command::Release),
            Ok(MAX_REQUEST_BYTES) if !line.ends_with(b"\n") => {
                input.skip_until(b'\n')?;
                bail!("a line is at most {MAX_REQUEST_BYTES} bytes");
            }
            Ok(_) => {}
        }
    }
    Ok(match serde_json::from_slice(&line)? {
        Written::Input { text: Some(text), bytes: None } => {
            Command::Input(Input::Bytes(text.into_bytes()))
        }
        Written::Input { text: None, bytes: Some(bytes) } => {
            let bytes = BASE64_STANDARD.decode(bytes).context("`bytes` is not base64")?;
            Command::Input(Input::Bytes(bytes))
        }
        Written::Input { .. } => bail!("terminal.input takes either `text` or `bytes`"),
        Written::Resize { cols, rows } => Command::Resize(Size { cols, rows }.clamped()),
        Written::Scroll { direction, lines } => Command::Scroll(direction, lines.unwrap_or(1)),
        Written::Mouse { action, button, column, row, modifiers } => {
            let button =
                [MouseButton::Left, MouseButton::Middle, MouseButton::Right][button as usize];
            let kind = match action {
                MouseAction::Down => MouseKind::Press(button),
                MouseAction::Up => MouseKind::Release(button),
                MouseAction::Drag => MouseKind::Drag(button),
                MouseAction::Move => MouseKind::Move,
            };
            let held = [(1, Modifiers::SHIFT), (2, Modifiers::CTRL), (4, Modifiers::ALT)];
            let modifiers =
                held.into_iter().filter(|it| modifiers & it.0 != 0).map(|it| it.1).collect();
            Command::Input(Input::Mouse(MouseEvent { kind, col: column, row, modifiers }))
        }
        Written::Release => Command::Release,
    })
}
