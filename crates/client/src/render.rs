//! Draws the view's shapes into a ratatui buffer: all of the screen but the panes' own cells.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{Clear, Widget};

use crate::state::State;
use crate::view::Shape;

/// A cell that is left to a pane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opening {
    /// A position in the view's windows.
    pub window: u16,
    /// It lies behind a dialog.
    pub faded: bool,
}

#[derive(Default)]
pub struct Chrome {
    pub buffer: Buffer,
    /// One for each cell of the buffer.
    pub openings: Vec<Option<Opening>>,
}

impl Chrome {
    fn open(&mut self, area: Rect, opening: Option<Opening>) {
        for row in area.intersection(self.buffer.area).rows().filter(|row| !row.is_empty()) {
            let start = self.buffer.index_of(row.x, row.y);
            self.openings[start..start + usize::from(row.width)].fill(opening);
        }
    }
}

pub fn render(state: &State) -> Chrome {
    let screen = Rect::new(0, 0, state.host.size.cols, state.host.size.rows);
    let mut chrome =
        Chrome { buffer: Buffer::empty(screen), openings: vec![None; screen.area() as usize] };
    for shape in &state.view.shapes {
        match shape {
            Shape::Fill(area, style) => {
                Clear.render(area.intersection(screen), &mut chrome.buffer);
                chrome.buffer.set_style(*area, *style);
                chrome.open(*area, None);
            }
            Shape::Text(area, line) if !area.intersection(screen).is_empty() => {
                // Text keeps the background that it is written on, and nothing else.
                let ground = Style::reset().bg(chrome.buffer[area.as_position()].bg);
                chrome.buffer.set_style(*area, ground);
                chrome.buffer.set_line(area.x, area.y, line, area.width);
                chrome.open(*area, None);
            }
            Shape::Text(..) => {}
            Shape::Border(area, block) => block.as_ref().render(*area, &mut chrome.buffer),
            Shape::Window(index) => {
                let opening = Opening { window: *index as u16, faded: false };
                chrome.open(state.view.windows[*index].area, Some(opening));
            }
            Shape::Veil => {
                chrome.buffer.set_style(screen, Style::new().not_bold().dim());
                chrome.openings.iter_mut().flatten().for_each(|opening| opening.faded = true);
            }
        }
    }
    chrome
}
