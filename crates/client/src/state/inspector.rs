//! The inspector: one pane's plan, checks and evidence, and the page that is opened from it.

use muster_protocol::api::{InspectedDecision, Inspection};

use super::PaneKey;

#[derive(Debug)]
pub struct Inspector {
    pub pane: PaneKey,
    /// `None` until the server has answered; its refusal is shown in place.
    pub inspection: Option<Result<Box<Inspection>, String>>,
    /// The pane's `work_revision` when the server was last asked.
    pub asked_at: Option<u64>,
    /// `None` is what most needs looking at.
    pub selected: Option<Entry>,
    pub page: Option<Page>,
    /// The first answer opens the page on which the checks are trusted.
    pub opens_trust: bool,
}

/// What the selection can rest on. The numbers are positions in the inspection's lists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    Route,
    Now,
    Done,
    Next,
    Human,
    Decision(usize),
    Risks,
    Check(usize),
    Task(usize),
    Evidence(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum PageKind {
    Log,
    Diff,
    /// A change of the checks, with the digest that trusts exactly that.
    Trust(String),
}

#[derive(Debug)]
pub struct Page {
    pub kind: PageKind,
    pub title: String,
    pub text: String,
    /// The text broken to `width`, each row with the first character of its line.
    pub rows: Vec<(char, String)>,
    pub width: u16,
    pub top: usize,
}

impl Page {
    pub fn new(kind: PageKind, title: String, text: &str) -> Self {
        // A log says at its end what went wrong.
        let top = if kind == PageKind::Log { usize::MAX } else { 0 };
        Self { kind, title, text: text.replace('\t', "    "), rows: Vec::new(), width: 0, top }
    }
}

impl Inspector {
    pub fn of(pane: PaneKey) -> Self {
        Self {
            pane,
            inspection: None,
            asked_at: None,
            selected: None,
            page: None,
            opens_trust: false,
        }
    }

    pub fn shown(&self) -> Option<&Inspection> {
        self.inspection.as_ref()?.as_deref().ok()
    }

    /// From top to bottom.
    pub fn entries(&self) -> Vec<Entry> {
        let Some(shown) = self.shown() else { return Vec::new() };
        let mut entries = vec![Entry::Route, Entry::Now, Entry::Done, Entry::Next, Entry::Human];
        entries.extend((0..shown.decisions.len()).map(Entry::Decision));
        entries.push(Entry::Risks);
        entries.extend((0..shown.checks.len()).map(Entry::Check));
        entries.extend((0..shown.tasks.len()).map(Entry::Task));
        entries.extend((0..shown.evidence.len()).map(Entry::Evidence));
        entries
    }

    pub fn position(&self) -> usize {
        let entries = self.entries();
        let is_pressing = |entry: &Entry| match (entry, self.shown()) {
            (Entry::Check(index), Some(shown)) => shown.checks[*index].tail.is_some(),
            _ => matches!(entry, Entry::Decision(_)),
        };
        let chosen = entries.iter().position(|entry| Some(*entry) == self.selected);
        chosen.or_else(|| entries.iter().position(is_pressing)).unwrap_or(0)
    }

    pub fn entry(&self) -> Option<Entry> {
        self.entries().get(self.position()).copied()
    }

    /// The decision that `y` and `n` answer. Only one that is selected is sure to be in view.
    pub fn decision(&self) -> Option<&InspectedDecision> {
        let Entry::Decision(index) = self.entry()? else { return None };
        self.shown()?.decisions.get(index)
    }

    /// How the checks changed, if they wait for trust.
    pub fn trust_page(&self) -> Option<Page> {
        let change = self.shown()?.trust.as_ref()?;
        let title = "Let muster run these checks, also by itself?".to_owned();
        Some(Page::new(PageKind::Trust(change.digest.clone()), title, &change.change))
    }

    pub fn has_failure(&self) -> bool {
        let mut checks = self.shown().into_iter().flat_map(|shown| &shown.checks);
        checks.any(|check| check.tail.is_some() && !check.stale)
    }
}
