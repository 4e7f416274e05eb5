//! A script's text, and the checks that it must pass before it runs.

pub(crate) mod meta;

use std::fmt;

use crate::Meta;
use crate::lint::{self, Diagnostic, Rule};

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The script's path, or `bundled:NAME`.
    pub origin: String,
    pub text: String,
}

impl Source {
    pub fn new(origin: impl Into<String>, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Self { origin: origin.into(), text }
    }

    /// The text of a line, counted from 1.
    pub fn line(&self, number: usize) -> &str {
        self.text.lines().nth(number.saturating_sub(1)).unwrap_or_default()
    }
}

/// Finds the line and column of a byte offset.
pub(crate) struct LineIndex<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> LineIndex<'a> {
    pub fn new(text: &'a str) -> Self {
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self { text, starts: std::iter::once(0).chain(breaks).collect() }
    }

    pub fn line(&self, offset: u32) -> usize {
        self.starts.partition_point(|&start| start <= offset as usize)
    }

    pub fn column(&self, offset: u32) -> usize {
        let before = self.text.get(self.starts[self.line(offset) - 1]..offset as usize);
        before.unwrap_or_default().chars().count() + 1
    }
}

/// A script that may run.
#[derive(Clone, Debug)]
pub struct Script {
    pub source: Source,
    pub meta: Meta,
    /// The first argument of each `check()`, as written.
    pub commands: Vec<String>,
    pub calls_agents: bool,
    export_offset: usize,
    /// Where `throw` is given something other than a new object.
    thrown_values: Vec<oxc_span::Span>,
}

impl Script {
    pub fn parse(source: Source) -> Result<Self, Rejected> {
        let analysis = lint::analyze(&source);
        let mut diagnostics = analysis.diagnostics;
        diagnostics.retain(|found| {
            matches!(found.rule, Rule::Syntax | Rule::Meta | Rule::Nondeterministic)
        });
        match analysis.meta {
            Some((meta, export)) if diagnostics.is_empty() => Ok(Self {
                source,
                meta,
                commands: analysis.commands,
                calls_agents: analysis.calls_agents,
                export_offset: export.start as usize,
                thrown_values: analysis.thrown_values,
            }),
            _ => Err(Rejected { source_file: source, diagnostics }),
        }
    }

    /// The script as an expression, `scope => async () => {…}`, with every line where it was.
    pub(crate) fn factory(&self, file_name: &str) -> String {
        let text = &self.source.text;
        let lines = LineIndex::new(text);
        let mut insertions = Vec::new();
        for span in &self.thrown_values {
            let line = lines.line(span.start);
            insertions.push((span.start, format!(" __thrown('{file_name}:{line}', (")));
            insertions.push((span.end, "))".to_owned()));
        }
        insertions.sort();
        let mut body = text.clone();
        for (offset, insertion) in insertions.iter().rev() {
            body.insert_str(*offset as usize, insertion);
        }
        body.replace_range(self.export_offset..self.export_offset + "export".len(), "");
        let comment = if body.starts_with("#!") { "//" } else { "" };
        let scope = "{ args, phase, agent, check, approve, workflow, thrown: __thrown }";
        format!("({scope}) => async () => {{{comment}{body}\n}}")
    }
}

/// Why a script cannot run.
#[derive(Debug, thiserror::Error)]
pub struct Rejected {
    pub source_file: Source,
    pub diagnostics: Vec<Diagnostic>,
}

impl fmt::Display for Rejected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rendered = self.diagnostics.iter().map(|found| found.render(&self.source_file));
        formatter.write_str(&rendered.collect::<Vec<_>>().join("\n"))
    }
}
