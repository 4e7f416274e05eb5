//! Runs a manifest's rules over a screen, redoing only the work that the screen's change calls for.
//!
//! Rules are tried by falling priority and the first match ends the search. A region is cut when
//! a rule first looks at it. While its text stays the same, its tests keep their last results.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::time::Instant;

use aho_corasick::AhoCorasick;
use toml::Spanned;

use crate::region::{Region, View};
use crate::source::{Gate, Rule};

/// A manifest's rules, arranged by the regions that they read.
#[derive(Debug, Default)]
pub(crate) struct Index {
    regions: Vec<Watched>,
    /// One for each rule, in file order.
    roots: Vec<Node>,
    by_priority: Vec<usize>,
}

#[derive(Debug)]
struct Watched {
    region: Region,
    /// Every `contains` string that is sought in this region, in lower case.
    literals: Vec<String>,
    searcher: OnceLock<Option<AhoCorasick>>,
    /// How many gates read it.
    gates: usize,
}

/// The twin of a [`Gate`].
#[derive(Debug)]
struct Node {
    region: usize,
    /// Its place among the gates that read that region.
    slot: usize,
    literals: std::ops::Range<usize>,
    /// The twins of `all`, `any` and `not`.
    inner: [Vec<Node>; 3],
}

impl Index {
    pub fn new(rules: &[Spanned<Rule>]) -> Self {
        let mut index = Self::default();
        index.roots = rules
            .iter()
            .map(|rule| index.node(&rule.get_ref().gate, Region::WholeRecent))
            .collect();
        index.by_priority = (0..rules.len()).collect();
        index.by_priority.sort_by_key(|&rule| Reverse(rules[rule].get_ref().priority));
        index
    }

    fn node(&mut self, gate: &Gate, outer: Region) -> Node {
        let region =
            gate.region.as_ref().and_then(|name| Region::parse(name.get_ref())).unwrap_or(outer);
        let at =
            self.regions.iter().position(|watched| watched.region == region).unwrap_or_else(|| {
                self.regions.push(Watched {
                    region,
                    literals: Vec::new(),
                    searcher: OnceLock::new(),
                    gates: 0,
                });
                self.regions.len() - 1
            });
        let watched = &mut self.regions[at];
        let (slot, first) = (watched.gates, watched.literals.len());
        watched.gates += 1;
        watched
            .literals
            .extend(gate.contains.iter().map(|literal| literal.get_ref().to_lowercase()));
        let literals = first..watched.literals.len();
        let inner = [&gate.all, &gate.any, &gate.not]
            .map(|gates| gates.iter().map(|gate| self.node(gate, region)).collect());
        Node { region: at, slot, literals, inner }
    }

    pub fn region_of(&self, rule: usize) -> Region {
        self.regions[self.roots[rule].region].region
    }
}

/// What one pane's regions held, and what was found in them.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    regions: Vec<Seen>,
    /// The time of this scan, if the agent is at work.
    pub working_at: Option<Instant>,
}

#[derive(Debug, Default)]
struct Seen {
    text: String,
    /// Whether `text` was compared with the screen during this scan.
    current: bool,
    changed_at: Option<Instant>,
    /// For each literal, whether it occurs; empty until one is asked for.
    literals: Vec<bool>,
    /// For each gate, whether its own strings hold.
    gates: Vec<Option<bool>>,
}

pub(crate) struct Scan<'a> {
    rules: &'a [Spanned<Rule>],
    index: &'a Index,
    view: &'a View<'a>,
    memory: &'a mut Memory,
}

impl<'a> Scan<'a> {
    pub fn new(manifest: &'a crate::Manifest, view: &'a View<'a>, memory: &'a mut Memory) -> Self {
        let index = manifest.index();
        memory.regions.resize_with(index.regions.len(), Seen::default);
        memory.regions.iter_mut().for_each(|seen| seen.current = false);
        Self { rules: manifest.rules(), index, view, memory }
    }

    /// The matching rule of highest priority, the earliest among equals.
    pub fn winner(&mut self) -> Option<usize> {
        self.index.by_priority.iter().copied().find(|&rule| self.matches(rule))
    }

    pub fn matches(&mut self, at: usize) -> bool {
        let rule = self.rules[at].get_ref();
        self.holds(&rule.gate, &self.index.roots[at])
            && (!rule.coloured || self.starts_coloured(at))
            && rule.while_changing.is_none_or(|lasts| {
                let changed_at = self.memory.regions[self.index.roots[at].region].changed_at;
                changed_at.zip(self.memory.working_at).is_some_and(|(then, now)| now < then + lasts)
            })
    }

    fn starts_coloured(&self, rule: usize) -> bool {
        let (row, _) = self.index.region_of(rule).rows(self.view);
        let line = self.view.snapshot.line(row);
        self.view
            .screen
            .look(row, line.len() - line.trim_start().len())
            .is_none_or(|look| look.coloured)
    }

    fn holds(&mut self, gate: &Gate, node: &Node) -> bool {
        let [all, any, not] = &node.inner;
        self.strings_hold(gate, node)
            && gate.all.iter().zip(all).all(|(gate, node)| self.holds(gate, node))
            && (any.is_empty()
                || gate.any.iter().zip(any).any(|(gate, node)| self.holds(gate, node)))
            && !gate.not.iter().zip(not).any(|(gate, node)| self.holds(gate, node))
    }

    fn strings_hold(&mut self, gate: &Gate, node: &Node) -> bool {
        let (watched, seen) =
            (&self.index.regions[node.region], &mut self.memory.regions[node.region]);
        if !seen.current {
            seen.current = true;
            let text = watched.region.text(self.view);
            if text != seen.text || seen.gates.is_empty() {
                text.as_ref().clone_into(&mut seen.text);
                seen.changed_at = self.memory.working_at;
                seen.literals.clear();
                seen.gates.clear();
                seen.gates.resize(watched.gates, None);
            }
        }
        if let Some(known) = seen.gates[node.slot] {
            return known;
        }
        if !node.literals.is_empty() && seen.literals.is_empty() {
            watched.find_literals(&seen.text, &mut seen.literals);
        }
        let text = &seen.text;
        let holds = node.literals.clone().all(|literal| seen.literals[literal])
            && gate.regex.iter().all(|pattern| pattern.is_match(text))
            && gate
                .line_regex
                .iter()
                .all(|pattern| text.lines().any(|line| pattern.is_match(line)));
        seen.gates[node.slot] = Some(holds);
        holds
    }
}

impl Watched {
    /// Finds all of the region's literals in one pass.
    fn find_literals(&self, text: &str, found: &mut Vec<bool>) {
        found.resize(self.literals.len(), false);
        let build =
            || AhoCorasick::builder().ascii_case_insensitive(true).build(&self.literals).ok();
        let Some(searcher) = self.searcher.get_or_init(build) else { return };
        // Screens are full of box-drawing characters and seldom hold a capital beyond ASCII.
        let lowered =
            text.contains(|c: char| !c.is_ascii() && c.is_uppercase()).then(|| text.to_lowercase());
        for hit in searcher.find_overlapping_iter(lowered.as_deref().unwrap_or(text)) {
            found[hit.pattern()] = true;
        }
    }
}
