//! A pane as this client sees it: live, or held still for scrolling, selecting and searching.

pub mod copy_mode;
mod hold;
pub mod search;
pub mod selection;

pub use muster_term::Point;
use muster_term::{Line, LineNumber, Mirror};

pub use self::hold::{Errand, Hold};

#[derive(Debug, Default)]
pub struct Screen {
    pub mirror: Mirror,
    pub hold: Option<Hold>,
}

impl Screen {
    /// The first line in a window of this height. A window that is shorter than the pane shows
    /// the end of what is written.
    pub fn top(&self, height: u16) -> LineNumber {
        if let Some(hold) = &self.hold {
            return hold.top;
        }
        let rows = self.mirror.rows();
        if rows.len() <= height.into() {
            return self.mirror.screen_top();
        }
        let cursor = self.mirror.cursor();
        let written = rows.iter().rposition(|row| !row.text().is_empty()).unwrap_or(0) as u16;
        let hidden = (written.max(cursor.row) + 1).saturating_sub(height);
        self.mirror.screen_top()
            + if cursor.visible { hidden.min(cursor.row) } else { hidden }.into()
    }

    /// How many rows of the live screen lie above such a window.
    pub fn hidden_rows(&self, height: u16) -> u64 {
        self.top(height).0.saturating_sub(self.mirror.screen_top().0)
    }

    pub fn line(&self, number: LineNumber) -> Option<&Line> {
        match &self.hold {
            Some(hold) => hold.line(number),
            None => self.mirror.line(number),
        }
    }

    /// Holds the pane still, if it isn't yet.
    pub fn hold(&mut self, height: u16) -> &mut Hold {
        let top = self.top(height);
        let hold = self.hold.get_or_insert_with(|| Hold::new(&self.mirror, top));
        hold.height = height.max(1);
        hold
    }

    /// Scrolls by `rows`, up if negative. Reaching the end goes back to following the output.
    pub fn scroll(&mut self, rows: i64, height: u16) {
        self.hold(height);
        let Some(hold) = &mut self.hold else { return };
        if rows > 0 && !hold.is_selecting() {
            hold.catch_up(&self.mirror);
        }
        hold.scroll(rows);
        if hold.offset() == 0 && !hold.is_selecting() && hold.copy_mode.is_none() {
            self.hold = None;
        }
    }

    /// The scrollbar's thumb on a track of `height` rows, as its first row and its length.
    pub fn thumb(&self, height: u16) -> Option<(u16, u16)> {
        let (above, below) = match &self.hold {
            Some(hold) => (hold.top.0.saturating_sub(hold.first.0), hold.offset()),
            None => (self.mirror.screen_top().0.saturating_sub(self.mirror.first_line().0), 0),
        };
        let (track, hidden) = (u64::from(height), above.saturating_add(below));
        let length = (track * track).checked_div(hidden.saturating_add(track))?.max(1).min(track);
        let start = (track - length).saturating_mul(above).checked_div(hidden)?;
        Some((start as u16, length as u16))
    }
}
