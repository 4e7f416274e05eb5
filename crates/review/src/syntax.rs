//! What each piece of a line is, by Sublime Text's grammars as `bat` collects them.

use std::sync::OnceLock;

use muster_protocol::api::Ink;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::text::{MAX_SHOWN_BYTES, excerpt};

/// How far before a line the parsing may begin, to learn whether it is in a comment or a string.
const MAX_RUN_UP_LINES: usize = 120;

/// The first that fits a scope decides. A scope that none fits has the ink of the one around it.
const INKS: [(&str, Option<Ink>); 20] = [
    ("comment", Some(Ink::Comment)),
    ("markup.quote", Some(Ink::Comment)),
    ("string", Some(Ink::String)),
    ("markup.raw", Some(Ink::String)),
    ("meta.interpolation", None),
    ("meta.template.expression", None),
    ("constant", Some(Ink::Constant)),
    ("variable.language", Some(Ink::Constant)),
    ("keyword.operator.word", Some(Ink::Keyword)),
    ("keyword.operator", None),
    ("keyword", Some(Ink::Keyword)),
    ("storage", Some(Ink::Keyword)),
    ("markup.heading", Some(Ink::Keyword)),
    ("entity.name.function", Some(Ink::Function)),
    ("entity.name.tag", Some(Ink::Function)),
    ("support.function", Some(Ink::Function)),
    ("variable.function", Some(Ink::Function)),
    ("entity", Some(Ink::Type)),
    ("support.type", Some(Ink::Type)),
    ("support.class", Some(Ink::Type)),
];

/// They are loaded when first used, and each grows by what it has had to compile.
#[derive(Default)]
pub struct Grammars(OnceLock<SyntaxSet>);

impl Grammars {
    /// `None` for a language that no grammar knows.
    pub(crate) fn inker<'a>(&'a self, path: &str, lines: &'a [&'a [u8]]) -> Option<Inker<'a>> {
        let set = self.0.get_or_init(two_face::syntax::extra_newlines);
        let name = path.rsplit('/').next().unwrap_or(path);
        let by_name = [name, name.rsplit('.').next().unwrap_or(name)];
        let grammar =
            by_name.iter().find_map(|it| set.find_syntax_by_extension(it)).or_else(|| {
                let first = lines.first().filter(|line| line.starts_with(b"#!"))?;
                set.find_syntax_by_first_line(&excerpt(first, 0))
            })?;
        let inks = INKS.iter().filter_map(|(scope, ink)| Some((Scope::new(scope).ok()?, *ink)));
        let (state, scopes) = (ParseState::new(grammar), ScopeStack::new());
        Some(Inker { set, grammar, inks: inks.collect(), lines, next: 0, state, scopes })
    }
}

/// Goes through one version of a file, from top to bottom.
pub(crate) struct Inker<'a> {
    set: &'a SyntaxSet,
    grammar: &'a SyntaxReference,
    inks: Vec<(Scope, Option<Ink>)>,
    lines: &'a [&'a [u8]],
    next: usize,
    state: ParseState,
    scopes: ScopeStack,
}

impl Inker<'_> {
    pub fn inks_of(&mut self, line: usize) -> Vec<(u32, u32, Ink)> {
        if line < self.next || line - self.next > MAX_RUN_UP_LINES {
            let begins_item = |at: &usize| {
                self.lines[at - 1].trim_ascii().is_empty()
                    && self.lines[*at].first().is_some_and(u8::is_ascii_alphabetic)
            };
            let mut candidates = line.saturating_sub(MAX_RUN_UP_LINES).max(1)..=line;
            self.next = candidates.rfind(begins_item).unwrap_or(line);
            (self.state, self.scopes) = (ParseState::new(self.grammar), ScopeStack::new());
        }
        while self.next < line {
            self.parse_next();
        }
        self.parse_next()
    }

    fn parse_next(&mut self) -> Vec<(u32, u32, Ink)> {
        let line = self.lines[self.next];
        self.next += 1;
        if line.len() > MAX_SHOWN_BYTES {
            return Vec::new();
        }
        let text = excerpt(line, 0) + "\n";
        let steps = self.state.parse_line(&text, self.set).unwrap_or_default();
        let (mut inks, mut start, length) = (Vec::<(u32, u32, Ink)>::new(), 0, text.len() - 1);
        for (end, step) in steps.iter().map(|it| (it.0, Some(&it.1))).chain([(length, None)]) {
            let end = end.min(length) as u32;
            match (self.present_ink().filter(|_| start < end), inks.last_mut()) {
                (Some(ink), Some(last)) if (last.1, last.2) == (start, ink) => last.1 = end,
                (Some(ink), _) => inks.push((start, end, ink)),
                (None, _) => {}
            }
            start = start.max(end);
            let _ = step.map(|step| self.scopes.apply(step));
        }
        inks
    }

    fn present_ink(&self) -> Option<Ink> {
        let known = |scope: &Scope| self.inks.iter().find(|it| it.0.is_prefix_of(*scope));
        self.scopes.as_slice().iter().rev().find_map(known)?.1
    }
}
