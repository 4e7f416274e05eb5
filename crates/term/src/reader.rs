//! One viewer's position in a terminal's changes.

use crate::frame::{Header, Move};
use crate::limits::MAX_FRAME_BYTES;
use crate::{ColorOverrides, Frame, Line, Placement, Terminal};

#[derive(Clone, Debug, Default)]
struct SentRow {
    /// The stamp of the terminal's row that it equals; zero if it is out of date.
    stamp: u64,
    line: Line,
}

/// Remembers what one viewer of one terminal has. A slow viewer just asks later: nothing queues.
#[derive(Clone, Debug, Default)]
pub struct FrameReader {
    /// `None` before the first frame.
    header: Option<Header>,
    colors: ColorOverrides,
    placements: Vec<Placement>,
    rows: Vec<SentRow>,
    /// `None` while rows are owed.
    revision: Option<u64>,
}

impl FrameReader {
    /// Whether [`FrameReader::next_frame`] may have something. Costs one comparison.
    pub fn is_behind(&self, terminal: &Terminal) -> bool {
        self.revision != Some(terminal.revision())
    }

    /// What changed since the last frame, if anything did.
    pub fn next_frame(&mut self, terminal: &Terminal) -> Option<Frame> {
        if !self.is_behind(terminal) {
            return None;
        }
        let mut frame =
            Frame { header: terminal.header(), fresh: self.header.is_none(), ..Frame::default() };
        if self.colors != *terminal.colors() {
            self.colors = terminal.colors().clone();
            frame.colors = Some(self.colors.clone());
        }
        let placements = terminal.placements();
        if self.placements != placements {
            self.placements.clone_from(&placements);
            frame.placements = Some(placements);
        }
        self.compare_rows(terminal, &mut frame);
        self.revision = (!frame.partial).then_some(terminal.revision());
        let same_header = self.header.replace(frame.header) == Some(frame.header);
        let idle = same_header
            && frame.colors.is_none()
            && frame.placements.is_none()
            && frame.moves.is_empty()
            && frame.rows.is_empty();
        (!idle).then_some(frame)
    }

    fn compare_rows(&mut self, terminal: &Terminal, frame: &mut Frame) {
        let screen = &terminal.screen;
        let newest_sent = self.rows.iter().map(|sent| sent.stamp).max().unwrap_or(0);
        self.rows.resize(self.rows.len().max(screen.rows.len()), SentRow::default());
        let (mut changed, mut bytes) = (Vec::new(), 0);
        for (index, row) in screen.rows.iter().enumerate() {
            if self.rows[index].stamp == row.stamp {
                continue;
            }
            let scrolled_from = if row.stamp > newest_sent {
                None
            } else {
                self.rows.iter().position(|sent| sent.stamp == row.stamp)
            };
            let line = scrolled_from
                .map_or_else(|| row.to_line(&screen.links), |from| self.rows[from].line.clone());
            let mut sent = SentRow { stamp: row.stamp, line };
            // Programs repaint rows that did not change, and scroll by repainting.
            if self.rows[index].line != sent.line {
                let repainted_from = || {
                    self.rows.iter().position(|old| !old.line.is_empty() && old.line == sent.line)
                };
                if let Some(from) = scrolled_from.or_else(repainted_from) {
                    add_move(&mut frame.moves, from as u16, index as u16);
                } else if bytes == 0 || bytes + sent.line.wire_size() <= MAX_FRAME_BYTES {
                    bytes += sent.line.wire_size();
                    frame.rows.push((index as u16, sent.line.clone()));
                } else {
                    frame.partial = true;
                    sent = SentRow { stamp: 0, line: self.rows[index].line.clone() };
                }
            }
            changed.push((index, sent));
        }
        changed.into_iter().for_each(|(index, sent)| self.rows[index] = sent);
        self.rows.truncate(screen.rows.len());
    }
}

fn add_move(moves: &mut Vec<Move>, from: u16, to: u16) {
    match moves.last_mut() {
        Some(last) if (last.from + last.count, last.to + last.count) == (from, to) => {
            last.count += 1
        }
        _ => moves.push(Move { from, to, count: 1 }),
    }
}
