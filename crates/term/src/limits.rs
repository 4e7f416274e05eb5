//! The bounds on all that a program can make its terminal hold.

use std::time::Duration;

/// A CSI or ESC sequence. 32 parameters of five digits fit; a longer one is ignored.
pub const MAX_SEQUENCE_BYTES: usize = 256;
/// An OSC, DCS or APC string, which is mostly a copy to the clipboard. A longer one is ignored.
pub const MAX_STRING_BYTES: usize = 1 << 20;
/// A title is cut here.
pub const MAX_TITLE_BYTES: usize = 1024;
/// A notification, a directory or an agent's report is cut here.
pub const MAX_MESSAGE_BYTES: usize = 8192;
/// The longest emoji takes 35 bytes. Further combining marks are dropped.
pub const MAX_GRAPHEME_BYTES: usize = 64;
/// One OSC 8 target. Text with a longer one shows without its link.
pub const MAX_LINK_BYTES: usize = 4096;
/// Different OSC 8 targets on the screen at once.
pub const MAX_LINKS: usize = 2048;
/// Their total size, which keeps one row within one frame.
pub const MAX_LINK_TABLE_BYTES: usize = 512 << 10;
/// Pushed titles and pushed keyboard flags. The oldest give way.
pub const MAX_STACK_DEPTH: usize = 16;
/// Answers to queries that nobody has taken. Later ones are dropped whole.
pub const MAX_REPLY_BYTES: usize = 64 << 10;
/// Events that nobody has taken. The oldest give way.
pub const MAX_EVENTS: usize = 256;
/// Scrollback may average this much a line. Past it, old lines go before the line limit is met.
pub const SCROLLBACK_BYTES_PER_LINE: usize = 2048;
/// A synchronized update that grows past this is shown unfinished.
pub const MAX_SYNC_BYTES: usize = 1 << 20;
/// How long the owner of a terminal should wait for the end of a synchronized update.
pub const SYNC_TIMEOUT: Duration = Duration::from_millis(200);
/// The rows in one frame. Further rows go in the next.
pub const MAX_FRAME_BYTES: usize = 1 << 20;
/// One image, as it was sent. A larger one is refused.
pub const MAX_IMAGE_BYTES: usize = 32 << 20;
/// An image's width or height in pixels, as in kitty.
pub const MAX_IMAGE_SIDE: u32 = 10_000;
/// The images of one terminal, and their total size. The oldest give way, unplaced ones first.
pub const MAX_IMAGES: usize = 256;
pub const MAX_IMAGE_STORE_BYTES: usize = 64 << 20;
/// The places where they show. The oldest give way.
pub const MAX_PLACEMENTS: usize = 256;
