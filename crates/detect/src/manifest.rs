//! The whole definition of one agent: a user's file laid over the bundled one.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use toml::Spanned;

use crate::State;
use crate::dialog::DialogShape;
use crate::input_box::InputShape;
use crate::launch::{Lasting, LaunchShape};
use crate::rules::Index;
use crate::source::{Rule, Source};
use crate::transcript::TranscriptShape;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Bundled,
    File(PathBuf),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bundled => f.write_str("bundled"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

#[derive(Debug)]
pub struct Manifest {
    id: String,
    origin: Origin,
    /// The first layer that has a key decides it.
    layers: Vec<Arc<Source>>,
    index: OnceLock<Index>,
}

impl Manifest {
    pub(crate) fn new(id: String, origin: Origin, layers: Vec<Arc<Source>>) -> Self {
        Self { id, origin, layers, index: OnceLock::new() }
    }

    fn key<T>(&self, get: impl Fn(&Source) -> &Option<T>) -> Option<&T> {
        self.layers.iter().find_map(|layer| get(layer).as_ref())
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn version(&self) -> Option<&str> {
        Some(self.layers.first()?.version.as_ref()?.get_ref())
    }

    /// The command that starts the agent.
    pub fn command(&self) -> Vec<String> {
        self.key(|source| &source.command).cloned().unwrap_or_else(|| vec![self.id.clone()])
    }

    /// The command that continues the conversation with this id or path.
    pub fn resume_command(&self, session: &str) -> Option<Vec<String>> {
        let argv = self.key(|source| &source.resume)?;
        Some(argv.iter().map(|word| word.replace("{session}", session)).collect())
    }

    pub fn launch(&self) -> Option<&LaunchShape> {
        self.key(|source| &source.launch)
    }

    /// Of the arguments that the agent ran with, those that a resume keeps.
    pub fn lasting(&self, arguments: &[String]) -> Lasting {
        let command = self.command();
        let (own, mut rest) = match arguments.strip_prefix(&command[1..]) {
            Some(rest) => (&command[1..], rest.to_vec()),
            None => (&[][..], arguments.to_vec()),
        };
        // The words of an earlier resume.
        let resuming = self.key(|source| &source.resume).map_or(&[][..], |words| &words[1..]);
        let fits = |(pattern, word): (&String, &String)| match pattern.split_once("{session}") {
            Some((start, end)) => word.starts_with(start) && word.ends_with(end),
            None => word == pattern,
        };
        if resuming.len() <= rest.len()
            && resuming.iter().zip(&rest).all(fits)
            && self.launch().is_none()
        {
            rest.drain(..resuming.len());
        }
        let mut lasting = self.launch().unwrap_or(&LaunchShape::default()).lasting(&rest);
        lasting.groups.splice(..0, (!own.is_empty()).then(|| own.to_vec()));
        lasting
    }

    /// The `[headless]` table, which workflows interpret.
    pub fn headless(&self) -> Option<&toml::Table> {
        self.key(|source| &source.headless)
    }

    /// The `[usage]` table, which says where the agent records its tokens.
    pub fn usage(&self) -> Option<&toml::Table> {
        self.key(|source| &source.usage)
    }

    /// The name of the key that stops a turn.
    pub fn interrupt_key(&self) -> &str {
        self.key(|source| &source.interrupt).map_or("esc", String::as_str)
    }

    /// Whether a screen without an input box is one that takes no prompt. Rules that replace the
    /// bundled ones may be written for a version whose box looks different, so they lift this.
    pub fn needs_input_box(&self) -> bool {
        let deciding =
            self.layers.iter().find(|layer| layer.rules.is_some() || layer.input.is_some());
        deciding.is_some_and(|layer| layer.input.is_some())
    }

    /// Whether the rules were written along with the input box, and so tell it from any dialog.
    pub fn knows_its_dialogs(&self) -> bool {
        let deciding =
            self.layers.iter().find(|layer| layer.rules.is_some() || layer.input.is_some());
        deciding.is_some_and(|layer| layer.input.is_some() && layer.rules.is_some())
    }

    /// Whether this is one of the coding agents that muster knows, and not a program that a user added.
    pub fn is_bundled_agent(&self) -> bool {
        crate::catalog::is_bundled(&self.id)
    }

    /// Whether the agent's screen looks idle before it has started, so that only its report tells.
    pub fn reports_ready(&self) -> bool {
        self.needs_input_box() && self.key(|source| &source.reports_ready) == Some(&true)
    }

    pub(crate) fn fallback(&self) -> State {
        self.key(|source| &source.fallback).copied().unwrap_or(State::Idle)
    }

    pub(crate) fn ignores_report(&self, message: &str) -> bool {
        self.key(|source| &source.ignore_reports).is_some_and(|pattern| pattern.is_match(message))
    }

    pub(crate) fn input(&self) -> Option<&InputShape> {
        self.key(|source| &source.input)
    }

    pub(crate) fn dialog(&self) -> Option<&DialogShape> {
        self.key(|source| &source.dialog)
    }

    pub(crate) fn transcript(&self) -> Option<&TranscriptShape> {
        self.key(|source| &source.transcript)
    }

    pub(crate) fn rules(&self) -> &[Spanned<Rule>] {
        self.key(|source| &source.rules).map_or(&[], |rules| rules.get_ref())
    }

    pub(crate) fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(self.rules()))
    }
}
