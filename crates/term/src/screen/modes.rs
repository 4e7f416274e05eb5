//! Setting and reading modes, the alternate screen, and the saved cursor.

use super::{Caret, Screen, push_bounded};
use crate::grid::Style;
use crate::{CursorShape, KeyboardFlags, MouseEncoding, MouseTracking};

fn mouse_tracking(mode: u16) -> Option<MouseTracking> {
    match mode {
        9 => Some(MouseTracking::Press),
        1000 => Some(MouseTracking::Click),
        1002 => Some(MouseTracking::Drag),
        1003 => Some(MouseTracking::Motion),
        _ => None,
    }
}

fn mouse_encoding(mode: u16) -> Option<MouseEncoding> {
    match mode {
        1005 => Some(MouseEncoding::Utf8),
        1006 => Some(MouseEncoding::Sgr),
        1015 => Some(MouseEncoding::Urxvt),
        _ => None,
    }
}

impl Screen {
    pub(super) fn ansi_flag(&mut self, mode: u16) -> Option<&mut bool> {
        match mode {
            4 => Some(&mut self.state.insert_mode),
            20 => Some(&mut self.state.modes.newline),
            _ => None,
        }
    }

    fn private_flag(&mut self, mode: u16) -> Option<&mut bool> {
        let state = &mut self.state;
        Some(match mode {
            1 => &mut state.modes.application_cursor,
            5 => &mut state.modes.reverse_video,
            6 => &mut state.caret.origin_mode,
            7 => &mut state.autowrap,
            25 => &mut state.cursor_visible,
            66 => &mut state.modes.application_keypad,
            1004 => &mut state.modes.focus_reports,
            1007 => &mut state.modes.alternate_scroll,
            2004 => &mut state.modes.bracketed_paste,
            2026 => &mut state.synchronizing,
            2031 => &mut state.scheme_reports,
            2048 => &mut state.size_reports,
            _ => return None,
        })
    }

    /// Whether a private mode is set; `None` if it is unknown.
    pub(super) fn private_mode(&mut self, mode: u16) -> Option<bool> {
        let modes = self.state.modes;
        let flag = self.private_flag(mode).copied();
        flag.or(matches!(mode, 47 | 1047 | 1049).then_some(modes.alt_screen))
            .or(mouse_tracking(mode).map(|tracking| tracking == modes.mouse_tracking))
            .or(mouse_encoding(mode).map(|encoding| encoding == modes.mouse_encoding))
    }

    pub(super) fn set_ansi_mode(&mut self, mode: u16, value: bool) {
        if let Some(flag) = self.ansi_flag(mode) {
            *flag = value;
        }
    }

    pub(super) fn set_private_mode(&mut self, mode: u16, value: bool) {
        let before = self.private_flag(mode).map(|flag| std::mem::replace(flag, value));
        let modes = &mut self.state.modes;
        if let Some(tracking) = mouse_tracking(mode) {
            modes.mouse_tracking = if value { tracking } else { MouseTracking::Off };
        }
        match mouse_encoding(mode) {
            Some(encoding) if value => modes.mouse_encoding = encoding,
            Some(encoding) if encoding == modes.mouse_encoding => {
                modes.mouse_encoding = MouseEncoding::Legacy
            }
            _ => {}
        }
        match (mode, value) {
            // DECCOLM cannot resize a pane, but programs count on its side effects.
            (3, _) => {
                self.state.region = 0..self.rows.len();
                self.move_to(0, 0);
                self.erase_in_display(2);
            }
            (6, _) => self.move_to(0, 0),
            (47 | 1047, true) => self.enter_alt_screen(),
            (47 | 1047, false) => self.leave_alt_screen(),
            (1048, true) => self.save_cursor(),
            (1048, false) => self.restore_cursor(),
            (1049, true) if !modes.alt_screen => {
                self.save_cursor();
                self.enter_alt_screen();
            }
            (1049, false) if modes.alt_screen => {
                self.leave_alt_screen();
                self.restore_cursor();
            }
            (2026, true) if before == Some(false) => self.state.synchronized_updates += 1,
            (2048, true) => self.report_size(),
            _ => {}
        }
    }

    fn enter_alt_screen(&mut self) {
        if !std::mem::replace(&mut self.state.modes.alt_screen, true) {
            self.state.parked_at = self.state.caret.at;
            let blank = self.build_rows(&[]);
            self.parked = std::mem::replace(&mut self.rows, blank);
        }
    }

    fn leave_alt_screen(&mut self) {
        if self.state.modes.alt_screen {
            self.clear_images();
            self.state.modes.alt_screen = false;
            self.rows = std::mem::take(&mut self.parked);
            self.state.clock += 1;
        }
    }

    /// DECSC. The open link is not part of it.
    pub(super) fn save_cursor(&mut self) {
        let caret = self.state.caret;
        self.this_screen().saved = Caret { style: Style { link: 0, ..caret.style }, ..caret };
    }

    pub(super) fn restore_cursor(&mut self) {
        let (saved, link) = (self.this_screen().saved, self.state.caret.style.link);
        self.state.caret = Caret { style: Style { link, ..saved.style }, ..saved };
    }

    /// DECSTR.
    pub(super) fn soft_reset(&mut self) {
        let state = &mut self.state;
        state.caret = Caret { at: state.caret.at, ..Caret::default() };
        state.region = 0..self.rows.len();
        (state.cursor_visible, state.autowrap, state.insert_mode) = (true, true, false);
        (state.modes.application_cursor, state.modes.application_keypad) = (false, false);
        self.this_screen().saved = Caret::default();
    }

    /// DECSCUSR.
    pub(super) fn set_cursor_shape(&mut self, code: u16) {
        use CursorShape::*;
        let shapes =
            [Default, BlinkingBlock, Block, BlinkingUnderline, Underline, BlinkingBar, Bar];
        self.state.cursor_shape = shapes.get(usize::from(code)).copied().unwrap_or_default();
    }

    pub(super) fn push_keyboard_flags(&mut self, flags: u16) {
        let screen = self.this_screen();
        push_bounded(&mut screen.keyboard_stack, screen.keyboard_flags);
        screen.keyboard_flags = KeyboardFlags::from_bits_truncate(flags as u8);
    }

    pub(super) fn pop_keyboard_flags(&mut self, count: usize) {
        let screen = self.this_screen();
        for _ in 0..count.min(screen.keyboard_stack.len() + 1) {
            screen.keyboard_flags = screen.keyboard_stack.pop().unwrap_or_default();
        }
    }

    pub(super) fn change_keyboard_flags(&mut self, flags: u16, how: u16) {
        let (flags, current) = (
            KeyboardFlags::from_bits_truncate(flags as u8),
            &mut self.this_screen().keyboard_flags,
        );
        match how {
            2 => *current |= flags,
            3 => *current -= flags,
            _ => *current = flags,
        }
    }

    /// Undoes what a program that died left set, and keeps the main screen's text.
    pub fn reset_modes(&mut self) {
        self.set_private_mode(1049, false);
        self.soft_reset();
        let state = &mut self.state;
        state.screens = Default::default();
        state.modes = crate::Modes { alternate_scroll: true, ..Default::default() };
        (state.scheme_reports, state.size_reports, state.cursor_shape) =
            (false, false, CursorShape::Default);
        state.colors = Default::default();
        state.clock += 1;
        self.set_progress(crate::Progress::None);
    }
}
