//! Operating system commands: titles, links, colours, notifications, the clipboard and agent reports.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::Screen;
use crate::limits::{MAX_LINK_BYTES, MAX_MESSAGE_BYTES, MAX_TITLE_BYTES};
use crate::{Event, Progress, PromptMark, Rgb};

/// Text that is safe to show anywhere: no control characters, and at most `limit` bytes.
fn clean(text: &str, limit: usize) -> String {
    let text = &text[..text.floor_char_boundary(limit)];
    muster_text::drop_controls(&text.replace(['\n', '\t'], " "), "")
}

fn decode_base64(text: &str) -> Option<String> {
    let bytes = STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn split(text: &str) -> (&str, &str) {
    text.split_once(';').unwrap_or((text, ""))
}

impl Screen {
    /// An answer ends with the `terminator` that its query had.
    pub fn osc(&mut self, string: &[u8], terminator: &str) {
        let string = String::from_utf8_lossy(string);
        let (command, rest) = split(&string);
        match command.parse::<u16>() {
            Ok(0 | 2) => self.set_title(rest),
            Ok(4) => self.indexed_colors(rest, terminator),
            Ok(7) => self.set_cwd(rest),
            Ok(8) => self.hyperlink(split(rest).1),
            Ok(9) => self.conemu(rest),
            Ok(first @ 10..=12) => self.default_colors(first, rest, terminator),
            Ok(52) => self.copy(split(rest).1),
            Ok(99) => self.kitty_notification(rest),
            Ok(command @ (104 | 110..=112)) => self.reset_colors(command, rest),
            Ok(133) => self.prompt_mark(rest),
            Ok(777) => {
                if let Some((title, body)) = rest.strip_prefix("notify;").map(split) {
                    self.notify(title, body);
                }
            }
            Ok(7501) if rest == "?" => self.reply(format_args!("\x1b]7501;?{terminator}")),
            Ok(7501) => self.emit(Event::AgentReport(clean(rest, MAX_MESSAGE_BYTES))),
            _ => {}
        }
    }

    pub(super) fn set_title(&mut self, title: &str) {
        let title = clean(title, MAX_TITLE_BYTES);
        if title != self.state.title {
            self.state.title = title;
            self.state.clock += 1;
            self.emit(Event::TitleChanged);
        }
    }

    fn set_cwd(&mut self, location: &str) {
        let path_of = |scheme| {
            location.strip_prefix(scheme).and_then(|rest| rest.find('/').map(|at| &rest[at..]))
        };
        let path = match (path_of("file://"), path_of("kitty-shell-cwd://")) {
            (Some(path), _) => percent_encoding::percent_decode_str(path).decode_utf8_lossy(),
            (_, Some(path)) => path.into(),
            _ => return,
        };
        let cwd = Some(clean(&path, MAX_MESSAGE_BYTES));
        if cwd != self.state.cwd {
            self.state.cwd = cwd;
            self.emit(Event::CwdChanged);
        }
    }

    fn hyperlink(&mut self, target: &str) {
        let usable =
            (1..=MAX_LINK_BYTES).contains(&target.len()) && !target.contains(char::is_control);
        self.set_link(usable.then_some(target));
    }

    /// OSC 9 is a notification, unless it opens with the number of one of ConEmu's commands.
    fn conemu(&mut self, text: &str) {
        self.state.last_osc_9 = clean(text, MAX_TITLE_BYTES);
        self.state.clock += 1;
        let (command, rest) = split(text);
        match command.parse::<u8>() {
            Ok(4) => {
                let (state, percent) = split(rest);
                let percent =
                    split(percent).0.parse().map_or(0, |percent: u32| percent.min(100) as u8);
                self.set_progress(match state {
                    "1" => Progress::Value(percent),
                    "2" => Progress::Error(percent),
                    "3" => Progress::Indeterminate,
                    "4" => Progress::Paused(percent),
                    _ => Progress::None,
                });
            }
            Ok(1..=12) if !rest.is_empty() || command == "12" => {}
            _ => self.notify("", text),
        }
    }

    pub(super) fn set_progress(&mut self, progress: Progress) {
        if progress != self.state.progress {
            self.state.progress = progress;
            self.state.clock += 1;
            self.emit(Event::Progress(progress));
        }
    }

    fn notify(&mut self, title: &str, body: &str) {
        let (title, body) = (clean(title, MAX_TITLE_BYTES), clean(body, MAX_MESSAGE_BYTES));
        if !title.is_empty() || !body.is_empty() {
            self.emit(Event::Notification { title, body });
        }
    }

    fn kitty_notification(&mut self, text: &str) {
        let (metadata, payload) = split(text);
        let value = |key: &str| metadata.split(':').find_map(|pair| pair.strip_prefix(key));
        let payload = if value("e=") == Some("1") {
            decode_base64(payload).unwrap_or_default()
        } else {
            payload.into()
        };
        let part = match value("p=") {
            None | Some("title") => &mut self.state.notification.0,
            Some("body") => &mut self.state.notification.1,
            Some(_) => return,
        };
        part.push_str(&clean(&payload, MAX_MESSAGE_BYTES.saturating_sub(part.len())));
        if value("d=") != Some("0") {
            let (title, body) = std::mem::take(&mut self.state.notification);
            self.notify(&title, &body);
        }
    }

    /// A query is not base64, so programs cannot read the clipboard.
    fn copy(&mut self, encoded: &str) {
        if let Some(text) = decode_base64(encoded).filter(|text| !text.is_empty()) {
            self.emit(Event::Clipboard(text));
        }
    }

    fn prompt_mark(&mut self, text: &str) {
        let mark = match split(text) {
            ("A", _) => PromptMark::PromptStart,
            ("B", _) => PromptMark::CommandStart,
            ("C", _) => PromptMark::OutputStart,
            ("D", rest) => PromptMark::CommandEnd { exit_code: split(rest).0.parse().ok() },
            _ => return,
        };
        self.emit(Event::PromptMark(mark));
    }

    fn indexed_colors(&mut self, pairs: &str, terminator: &str) {
        let mut fields = pairs.split(';');
        while let (Some(Ok(index)), Some(spec)) =
            (fields.next().map(str::parse::<u8>), fields.next())
        {
            if spec == "?" {
                let color = self
                    .state
                    .colors
                    .indexed
                    .get(&index)
                    .copied()
                    .unwrap_or(self.state.palette.indexed(index));
                self.reply(format_args!("\x1b]4;{index};{color}{terminator}"));
            } else if let Some(color) = Rgb::parse(spec) {
                self.state.colors.indexed.insert(index, color);
                self.state.clock += 1;
            }
        }
    }

    /// Foreground, background and cursor; further fields go on to the next of them.
    fn default_colors(&mut self, first: u16, specs: &str, terminator: &str) {
        for (command, spec) in (first..=12).zip(specs.split(';')) {
            let (colors, palette) = (&mut self.state.colors, &self.state.palette);
            let (set, outer) = match command {
                10 => (&mut colors.foreground, palette.foreground),
                11 => (&mut colors.background, palette.background),
                _ => (&mut colors.cursor, palette.foreground),
            };
            if spec == "?" {
                let color = set.unwrap_or(outer);
                self.reply(format_args!("\x1b]{command};{color}{terminator}"));
            } else if let Some(color) = Rgb::parse(spec) {
                *set = Some(color);
                self.state.clock += 1;
            }
        }
    }

    fn reset_colors(&mut self, command: u16, indices: &str) {
        let colors = &mut self.state.colors;
        match command {
            110 => colors.foreground = None,
            111 => colors.background = None,
            112 => colors.cursor = None,
            _ if indices.is_empty() => colors.indexed.clear(),
            _ => indices
                .split(';')
                .filter_map(|index| index.parse().ok())
                .for_each(|index: u8| _ = colors.indexed.remove(&index)),
        }
        self.state.clock += 1;
    }
}
