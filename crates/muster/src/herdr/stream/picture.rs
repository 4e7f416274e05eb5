//! A pane's rows as escape sequences that keep another terminal showing the same.

use muster_term::{Cursor, Line, Modes, Size};

/// What the receiving terminal shows so far.
#[derive(Default)]
pub struct Picture {
    size: Option<Size>,
    rows: Vec<String>,
    cursor_and_modes: String,
}

pub struct Update {
    /// It starts by clearing the screen, so no earlier update is needed.
    pub is_full: bool,
    pub ansi: String,
}

impl Picture {
    /// What turns the last picture into this one, unless they are the same.
    pub fn update(
        &mut self,
        size: Size,
        lines: &[Line],
        cursor: Cursor,
        modes: Modes,
    ) -> Option<Update> {
        let is_full = self.size.replace(size) != Some(size);
        let mut ansi = String::new();
        if is_full {
            self.rows = vec![String::new(); size.rows.into()];
            ansi.push_str("\x1b[0m\x1b[H\x1b[2J");
        }
        for (index, shown) in self.rows.iter_mut().enumerate() {
            let row = lines.get(index).map(|line| cropped(line, size.cols)).unwrap_or_default();
            if row != *shown {
                ansi += &format!("\x1b[{}H\x1b[2K{row}", index + 1);
                *shown = row;
            }
        }
        let ending = cursor_and_modes(cursor, size, modes);
        if ansi.is_empty() && ending == self.cursor_and_modes {
            return None;
        }
        ansi += &ending;
        self.cursor_and_modes = ending;
        Some(Update { is_full, ansi })
    }
}

fn cropped(line: &Line, cols: u16) -> String {
    let mut fitting = Line::default();
    for cell in line.cells().take_while(|cell| cell.col + cell.width <= cols) {
        fitting.push(cell.text, cell.pen, cell.link);
    }
    let mut ansi = String::new();
    fitting.write_ansi(&mut ansi);
    ansi
}

/// The modes are those that change what the receiving terminal sends for keys and pastes.
fn cursor_and_modes(cursor: Cursor, size: Size, modes: Modes) -> String {
    let is_shown = cursor.visible && cursor.col < size.cols && cursor.row < size.rows;
    let switches = [(1, modes.application_cursor), (2004, modes.bracketed_paste), (25, is_shown)];
    let switches = switches.map(|(mode, on)| format!("\x1b[?{mode}{}", if on { 'h' } else { 'l' }));
    format!("\x1b[{};{}H{}", cursor.row + 1, cursor.col + 1, switches.concat())
}
