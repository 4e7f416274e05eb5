//! Sequences that are not keys: the mouse, focus, the start of a paste, and replies.

use muster_term::{Modifiers, MouseButton, MouseEvent, MouseKind, Rgb, Scheme};

use super::{HostEvent, Reply, Token};

/// What `CSI body last` reports, unless it may be a key.
pub(super) fn control_sequence(body: &str, last: u8) -> Option<Token> {
    let reply = |reply| Token::Event(HostEvent::Reply(reply));
    Some(match (body, last) {
        ("200", b'~') => Token::PasteStart,
        ("", b'I') => Token::Event(HostEvent::Focus(true)),
        ("", b'O') => Token::Event(HostEvent::Focus(false)),
        ("?997;1", b'n') => reply(Reply::Scheme(Scheme::Dark)),
        ("?997;2", b'n') => reply(Reply::Scheme(Scheme::Light)),
        (_, b'c') if body.starts_with('?') => reply(Reply::DeviceAttributes),
        (_, b'u') if body.starts_with('?') && body != "?0" => reply(Reply::KittyKeyboard),
        (_, b't') => match numbers(body)? {
            [6, height, width] => reply(Reply::CellPixels(width, height)),
            _ => return None,
        },
        (_, b'M' | b'm') => {
            let [button, col, row] = numbers(body.strip_prefix('<')?)?;
            mouse(button, col, row, last)
        }
        _ => return None,
    })
}

fn numbers(body: &str) -> Option<[u16; 3]> {
    let mut numbers = body.split(';').map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

pub(super) fn mouse(code: u16, col: u16, row: u16, last: u8) -> Token {
    const MOTION: u16 = 32;
    const BUTTON: u16 = 0b1100_0011;
    let moved = code & MOTION != 0;
    let with = |button| match last {
        b'm' => MouseKind::Release(button),
        _ if moved => MouseKind::Drag(button),
        _ => MouseKind::Press(button),
    };
    let kind = match code & BUTTON {
        0 => with(MouseButton::Left),
        1 => with(MouseButton::Middle),
        2 => with(MouseButton::Right),
        3 if moved => MouseKind::Move,
        // The oldest encoding doesn't say which button was let go.
        3 => MouseKind::Release(MouseButton::Left),
        64..=67 if last == b'm' => return Token::Ignored,
        64 => MouseKind::ScrollUp,
        65 => MouseKind::ScrollDown,
        66 => MouseKind::ScrollLeft,
        67 => MouseKind::ScrollRight,
        128 => with(MouseButton::Back),
        129 => with(MouseButton::Forward),
        _ => return Token::Ignored,
    };
    Token::Event(HostEvent::Mouse(MouseEvent {
        kind,
        col: col.saturating_sub(1),
        row: row.saturating_sub(1),
        modifiers: Modifiers::from_bits_truncate((code >> 2 & 0b111) as u8),
    }))
}

/// `text` begins with the byte after ESC.
pub(super) fn control_string(text: &str) -> Option<Reply> {
    if let Some(version) = text.strip_prefix("P>|") {
        return Some(Reply::Version(version.to_owned()));
    }
    match text.split_once(';')? {
        ("]10", color) => Rgb::parse(color).map(Reply::Foreground),
        ("]11", color) => Rgb::parse(color).map(Reply::Background),
        ("]4", rest) => {
            let (index, color) = rest.split_once(';')?;
            Some(Reply::Indexed(index.parse().ok()?, Rgb::parse(color)?))
        }
        (keys, "OK") if keys.starts_with("_G") => Some(Reply::KittyGraphics),
        _ => None,
    }
}
