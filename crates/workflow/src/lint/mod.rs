//! Static checks of a script: parse it, gather facts from the tree, then judge the facts.

mod facts;
mod rules;

use muster_text::shorten;
use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};
use serde::Serialize;

use crate::script::{LineIndex, meta};
use crate::{Meta, Source};

/// Claude Code's limit.
pub const MAX_SCRIPT_CHARS: usize = 524_288;
/// The parser recurses once for each open bracket or chained operator, and checks no depth.
const MAX_OPEN_BRACKETS: usize = 2000;
const PARSER_STACK_BYTES: usize = 512 << 20;
const MAX_DIAGNOSTICS: usize = 200;
const MAX_QUOTED_CHARS: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    Syntax,
    Meta,
    Nondeterministic,
    BannedApi,
    PhaseMismatch,
    UntypedHandoff,
    UnexplainedBarrier,
    NoVerifyStage,
    OneTopModel,
    SilentDrop,
    UnguardedLoop,
}

impl Rule {
    fn severity(self) -> Severity {
        match self {
            Self::Syntax | Self::Meta | Self::Nondeterministic | Self::BannedApi => Severity::Error,
            _ => Severity::Warning,
        }
    }
}

muster_declare::words! {
    enum Severity { Error, Warning }
}

/// Lines and columns count from 1, columns in characters; the end is exclusive.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnostic {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl Diagnostic {
    /// `FILE:LINE:COLUMN: …`, then the line with the span underlined.
    pub fn render(&self, source: &Source) -> String {
        let Self { severity, message, line, column, .. } = self;
        let text = shorten(source.line(*line), MAX_QUOTED_CHARS).replace('\t', " ");
        let length = text.chars().count();
        let end = if self.end_line == *line { self.end_column } else { usize::MAX };
        let indent = " ".repeat((column - 1).min(length));
        let marks = "^".repeat(end.min(length + 1).saturating_sub(*column).max(1));
        let (file, rule) = (&source.origin, self.rule);
        format!(
            "{file}:{line}:{column}: {severity}: {message} [{rule}]\n\
             {line:>5} | {text}\n      | {indent}{marks}"
        )
    }
}

pub fn lint(source: &Source) -> Vec<Diagnostic> {
    analyze(source).diagnostics
}

struct Finding {
    rule: Rule,
    span: Span,
    message: String,
}

impl Finding {
    fn new(rule: Rule, span: Span, message: impl Into<String>) -> Self {
        Self { rule, span, message: message.into() }
    }
}

#[derive(Default)]
pub(crate) struct Analysis {
    pub meta: Option<(Meta, Span)>,
    pub diagnostics: Vec<Diagnostic>,
    pub commands: Vec<String>,
    pub calls_agents: bool,
    pub thrown_values: Vec<Span>,
}

pub(crate) fn analyze(source: &Source) -> Analysis {
    let text = source.text.as_str();
    let lines = LineIndex::new(text);
    let parsed = check_size(text).and_then(|()| {
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            let parser = builder.spawn_scoped(scope, || inspect(text, &lines));
            let parser = parser.map_err(|error| format!("cannot start the parser: {error}"))?;
            parser.join().map_err(|_| "the parser failed on this script".to_owned())
        })
    });
    let (mut analysis, mut findings) = parsed.unwrap_or_else(|message| {
        (Analysis::default(), vec![Finding::new(Rule::Syntax, Span::empty(0), message)])
    });
    findings.sort_by_key(|found| (found.rule.severity() == Severity::Warning, found.span.start));
    findings.truncate(MAX_DIAGNOSTICS);
    analysis.diagnostics = (findings.into_iter())
        .map(|Finding { rule, span, message }| Diagnostic {
            rule,
            severity: rule.severity(),
            message,
            line: lines.line(span.start),
            column: lines.column(span.start),
            end_line: lines.line(span.end),
            end_column: lines.column(span.end),
        })
        .collect();
    analysis
}

fn check_size(text: &str) -> Result<(), String> {
    if text.chars().count() > MAX_SCRIPT_CHARS {
        return Err(format!("a script may have {MAX_SCRIPT_CHARS} characters"));
    }
    let mut open = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'(' | b'[' | b'{' => open += 1,
            b')' | b']' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        if open > MAX_OPEN_BRACKETS {
            return Err(format!("brackets may nest {MAX_OPEN_BRACKETS} deep"));
        }
    }
    Ok(())
}

fn inspect(text: &str, lines: &LineIndex<'_>) -> (Analysis, Vec<Finding>) {
    let allocator = Allocator::default();
    let options = ParseOptions {
        allow_return_outside_function: true,
        preserve_parens: false,
        ..ParseOptions::default()
    };
    let parsed = Parser::new(&allocator, text, SourceType::mjs()).with_options(options).parse();
    let mut findings: Vec<Finding> = (parsed.diagnostics.errors())
        .map(|error| {
            let span = error.labels.first().map_or(Span::empty(0), |label| label.span());
            Finding::new(Rule::Syntax, span, error.message.clone())
        })
        .collect();
    if !findings.is_empty() {
        return (Analysis::default(), findings);
    }
    let meta = meta::read(&parsed.program)
        .map_err(|(span, message)| findings.push(Finding::new(Rule::Meta, span, message)))
        .ok();
    let facts = facts::gather(&parsed.program);
    findings.extend(rules::judge(&facts, meta.as_ref(), lines));
    let calls_agents = !facts.agents.is_empty();
    let facts::Facts { commands, thrown_values, .. } = facts;
    (Analysis { meta, diagnostics: Vec::new(), commands, calls_agents, thrown_values }, findings)
}
