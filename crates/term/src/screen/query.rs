//! Answers to a program's questions, and the reports that it has asked to get.

use super::{Screen, push_bounded};
use crate::{Palette, Scheme, Size};

/// What XTGETTCAP knows. Programs use it to learn of features that terminfo does not list.
const CAPABILITIES: [(&str, &str); 8] = [
    ("TN", "xterm-256color"),
    ("Co", "256"),
    ("colors", "256"),
    ("RGB", "8/8/8"),
    ("Tc", ""),
    ("Smulx", "\x1b[4:%p1%dm"),
    ("Setulc", "\x1b[58:2::%p1%{65536}%/%d:%p1%{256}%/%{255}%&%d:%p1%{255}%&%dm"),
    ("Ms", "\x1b]52;%p1%s;%p2%s\x07"),
];

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02X}")).collect()
}

impl Screen {
    pub(super) fn answer(&mut self, intermediates: &[u8], action: char, param: u16) {
        let (caret, modes) = (self.state.caret, self.modes());
        let top = if caret.origin_mode { self.state.region.start } else { 0 };
        let (row, col) = (caret.at.row.saturating_sub(top) + 1, caret.at.col + 1);
        let setting = |value: Option<bool>| value.map_or(0, |set| if set { 1 } else { 2 });
        match (intermediates, action, param) {
            // A VT220 with colour and OSC 52.
            (b"", 'c', 0) => self.reply(format_args!("\x1b[?62;22;52c")),
            (b">", 'c', 0) => self.reply(format_args!("\x1b[>1;10;0c")),
            (b"=", 'c', 0) => self.reply(format_args!("\x1bP!|00000000\x1b\\")),
            (b">", 'q', 0) => {
                self.reply(format_args!("\x1bP>|muster {}\x1b\\", env!("CARGO_PKG_VERSION")))
            }
            (b"", 'n', 5) => self.reply(format_args!("\x1b[0n")),
            (b"", 'n', 6) => self.reply(format_args!("\x1b[{row};{col}R")),
            (b"?", 'n', 6) => self.reply(format_args!("\x1b[?{row};{col}R")),
            (b"?", 'n', 996) => self.report_scheme(),
            (b"?", 'u', _) => self.reply(format_args!("\x1b[?{}u", modes.keyboard_flags.bits())),
            (b"?", 'm', 4) => self.reply(format_args!("\x1b[>4;{}m", modes.modify_other_keys)),
            // Graphemes are always kept whole.
            (b"?$", 'p', 2027) => self.reply(format_args!("\x1b[?2027;3$y")),
            (b"?$", 'p', mode) => {
                let setting = setting(self.private_mode(mode));
                self.reply(format_args!("\x1b[?{mode};{setting}$y"));
            }
            (b"$", 'p', mode) => {
                let setting = setting(self.ansi_flag(mode).copied());
                self.reply(format_args!("\x1b[{mode};{setting}$y"));
            }
            _ => {}
        }
    }

    /// XTWINOPS. The title is never reported: that would let output type into the pane.
    pub(super) fn window_operation(&mut self, operation: u16, target: u16) {
        let Size { cols, rows } = self.state.size;
        let ((cell_width, cell_height), (width, height)) =
            (self.state.palette.cell_pixels, self.pixels());
        match (operation, target) {
            (14, _) => self.reply(format_args!("\x1b[4;{height};{width}t")),
            (16, _) => self.reply(format_args!("\x1b[6;{cell_height};{cell_width}t")),
            (18, _) => self.reply(format_args!("\x1b[8;{rows};{cols}t")),
            (22, 0 | 2) => push_bounded(&mut self.state.title_stack, self.state.title.clone()),
            (23, 0 | 2) => {
                if let Some(title) = self.state.title_stack.pop() {
                    self.set_title(&title);
                }
            }
            _ => {}
        }
    }

    fn pixels(&self) -> (u32, u32) {
        let (Size { cols, rows }, (width, height)) =
            (self.state.size, self.state.palette.cell_pixels);
        (u32::from(cols) * u32::from(width), u32::from(rows) * u32::from(height))
    }

    /// Mode 2048.
    pub(super) fn report_size(&mut self) {
        let (Size { cols, rows }, (width, height)) = (self.state.size, self.pixels());
        self.reply(format_args!("\x1b[48;{rows};{cols};{height};{width}t"));
    }

    fn report_scheme(&mut self) {
        let code = if self.state.palette.scheme == Scheme::Dark { 1 } else { 2 };
        self.reply(format_args!("\x1b[?997;{code}n"));
    }

    pub fn set_palette(&mut self, palette: Palette) {
        let old = std::mem::replace(&mut self.state.palette, palette);
        let recolored =
            Palette { cell_pixels: self.state.palette.cell_pixels, ..old } != self.state.palette;
        if recolored && self.state.scheme_reports {
            self.report_scheme();
        }
    }

    pub fn dcs(&mut self, string: &[u8]) {
        match string {
            [b'$', b'q', setting @ ..] => self.report_setting(setting),
            [b'+', b'q', names @ ..] => {
                names.split(|&byte| byte == b';').for_each(|name| self.report_capability(name))
            }
            _ => {}
        }
    }

    /// DECRQSS.
    fn report_setting(&mut self, setting: &[u8]) {
        let value = match setting {
            b"m" => {
                let mut sgr = String::new();
                self.state.caret.style.pen().write_sgr(&mut sgr);
                sgr.split_off("\x1b[".len())
            }
            b"r" => format!("{};{}r", self.state.region.start + 1, self.state.region.end),
            b" q" => format!("{} q", self.state.cursor_shape as u8),
            _ => return self.reply(format_args!("\x1bP0$r\x1b\\")),
        };
        self.reply(format_args!("\x1bP1$r{value}\x1b\\"));
    }

    /// XTGETTCAP. An unknown name is not echoed, as the program chose its bytes.
    fn report_capability(&mut self, name: &[u8]) {
        match CAPABILITIES.iter().find(|(known, _)| {
            name.len() == 2 * known.len() && hex(known).as_bytes().eq_ignore_ascii_case(name)
        }) {
            Some((name, "")) => self.reply(format_args!("\x1bP1+r{}\x1b\\", hex(name))),
            Some((name, value)) => {
                self.reply(format_args!("\x1bP1+r{}={}\x1b\\", hex(name), hex(value)))
            }
            None => self.reply(format_args!("\x1bP0+r\x1b\\")),
        }
    }
}
