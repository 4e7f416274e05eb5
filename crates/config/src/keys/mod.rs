//! The key map: which key does what, and finding that for a key event.

mod action;
mod chord;
mod command;
mod read;

use std::fmt;

use muster_term::{KeyCode, KeyEvent, Modifiers};

pub use self::action::{Action, Group};
pub use self::chord::{Chord, HeldModifiers};
pub use self::command::{CommandKind, CustomCommand, PopupSize};

/// When a binding applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyMode {
    /// While typing into a pane.
    Direct,
    /// For one key after the prefix.
    Prefix,
    /// In navigate mode, where the keys of the other two modes work as well.
    Navigate,
    /// In copy mode.
    Copy,
}

/// What a key is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Action(Action),
    /// An indexed action, with its position counted from 0.
    Indexed(Action, usize),
    /// A position in [`Keymap::commands`].
    Command(usize),
}

/// Displays as config.toml spells it: `prefix+shift+n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trigger {
    pub mode: KeyMode,
    pub chord: Chord,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub trigger: Trigger,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keymap {
    /// Never empty.
    prefixes: Vec<Chord>,
    /// No two have the same trigger, and no direct one types text.
    pub bindings: Vec<Binding>,
    pub commands: Vec<CustomCommand>,
}

impl Keymap {
    /// The prefix that hints name, of the one or more that there are.
    pub fn prefix(&self) -> Chord {
        self.prefixes[0]
    }

    /// Pressed twice, the prefix goes to the pane.
    pub fn is_prefix(&self, event: &KeyEvent) -> bool {
        self.prefixes.iter().any(|prefix| prefix.matches(event))
    }

    /// What an event does in a mode. The caller decides what to do about key releases.
    pub fn lookup(&self, mode: KeyMode, event: &KeyEvent) -> Option<Target> {
        if mode == KeyMode::Direct && Chord::is_typing(event) {
            return None;
        }
        let readings = Chord::readings(event);
        let within = |mode| readings.iter().find_map(|&chord| self.bound(Trigger { mode, chord }));
        if mode != KeyMode::Navigate {
            return within(mode);
        }
        match readings.first() {
            Some(&chord) if chord == plain(KeyCode::Left) => {
                Some(Target::Action(Action::NavigatePaneLeft))
            }
            Some(&chord) if chord == plain(KeyCode::Right) => {
                Some(Target::Action(Action::NavigatePaneRight))
            }
            _ => [KeyMode::Navigate, KeyMode::Prefix, KeyMode::Direct].into_iter().find_map(within),
        }
    }

    /// An action's keys for help, with nine numbered keys shown as one `prefix+1..9`.
    pub fn keys_for(&self, action: Action) -> Vec<String> {
        let bindings =
            self.bindings.iter().filter(|binding| binding.target.action() == Some(action));
        let mut keys: Vec<String> = bindings.map(|binding| binding.trigger.to_string()).collect();
        for start in keys.clone().iter().filter_map(|key| key.strip_suffix('1')) {
            let nine: Vec<String> = (1..=9).map(|digit| format!("{start}{digit}")).collect();
            if action.is_indexed() && nine.iter().all(|key| keys.contains(key)) {
                keys.retain(|key| !nine.contains(key));
                keys.push(format!("{start}1..9"));
            }
        }
        keys
    }

    pub fn triggers(&self, target: Target) -> impl Iterator<Item = Trigger> {
        let bindings = self.bindings.iter().filter(move |binding| binding.target == target);
        bindings.map(|binding| binding.trigger)
    }

    fn bound(&self, trigger: Trigger) -> Option<Target> {
        self.bindings.iter().find(|binding| binding.trigger == trigger).map(|found| found.target)
    }
}

fn plain(code: KeyCode) -> Chord {
    Chord { code, modifiers: Modifiers::empty() }
}

impl Target {
    pub fn action(self) -> Option<Action> {
        match self {
            Target::Action(action) | Target::Indexed(action, _) => Some(action),
            Target::Command(_) => None,
        }
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefix = if self.mode == KeyMode::Prefix { "prefix+" } else { "" };
        write!(f, "{prefix}{}", self.chord)
    }
}
