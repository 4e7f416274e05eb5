//! Input as the bytes that a program expects: pastes, focus and the mouse. Keys are in `keys`.

use super::{Input, KeyCode, KeyEvent, Modifiers, MouseButton, MouseEvent, MouseKind, keys};
use crate::{Modes, MouseEncoding, MouseTracking};

/// The arrow keys that one notch of the wheel stands for in alternate scroll mode.
const WHEEL_ROWS: usize = 3;

impl Input {
    /// The bytes for a program that has set these modes. Empty if it would not hear of this input.
    pub fn encode(&self, modes: &Modes) -> Vec<u8> {
        match self {
            Input::Key(key) => keys::encode(key, modes).into_bytes(),
            Input::Paste(text) => paste(text, modes).into_bytes(),
            Input::Mouse(event) => mouse(event, modes).unwrap_or_default(),
            Input::Focus(true) if modes.focus_reports => b"\x1b[I".to_vec(),
            Input::Focus(false) if modes.focus_reports => b"\x1b[O".to_vec(),
            Input::Focus(_) => Vec::new(),
            Input::Bytes(bytes) => bytes.clone(),
        }
    }
}

fn paste(text: &str, modes: &Modes) -> String {
    if !modes.bracketed_paste {
        return text.replace("\r\n", "\r").replace('\n', "\r");
    }
    // Markers go as each is completed, so removing one cannot bring another together.
    let mut safe = String::with_capacity(text.len());
    for part in text.split_inclusive('~') {
        safe.push_str(part);
        let marker = ["\x1b[201~", "\u{9b}201~"].into_iter().find(|marker| safe.ends_with(marker));
        safe.truncate(safe.len() - marker.map_or(0, str::len));
    }
    format!("\x1b[200~{safe}\x1b[201~")
}

fn mouse(event: &MouseEvent, modes: &Modes) -> Option<Vec<u8>> {
    if !modes.wants_mouse() {
        let arrow = match event.kind {
            MouseKind::ScrollUp if modes.wants_wheel() => KeyCode::Up,
            MouseKind::ScrollDown if modes.wants_wheel() => KeyCode::Down,
            _ => return None,
        };
        return Some(
            keys::encode(&KeyEvent::new(arrow, Modifiers::empty()), modes)
                .repeat(WHEEL_ROWS)
                .into_bytes(),
        );
    }
    let number = |button| match button {
        MouseButton::Left => 0,
        MouseButton::Middle => 1,
        MouseButton::Right => 2,
        MouseButton::Back => 128,
        MouseButton::Forward => 129,
    };
    let sgr = modes.mouse_encoding == MouseEncoding::Sgr;
    let (mut code, needed): (u32, _) = match event.kind {
        MouseKind::Press(button) => (number(button), MouseTracking::Press),
        MouseKind::Release(button) => (if sgr { number(button) } else { 3 }, MouseTracking::Click),
        MouseKind::Drag(button) => (32 + number(button), MouseTracking::Drag),
        MouseKind::Move => (35, MouseTracking::Motion),
        MouseKind::ScrollUp => (64, MouseTracking::Press),
        MouseKind::ScrollDown => (65, MouseTracking::Press),
        MouseKind::ScrollLeft => (66, MouseTracking::Press),
        MouseKind::ScrollRight => (67, MouseTracking::Press),
    };
    if modes.mouse_tracking < needed {
        return None;
    }
    if modes.mouse_tracking != MouseTracking::Press {
        code += 4 * u32::from(
            (event.modifiers & (Modifiers::SHIFT | Modifiers::ALT | Modifiers::CTRL)).bits(),
        );
    }
    let (col, row) = (u32::from(event.col) + 1, u32::from(event.row) + 1);
    let fields = [code, col, row].map(|field| field + 32).into_iter();
    match modes.mouse_encoding {
        MouseEncoding::Sgr => {
            let last = if matches!(event.kind, MouseKind::Release(_)) { 'm' } else { 'M' };
            Some(format!("\x1b[<{code};{col};{row}{last}").into_bytes())
        }
        MouseEncoding::Urxvt => Some(format!("\x1b[{};{col};{row}M", code + 32).into_bytes()),
        MouseEncoding::Utf8 => Some(
            format!("\x1b[M{}", fields.map(char::from_u32).collect::<Option<String>>()?)
                .into_bytes(),
        ),
        MouseEncoding::Legacy => b"\x1b[M"
            .map(Some)
            .into_iter()
            .chain(fields.map(|field| field.try_into().ok()))
            .collect(),
    }
}
