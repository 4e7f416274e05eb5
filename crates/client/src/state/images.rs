//! The data of panes' images, which is fetched once they come into view.

use std::collections::VecDeque;

use muster_session::TerminalId;
use muster_term::limits::MAX_IMAGE_STORE_BYTES;
use muster_term::{Anchor, Image, ImageKey, Placement};

use super::State;
use crate::view::Window;

/// Past these, images that are out of view give way, and then no more are fetched.
const MAX_KEPT_BYTES: usize = 2 * MAX_IMAGE_STORE_BYTES;
const MAX_KEPT_IMAGES: usize = 256;

#[derive(Debug, Default)]
pub struct Images {
    /// Whether the outer terminal shows them, once it has said.
    pub supported: Option<bool>,
    /// The oldest first.
    kept: VecDeque<(ImageKey, Vec<u8>)>,
}

/// An image that is arriving from a server.
#[derive(Debug)]
pub struct Download {
    pub pane: TerminalId,
    pub image: Image,
    pub data: Vec<u8>,
}

impl Images {
    pub fn data(&self, key: ImageKey) -> Option<&[u8]> {
        self.kept.iter().find(|(kept, _)| *kept == key).map(|(_, data)| data.as_slice())
    }

    pub fn keep(&mut self, key: ImageKey, data: Vec<u8>) {
        if self.data(key).is_none() {
            self.kept.push_back((key, data));
        }
    }

    /// Says whether there is room for one more.
    pub fn make_room(&mut self, bytes: usize, in_view: impl Fn(ImageKey) -> bool) -> bool {
        while self.kept.len() >= MAX_KEPT_IMAGES
            || self.kept.iter().map(|(_, data)| data.len()).sum::<usize>() + bytes > MAX_KEPT_BYTES
        {
            let Some(oldest) = self.kept.iter().position(|(key, _)| !in_view(*key)) else {
                return false;
            };
            self.kept.remove(oldest);
        }
        true
    }
}

impl State {
    pub fn shows_images(&self) -> Option<bool> {
        Some(self.images.supported? && self.config().terminal.kitty_graphics)
    }

    /// Whether any pane in view has an image, on its screen or above it.
    pub fn has_placements(&self) -> bool {
        let mut screens = self.view.windows.iter().filter_map(|window| self.screen(window.pane));
        screens.any(|screen| !screen.mirror.placements().is_empty())
    }

    /// The placements that may show in a window.
    pub fn placements_in(&self, window: &Window) -> impl Iterator<Item = &Placement> {
        let screen = self.screen(window.pane).filter(|_| self.shows_images() == Some(true));
        let height = window.area.height;
        screen.into_iter().flat_map(move |screen| {
            screen.mirror.placements().iter().filter(move |placement| match placement.anchor {
                Anchor::Cell { line, .. } => {
                    let row = line.saturating_sub_unsigned(screen.top(height).0);
                    (1 - i64::from(placement.rows)..height.into()).contains(&row)
                }
                Anchor::Placeholders(_) => true,
            })
        })
    }
}
