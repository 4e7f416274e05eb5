//! Reads `[keys]`: the user's bindings first, then each default that they leave free.

use std::sync::LazyLock;

use muster_term::{KeyCode, Modifiers};
use toml::de::{DeTable, DeValue};

use super::{
    Action, Binding, Chord, CustomCommand, HeldModifiers, KeyMode, Keymap, Target, Trigger, plain,
};
use crate::schema::{Entry, Fields, Node, Reader, Table, Value};

const DEFAULT_PREFIX: Chord = Chord { code: KeyCode::Char('b'), modifiers: Modifiers::CTRL };

static DEFAULT_BINDINGS: LazyLock<Vec<Binding>> = LazyLock::new(|| {
    let keys = Action::ALL.iter().flat_map(|&action| {
        action.default_keys().iter().flat_map(move |key| parse(key, Target::Action(action)))
    });
    keys.flatten().collect()
});

impl Default for Keymap {
    fn default() -> Self {
        Keymap {
            prefixes: vec![DEFAULT_PREFIX],
            bindings: DEFAULT_BINDINGS.clone(),
            commands: Vec::new(),
        }
    }
}

/// One key or an array of them.
#[derive(Clone)]
struct Keys(Vec<String>);

impl Value for Keys {
    fn read(value: &DeValue) -> Result<Self, String> {
        match value {
            DeValue::Array(keys) => keys
                .iter()
                .map(|key| String::read(key.get_ref()))
                .collect::<Result<_, _>>()
                .map(Keys),
            _ => String::read(value).map(|key| Keys(vec![key])),
        }
    }

    fn to_toml(&self) -> Option<String> {
        match &self.0[..] {
            [] => String::new().to_toml(),
            [key] => key.to_toml(),
            _ => self.0.to_toml(),
        }
    }
}

#[derive(Clone)]
struct Prefixes(Vec<Chord>);

impl Value for Prefixes {
    fn read(value: &DeValue) -> Result<Self, String> {
        let chords = Keys::read(value)?.0.into_iter().map(|key| key.parse());
        let chords: Vec<Chord> = chords.collect::<Result<_, _>>()?;
        if chords.is_empty() { Err("name at least one key".to_owned()) } else { Ok(Self(chords)) }
    }

    fn to_toml(&self) -> Option<String> {
        Keys(self.0.iter().map(Chord::to_string).collect()).to_toml()
    }
}

fn parse(key: &str, target: Target) -> Result<Vec<Binding>, String> {
    let key = key.trim();
    let own_mode = target.action().and_then(|action| action.group().mode());
    let (mode, key) = match key.split_once('+') {
        Some((first, rest)) if first.trim().eq_ignore_ascii_case("prefix") => {
            (KeyMode::Prefix, rest)
        }
        _ => (own_mode.unwrap_or(KeyMode::Direct), key),
    };
    if own_mode.is_some() && mode == KeyMode::Prefix {
        return Err("its mode takes keys without the prefix".to_owned());
    }
    let indexed = target.action().filter(|action| action.is_indexed());
    let bind = |chord: Chord| {
        let target = match (indexed, chord.code) {
            (None, _) => target,
            (Some(action), KeyCode::Char(digit @ '1'..='9')) => {
                Target::Indexed(action, digit as usize - '1' as usize)
            }
            (Some(_), _) => return Err(format!("{key:?} must end in a digit or in 1..9")),
        };
        Ok(Binding { trigger: Trigger { mode, chord }, target })
    };
    if !key.contains("1..9") {
        return Ok(vec![bind(key.parse()?)?]);
    }
    if indexed.is_none() {
        return Err("1..9 is for switch_tab, switch_workspace and focus_agent".to_owned());
    }
    let first: Chord = key.replace("1..9", "1").parse()?;
    ('1'..='9').map(|digit| bind(Chord { code: KeyCode::Char(digit), ..first })).collect()
}

fn reserved_in_navigate_mode(chord: Chord) -> bool {
    use KeyCode::{Char, Enter, Escape, Left, Right, Tab};
    let reserved = matches!(chord.code, Escape | Enter | Tab | Left | Right | Char('1'..='9'));
    (reserved && chord == plain(chord.code))
        || chord == Chord { code: Tab, modifiers: Modifiers::SHIFT }
}

impl Keymap {
    fn add(&mut self, binding: Binding) -> Result<(), String> {
        let Trigger { mode, chord } = binding.trigger;
        let objection = match self.bound(binding.trigger) {
            Some(other) if other == binding.target => return Ok(()),
            Some(other) => {
                other.action().map_or("a custom command", Action::name).to_owned() + " has it"
            }
            // Pressed twice, the prefix reaches copy mode.
            None if mode != KeyMode::Copy && self.prefixes.contains(&chord) => {
                "that is the prefix".to_owned()
            }
            None if mode == KeyMode::Direct && chord.types_text() => {
                format!("it could no longer be typed; try \"prefix+{chord}\"")
            }
            None if mode == KeyMode::Navigate && reserved_in_navigate_mode(chord) => {
                "navigate mode needs it".to_owned()
            }
            None => {
                self.bindings.push(binding);
                return Ok(());
            }
        };
        Err(format!("\"{}\" is not bound: {objection}", binding.trigger))
    }

