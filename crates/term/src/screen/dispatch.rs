//! Which function each CSI and ESC sequence calls.

use vte::{Params, Perform};

use super::{Charset, Screen};

impl Perform for Screen {
    fn csi_dispatch(
        &mut self,
        params: &Params,
        intermediates: &[u8],
        malformed: bool,
        action: char,
    ) {
        if malformed {
            return;
        }
        let values = || params.iter().map(|param| param[0]);
        let value = |index| values().nth(index).unwrap_or(0);
        let count = |index| usize::from(value(index).max(1));
        match (intermediates, action) {
            (b"", 'm') => self.select_graphic_rendition(params),
            (b"", '@') => self.insert_blanks(count(0)),
            (b"", 'A') => self.move_up(count(0)),
            (b"", 'B' | 'e') => self.move_down(count(0)),
            (b"", 'C' | 'a') => self.move_right(count(0)),
            (b"", 'D') => self.move_left(count(0)),
            (b"", 'E') => {
                self.move_down(count(0));
                self.move_to_col(0);
            }
            (b"", 'F') => {
                self.move_up(count(0));
                self.move_to_col(0);
            }
            (b"", 'G' | '`') => self.move_to_col(count(0) - 1),
            (b"", 'H' | 'f') => self.move_to(count(0) - 1, count(1) - 1),
            (b"", 'I') => self.tab_forward(count(0)),
            (b"" | b"?", 'J') => self.erase_in_display(value(0)),
            (b"" | b"?", 'K') => self.erase_in_line(value(0)),
            (b"", 'L') => self.insert_lines(count(0)),
            (b"", 'M') => self.delete_lines(count(0)),
            (b"", 'P') => self.delete_cells(count(0)),
            (b"", 'S') => self.scroll_up(count(0)),
            (b"", 'T') if params.len() <= 1 => self.scroll_down(count(0)),
            (b"", 'X') => self.erase_cells(count(0)),
            (b"", 'Z') => self.tab_back(count(0)),
            (b"", 'b') => self.repeat(count(0)),
            (b"", 'd') => self.move_to_row(count(0) - 1),
            (b"", 'g') => self.clear_tab_stops(value(0)),
            (b"", 'r') => self.set_region(count(0), value(1).into()),
            (b"", 's') => self.save_cursor(),
            (b"", 'u') => self.restore_cursor(),
            (b"", 't') => self.window_operation(value(0), value(1)),
            (b"", 'h' | 'l') => values().for_each(|mode| self.set_ansi_mode(mode, action == 'h')),
            (b"?", 'h' | 'l') => {
                values().for_each(|mode| self.set_private_mode(mode, action == 'h'))
            }
            (b"!", 'p') => self.soft_reset(),
            (b" ", 'q') => self.set_cursor_shape(value(0)),
            (b">", 'm') if matches!(value(0), 0 | 4) => {
                self.state.modes.modify_other_keys = value(1).min(2) as u8
            }
            (b">", 'n') if value(0) == 4 => self.state.modes.modify_other_keys = 0,
            (b">", 'u') => self.push_keyboard_flags(value(0)),
            (b"<", 'u') => self.pop_keyboard_flags(count(0)),
            (b"=", 'u') => self.change_keyboard_flags(value(0), value(1)),
            _ => self.answer(intermediates, action, value(0)),
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _malformed: bool, action: u8) {
        match (intermediates, action) {
            (b"", b'7') => self.save_cursor(),
            (b"", b'8') => self.restore_cursor(),
            (b"", b'D') => self.index(),
            (b"", b'E') => {
                self.index();
                self.move_to_col(0);
            }
            (b"", b'H') => self.state.tab_stops[self.state.caret.at.col] = true,
            (b"", b'M') => self.reverse_index(),
            (b"", b'Z') => self.answer(b"", 'c', 0),
            (b"", b'c') => self.reset(),
            (b"", b'=' | b'>') => self.state.modes.application_keypad = action == b'=',
            (b"#", b'8') => self.fill_with_e(),
            (b"(" | b")", _) => {
                self.state.caret.charsets[usize::from(intermediates == b")")] = match action {
                    b'0' => Charset::LineDrawing,
                    b'A' => Charset::British,
                    _ => Charset::Ascii,
                }
            }
            _ => {}
        }
    }
}
