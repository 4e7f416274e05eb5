//! The modes that a program sets and that matter outside the grid.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Modes {
    pub alt_screen: bool,
    pub mouse_tracking: MouseTracking,
    pub mouse_encoding: MouseEncoding,
    pub bracketed_paste: bool,
    pub focus_reports: bool,
    /// The kitty keyboard protocol's flags.
    pub keyboard_flags: KeyboardFlags,
    /// xterm's modifyOtherKeys level: 0, 1 or 2.
    pub modify_other_keys: u8,
    /// Mode 1007: on the alternate screen, the wheel sends arrow keys.
    pub alternate_scroll: bool,
    pub application_cursor: bool,
    pub application_keypad: bool,
    /// LNM: Enter sends CR LF, and LF returns the carriage.
    pub newline: bool,
    /// DECSCNM: the whole screen swaps its default colours.
    pub reverse_video: bool,
}

impl Modes {
    /// Whether clicks belong to the program, not to selection.
    pub fn wants_mouse(&self) -> bool {
        self.mouse_tracking != MouseTracking::Off
    }

    /// Whether the wheel belongs to the program, not to scrollback.
    pub fn wants_wheel(&self) -> bool {
        self.wants_mouse() || (self.alt_screen && self.alternate_scroll)
    }
}

/// Each level reports all that the ones before it do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MouseTracking {
    #[default]
    Off,
    /// Mode 9.
    Press,
    /// Mode 1000: presses and releases.
    Click,
    /// Mode 1002.
    Drag,
    /// Mode 1003.
    Motion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MouseEncoding {
    #[default]
    Legacy,
    /// Mode 1005.
    Utf8,
    /// Mode 1006.
    Sgr,
    /// Mode 1015.
    Urxvt,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct KeyboardFlags: u8 {
        const DISAMBIGUATE = 1;
        const EVENT_TYPES = 2;
        const ALTERNATE_KEYS = 4;
        const ALL_KEYS = 8;
        const TEXT = 16;
    }
}