    /// Returns whether the user's wish stands: a key was bound, or none was asked for.
    fn bind(&mut self, keys: &Keys, target: Target, node: &Node, reader: &mut Reader) -> bool {
        let (before, mut refused) = (self.bindings.len(), false);
        for key in keys.0.iter().filter(|key| !key.trim().is_empty()) {
            let outcomes = match parse(key, target) {
                Ok(bindings) => bindings.into_iter().map(|binding| self.add(binding)).collect(),
                Err(why) => vec![Err(why)],
            };
            if let Some(why) = outcomes.into_iter().find_map(Result::err) {
                reader.error(node.span(), &why);
                refused = true;
            }
        }
        self.bindings.len() > before || !refused
    }

    fn read_commands(&mut self, node: &Node, reader: &mut Reader) {
        let Some(entries) = node.get_ref().as_array() else {
            return reader.error(node.span(), "write each command under [[keys.command]]");
        };
        for entry in entries {
            let known = ["key", "command", "type", "description", "width", "height"];
            let read = Fields::of(entry.get_ref(), &known)
                .and_then(|fields| Ok((fields.optional("key")?, CustomCommand::read(&fields)?)));
            match read {
                Ok((keys, command)) => {
                    let keys = keys.unwrap_or(Keys(Vec::new()));
                    self.bind(&keys, Target::Command(self.commands.len()), entry, reader);
                    self.commands.push(command);
                }
                Err(why) => reader.error(entry.span(), &why),
            }
        }
    }

    /// herdr's older `[keys.indexed]`: modifiers that are held with 1 to 9.
    fn read_indexed(&mut self, node: &Node, reader: &mut Reader) {
        for (key, node) in reader.table(node).into_iter().flatten() {
            reader.within(key.get_ref(), |reader| {
                let action = match key.get_ref().as_ref() {
                    "tabs" => Action::SwitchTab,
                    "workspaces" => Action::SwitchWorkspace,
                    "agents" => Action::FocusAgent,
                    _ => return reader.unknown(key.span(), ["tabs", "workspaces", "agents"]),
                };
                if let Some(HeldModifiers(modifiers)) = reader.value(node)
                    && !modifiers.is_empty()
                {
                    let first = Chord { code: KeyCode::Char('1'), modifiers };
                    self.bind(
                        &Keys(vec![format!("{first}..9")]),
                        Target::Action(action),
                        node,
                        reader,
                    );
                }
            });
        }
    }
}

impl Table for Keymap {
    fn load_table(&mut self, last_good: &Self, table: &DeTable, reader: &mut Reader) {
        if let Some(node) = table.get("prefix") {
            let read = reader.within("prefix", |reader| reader.value(node));
            self.prefixes = read.map_or_else(|| last_good.prefixes.clone(), |Prefixes(all)| all);
        }
        self.bindings.clear();
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let (mut rebound, mut refused) = (Vec::new(), Vec::new());
        for (key, node) in entries {
            let name: &str = key.get_ref();
            reader.within(name, |reader| match (name, Action::named(name)) {
                ("prefix", _) => {}
                ("command", _) => self.read_commands(node, reader),
                ("indexed", _) => self.read_indexed(node, reader),
                (_, None) => reader.unknown(key.span(), Action::ALL.iter().map(|it| it.name())),
                (_, Some(action)) => {
                    rebound.push(action);
                    let keys = reader.value(node);
                    if !keys
                        .is_some_and(|keys| self.bind(&keys, Target::Action(action), node, reader))
                    {
                        refused.push(action);
                    }
                }
            });
        }
        let among = |actions: &[Action], binding: &Binding| {
            binding.target.action().is_some_and(|action| actions.contains(&action))
        };
        let kept = last_good.bindings.iter().filter(|binding| among(&refused, binding));
        for &binding in kept.chain(DEFAULT_BINDINGS.iter().filter(|it| !among(&rebound, it))) {
            // A key that the user has given to something else is silently theirs.
            self.add(binding).ok();
        }
    }

    fn describe_table(&self, path: &str, entries: &mut Vec<Entry>) {
        let mut entry = |key, doc: String, default| {
            entries.push(Entry { table: path.to_owned(), key, doc, default, choices: &[] });
        };
        entry(
            "prefix",
            "The prefix, or an array of them. Press it twice to send it to the pane.".to_owned(),
            Prefixes(self.prefixes.clone()).to_toml(),
        );
        for &action in Action::ALL {
            entry(
                action.name(),
                format!("{}.", action.description()),
                Keys(self.keys_for(action)).to_toml(),
            );
        }
    }
}

nested_table!(Keymap);
